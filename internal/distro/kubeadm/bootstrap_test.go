package kubeadm

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/model/modeltest"
)

func TestBootstrapKeepsWhatTheUserSays(t *testing.T) {
	_, cluster := modeltest.New(t, "")
	address := cluster.Nodes[0].Address.String()
	for _, c := range []struct {
		name, given string
		again       bool
		has, lacks  []string
	}{
		{"a bare worker", "kind: JoinConfiguration\nnodeRegistration: {taints: [], imagePullPolicy: IfNotPresent}", false,
			[]string{`{"name":"node-ip","value":"` + address + `"},{"name":"provider-id","value":"byoh://a/1"}`, `"taints":[]`, `"imagePullPolicy":"Never"`},
			[]string{"controlPlane", "Port-", "skipPhases"}},
		{"the user's own values", "kind: JoinConfiguration\n" +
			"nodeRegistration: {name: mine, kubeletExtraArgs: [{name: node-ip, value: 192.0.2.9}, {name: provider-id, value: other}]}", false,
			[]string{`"name":"mine"`, `{"name":"hostname-override","value":"mine"}`, `"192.0.2.9"`, "byoh://a/1"}, []string{address, "other"}},
		{"a control plane's second try",
			"kind: JoinConfiguration\ncontrolPlane: {localAPIEndpoint: {bindPort: 8443}}\nnodeRegistration: {ignorePreflightErrors: [Swap]}", true,
			[]string{`"advertiseAddress":"` + address, `["Swap",`, "Port-8443", "FileAvailable--etc-kubernetes-manifests-etcd.yaml",
				`"skipPhases":["kubelet-start"]`}, nil},
		{"a second try of init", "kind: InitConfiguration\nnodeRegistration: {ignorePreflightErrors: [all]}", true, []string{`["all"]`},
			[]string{"skipPhases"}},
	} {
		b := Bootstrap{Cluster: cluster, ProviderID: "byoh://a/1", Offline: true, Again: c.again}
		fitted, err := b.fit("apiVersion: "+kubeadmFormat+"\n"+c.given, c.again)
		if err != nil {
			t.Fatal(err)
		}
		got, _ := yaml.YAMLToJSON([]byte(fitted))
		for i, part := range append(c.has, c.lacks...) {
			if strings.Contains(string(got), part) != (i < len(c.has)) {
				t.Errorf("%s: %s is wrong in %s", c.name, part, got)
			}
		}
	}
	if _, err := (&Bootstrap{Cluster: cluster}).fit("apiVersion: kubeadm.k8s.io/v1beta3\nkind: InitConfiguration", false); err == nil {
		t.Error("a format with other fields is taken")
	}
}
