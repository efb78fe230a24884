package kubeadm

import (
	"testing"

	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/host"
)

func TestMembershipOf(t *testing.T) {
	const ca = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
	const record = "{apiVersion: slipway/v1, cluster: home, node: cp1, address: 10.0.0.11, role: control-plane}"
	for name, c := range map[string]struct {
		files host.Texts
		want  distro.State
	}{
		"nothing":             {nil, distro.Blank},
		"after kubeadm reset": {host.Texts{distro.RecordPath: record}, distro.Unfinished},
		"joined":              {host.Texts{distro.RecordPath: record, caPath: ca, kubeletConf: ""}, distro.Member},
		"interrupted":         {host.Texts{distro.UnfinishedPath: record, caPath: ca, kubeletConf: "", etcdData: ""}, distro.Unfinished},
		"plain kubeadm":       {host.Texts{caPath: ca, kubeletConf: ""}, distro.Foreign},
		"only data is left":   {host.Texts{distro.RecordPath: record, etcdData: ""}, distro.Foreign},
		"k3s":                 {host.Texts{"/var/lib/rancher/k3s/agent/server-ca.crt": ""}, distro.Foreign},
	} {
		if held, err := membershipOf(c.files); held.State != c.want || err != nil {
			t.Errorf("%s: got state %d, want %d: %v", name, held.State, c.want, err)
		}
	}
	if _, err := membershipOf(host.Texts{distro.RecordPath: "apiVersion: slipway/v2", caPath: ca, kubeletConf: ""}); err == nil {
		t.Error("a record of a later format was taken")
	}
}
