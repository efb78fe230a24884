package kubeadm

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// clusterConfig is the three documents that kubeadm keeps in a cluster.
type clusterConfig struct {
	// adopted is true for one that began as another tool's.
	adopted bool
	control document[clusterConfiguration]
	kubelet document[typeMeta]
	proxy   document[proxyConfiguration]
}

// document has the fields that Slipway knows, and the whole as YAML, as a patch or another tool may have set any of upstream's.
type document[Fields any] struct {
	fields Fields
	yaml   string
}

// parseDocument leaves empty what does not parse, which then counts as changed.
func parseDocument[Fields any](text string) document[Fields] {
	d := document[Fields]{yaml: text}
	_ = yaml.Unmarshal([]byte(text), &d.fields)
	return d
}

func newDocument[Fields any](fields Fields) document[Fields] {
	return document[Fields]{fields, string(patchOf(fields))}
}

func patchOf[Fields any](fields Fields) spec.Patch {
	text, _ := yaml.Marshal(fields) // each holds only text, numbers and switches
	return spec.Patch(text)
}

// merge also sorts the keys and drops the comments, so that equal documents have equal text.
func (d *document[Fields]) merge(patch spec.Patch) error {
	text, err := distro.Merged(d.yaml, cmp.Or(patch, "{}"))
	if err == nil {
		*d = parseDocument[Fields](text)
	}
	return err
}

func (c *clusterConfig) merge(patches spec.Patches) error {
	return errors.Join(c.control.merge(patches.Kubeadm), c.kubelet.merge(patches.Kubelet), c.proxy.merge(patches.KubeProxy))
}

// Records and backups store the documents in their order, after adoptedMark if that applies.
const adoptedMark, separator = "# adopted\n", "---\n"

func (c clusterConfig) String() string {
	text := c.control.yaml + separator + c.kubelet.yaml + separator + c.proxy.yaml
	if c.adopted {
		return adoptedMark + text
	}
	return text
}

// parseConfig reads what String gave.
func parseConfig(settings string) clusterConfig {
	settings, adopted := strings.CutPrefix(settings, adoptedMark)
	var texts [3]string
	for i, text := range strings.SplitAfterN(settings, "\n"+separator, len(texts)) {
		texts[i] = strings.TrimSuffix(text, separator)
	}
	return clusterConfig{adopted, parseDocument[clusterConfiguration](texts[0]), parseDocument[typeMeta](texts[1]), parseDocument[proxyConfiguration](texts[2])}
}

// sections are the ClusterConfiguration's by their keys, with the fields that Slipway does not know.
func (c clusterConfig) sections() map[string]json.RawMessage {
	return parseDocument[map[string]json.RawMessage](c.control.yaml).fields
}

// differs reports whether any of some sections does.
func (c clusterConfig) differs(other clusterConfig, keys ...string) bool {
	own, others := c.sections(), other.sections()
	return slices.ContainsFunc(keys, func(key string) bool { return !bytes.Equal(own[key], others[key]) })
}

// hasSamePods leaves out the endpoint and the certificate's names, which change with no restart.
func (c clusterConfig) hasSamePods(other clusterConfig) bool {
	podSections := func(c clusterConfig) map[string]json.RawMessage {
		sections := c.sections()
		var server map[string]json.RawMessage
		if json.Unmarshal(sections["apiServer"], &server) == nil {
			delete(server, "certSANs")
			sections["apiServer"], _ = json.Marshal(server) // it came from JSON
		}
		delete(sections, "controlPlaneEndpoint")
		return sections
	}
	return maps.EqualFunc(podSections(c), podSections(other), slices.Equal[json.RawMessage])
}
