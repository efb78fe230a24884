package cluster

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/state"
)

// Seal changes with all that a plan is made from, also with what the plan does not show.
type Seal struct {
	// Cluster stands for its CA, or for the machines of one that is yet to be made.
	Cluster string `json:"cluster"`
	// Files covers secrets. It is keyed, so that its reader cannot try guesses against it.
	Files     string        `json:"files"`
	Artifacts digest.Digest `json:"artifacts"`
}

// Seal is for a plan of apply, and takes the file as the user wrote it.
func (p *Plan) Seal(ctx context.Context, file *spec.File) (Seal, error) {
	key, err := p.sealingKey(ctx)
	if err != nil {
		return Seal{}, err
	}
	files, err := p.inputs(file)
	if err != nil {
		return Seal{}, err
	}
	artifacts, err := digestOf(p.Want.Picker.Source.Components)
	return Seal{Cluster: keyed(key, nil), Files: keyed(key, files), Artifacts: artifacts}, err
}

// sealingKey is known only to root on the control-plane hosts.
func (p *Plan) sealingKey(ctx context.Context) ([]byte, error) {
	if members := p.Now.ControlPlane(); len(members) > 0 {
		ca, err := p.Want.Distribution.Authority(ctx, p.hosts.Reader(members[0]))
		if err != nil {
			return nil, fmt.Errorf("%s: read the CA, with whose key a saved plan is sealed: %w", members[0].Name, err)
		}
		return ca.Key, nil
	}
	// The IDs tell the machines from others, and are no secret, as Nodes show them.
	var key []byte
	for _, h := range p.Now.Hosts {
		key = append(key, h.Facts.MachineID+h.Facts.ProductUUID...)
	}
	first := p.Now.Hosts.Where((*state.Host).IsControlPlane)[0]
	answers, err := p.hosts.Reader(first).Look(ctx, host.AskHostSecret)
	if err != nil {
		return nil, fmt.Errorf("%s: read its SSH host keys, with which a new cluster's plan is sealed: %w", first.Name, err)
	}
	if answers[host.AskHostSecret] == "" {
		return nil, fmt.Errorf("%s has no SSH host key in /etc/ssh, with which a new cluster's plan is sealed; 'ssh-keygen -A' there makes one", first.Name)
	}
	return append(key, answers[host.AskHostSecret]...), nil
}

// inputs are the values, so that comments, line ends and the folder of a checkout make no difference.
func (p *Plan) inputs(file *spec.File) ([]byte, error) {
	// Each operator has these at another path.
	values := file.Cluster
	values.SSH.IdentityFile, values.Hosts = "", slices.Clone(values.Hosts)
	for i := range values.Hosts {
		values.Hosts[i].SSH.IdentityFile = ""
	}
	inputs := struct {
		Cluster                          spec.Cluster
		Attached, Secrets, Charts, Items []string
	}{Cluster: values, Attached: file.Attached(), Secrets: file.Secrets()}
	for _, release := range p.Want.Releases {
		sum, err := release.Sum()
		if err != nil {
			return nil, err
		}
		inputs.Charts = append(inputs.Charts, sum)
	}
	for _, object := range p.Want.Objects {
		text, err := object.MarshalJSON()
		if err != nil {
			return nil, err
		}
		inputs.Items = append(inputs.Items, string(text))
	}
	return json.Marshal(inputs)
}

func keyed(key, content []byte) string {
	hash := hmac.New(sha256.New, key)
	hash.Write(content)
	return hex.EncodeToString(hash.Sum(nil))
}

// digestOf goes by the blobs alone, as downloads end in any order.
func digestOf(components []artifact.Component) (digest.Digest, error) {
	var blobs []digest.Digest
	for _, component := range components {
		for _, file := range component.Files {
			blobs = append(blobs, file.Digest)
		}
		for _, image := range component.Images {
			blobs = append(blobs, image.Manifest.Digest)
		}
	}
	slices.Sort(blobs)
	text, err := json.Marshal(blobs)
	return digest.FromBytes(text), err
}
