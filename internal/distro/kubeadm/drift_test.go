package kubeadm

import (
	"fmt"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/model/modeltest"
)

func TestDrift(t *testing.T) {
	installerOf := func(more string, change func(*model.Cluster)) *installer {
		_, cluster := modeltest.New(t, more)
		change(cluster)
		return installerFor(t, cluster)
	}
	same := func(*model.Cluster) {}
	atHost := func(c *model.Cluster) { c.ControlPlane.Endpoint.Host = c.Hosts[0].Address.String() }
	for _, c := range []struct {
		more          string
		before, after func(*model.Cluster)
		want          string
	}{
		{"", same, same, "{false false false []}"},
		{"kubernetes: {patches: {kubelet: {maxPods: 7}}}", same, same, "{true false false []}"},
		{"", same, func(c *model.Cluster) { c.ControlPlane.CertificateNames = []string{"a.test"} }, "{true false false []}"},
		{"kubernetes: {patches: {kubeadm: {scheduler: {extraArgs: [{name: v, value: '2'}]}}}}", same, same, "{true true false []}"},
		{"", same, func(c *model.Cluster) { c.Version.Patch++ }, "{true true false []}"},
		{"", atHost, same, "{true false true []}"},
		{"", same, atHost, "{true false true [{controlPlane.endpoint"},
		{"network: {podCIDR: 10.9.0.0/16}", same, same, "[{network.podCIDR The pod range is 10.244.0.0/16"},
		{"kubernetes: {patches: {kubeadm: {etcd: {local: {imageTag: 3.5.21-0}}}}}", same, same, "[{versions.etcd"},
		{"kubernetes: {patches: {kubeadm: {etcd: {local: {dataDir: /srv}}}}}", same, same, "would start with no data"},
	} {
		applied := installerOf("", c.before)
		held := distro.Membership{Version: applied.cluster.Version, Record: distro.Record{Settings: applied.wanted.String()}}
		if got := fmt.Sprint(installerOf(c.more, c.after).Compare(held)); !strings.Contains(got, c.want) {
			t.Errorf("%q: got %s, want %s", c.more, got, c.want)
		}
	}
}
