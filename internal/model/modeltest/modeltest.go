// Package modeltest gives tests a cluster whose hosts are plain, healthy servers.
package modeltest

import (
	"net/netip"
	"testing"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/spec"
)

const base = `apiVersion: slipway/v1
kind: Cluster
name: home
controlPlane: {endpoint: 10.0.0.10}
hosts:
  - {name: cp1, address: 10.0.0.11, role: control-plane}
  - {name: cp2, address: 10.0.0.12, role: control-plane}
  - {name: cp3, address: 10.0.0.13, role: control-plane}
  - {name: w1, address: 10.0.0.21, role: worker, labels: {disk: ssd}, taints: ["gpu:NoSchedule"]}
`

// New has three control-plane hosts behind a VIP, and one worker. more is added to its file.
func New(t testing.TB, more string) (*spec.File, *model.Cluster) {
	t.Helper()
	file := spec.Parse("cluster.yaml", []byte(base+more))
	if len(file.Problems) > 0 {
		t.Fatalf("the file has problems: %+v", file.Problems)
	}
	var found []facts.Host
	for _, entry := range file.Hosts {
		found = append(found, facts.Plain(entry.Name, netip.PrefixFrom(entry.Address, 24)))
	}
	return file, model.New(&file.Cluster, spec.Version{Major: 1, Minor: 36, Patch: 4}, found)
}
