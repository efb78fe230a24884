// Package inspect says what runs on each host, how it is started, and where each setting comes from.
package inspect

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/rules"
	"github.com/slipway-k8s/slipway/internal/spec"
)

const reportFormat, reportKind = "slipway/v1", "Inspection"

// Report is one look at a cluster. It holds no key or token.
type Report struct {
	APIVersion string    `json:"apiVersion"`
	Kind       string    `json:"kind"`
	Cluster    string    `json:"cluster"`
	Taken      time.Time `json:"taken"`
	Version    string    `json:"version,omitempty"`
	Endpoint   string    `json:"endpoint,omitempty"`
	Hosts      []Host    `json:"hosts"`
	// Differences are between hosts that run the same component, apart from their own names and addresses.
	Differences []Difference `json:"differences"`
	Pools       []Pool       `json:"pools"`
	Routes      []Route      `json:"routes"`
	rules.Report
}

// Host is one machine. It has no components if it did not answer.
type Host struct {
	Name         string              `json:"name"`
	Address      string              `json:"address"`
	Role         spec.Role           `json:"role"`
	System       string              `json:"system,omitempty"`
	HoldsVIP     bool                `json:"holdsVIP,omitempty"`
	Components   []Component         `json:"components"`
	Certificates []facts.Certificate `json:"certificates"`
}

// The ways in which a component is started, besides by a DaemonSet or a Deployment.
const (
	SystemdService = "systemd service"
	WindowsService = "Windows service"
	StaticPod      = "static pod"
)

// Component is one program of the cluster.
type Component struct {
	Name      string `json:"name"`
	StartedAs string `json:"startedAs"`
	Running   bool   `json:"running"`
	// Program is a binary's path or an image.
	Program string `json:"program"`
	// Definition is the unit, manifest or object that starts it.
	Definition string    `json:"definition"`
	Settings   []Setting `json:"settings"`
}

// Setting is a flag, a variable or a key of a configuration, with the value that counts.
type Setting struct {
	Name   string `json:"name"`
	Value  string `json:"value"`
	Source string `json:"source"`
}

// Load reads a report that was saved with -o json.
func Load(path string) (report Report, err error) {
	file, err := os.Open(path)
	if err != nil {
		return report, err
	}
	defer file.Close()
	// PowerShell's > writes UTF-16.
	text := transform.NewReader(io.LimitReader(file, 512<<20), unicode.BOMOverride(transform.Nop))
	if err = json.NewDecoder(text).Decode(&report); report.Kind == reportKind && report.APIVersion != reportFormat {
		return report, fmt.Errorf("%s has the format %q, and this Slipway reads %s; use a later Slipway", path, report.APIVersion, reportFormat)
	}
	if err != nil || report.Kind != reportKind {
		return report, fmt.Errorf("%s is no whole report of at most 512 MiB; save one with 'slipway inspect -o json'", path)
	}
	return report, nil
}
