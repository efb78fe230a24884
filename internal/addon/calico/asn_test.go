package calico

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/spec"
)

const operatorManifest = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: tigera-operator},
  spec: {template: {spec: {containers: [{name: tigera-operator, image: example.test/operator}]}}}}`

const definition = `---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %s.crd.projectcalico.org},
  spec: {versions: [{name: v1, schema: {openAPIV3Schema: {properties: {spec: {properties: {asNumber: {type: integer, format: int32}}}}}}}]}}
`

func TestDefinitionsTakeTheFilesASNs(t *testing.T) {
	release := artifact.Component{Name: spec.ComponentCalico, Images: []artifact.Image{{Name: "operator", Reference: "example.test/operator"}}}
	texts := map[digest.Digest]string{}
	for name, text := range map[string]string{
		"tigera-operator.yaml": operatorManifest, "operator-crds.yaml": fmt.Sprintf(definition+definition, "bgpconfigurations", "bgppeers"),
	} {
		texts[digest.FromString(text)] = text
		release.Files = append(release.Files, artifact.File{Name: name, Blob: artifact.Blob{Digest: digest.FromString(text), Size: int64(len(text))}})
	}
	source := &artifact.Source{Components: []artifact.Component{release}, Store: func(blob artifact.Blob) (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader(texts[blob.Digest])), nil
	}}
	for _, c := range []struct {
		own, peer int64
		format    string
	}{{64512, 2147483647, "int32"}, {4200000000, 64500, "int64"}, {64512, 2147483648, "int64"}} {
		cluster := &model.Cluster{Cluster: new(spec.Cluster)}
		cluster.Network.Calico.BGP = spec.BGP{ASN: c.own, Peers: []spec.Peer{{ASN: c.peer}}}
		built, err := build(cluster, &artifact.Picker{Source: source})
		if err != nil {
			t.Fatal(err)
		}
		text, err := json.Marshal(built.Stages[0].Items)
		if err != nil || bytes.Count(text, []byte(`"asNumber":{"format":"`+c.format+`","type":"integer"}`)) != 2 {
			t.Errorf("%+v gives %s, %v", c, text, err)
		}
	}
}
