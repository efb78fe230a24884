package inspect

import (
	"fmt"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/redact"
)

func TestSettingsAreFlatAndMasked(t *testing.T) {
	var c Component
	c.addFlags(strings.Fields("/bin/x --token MARKED --token-file=/etc/x/token --use-credentials --v 2 --v=4 --url=http://me:MARKED@h"),
		func(string, string) string { return "" })
	for _, file := range [][2]string{
		{"a.toml", "[registry.'r'.auth]\nusername = 'me'\npassword = 'MARKED'\nauth = 'MARKED'\n"},
		{"b.yaml", "kind: K\nmaxPods: 1000000\nheaders: {Authorization: [MARKED]}\nenv: [{name: DB_PASSWORD, value: MARKED}]\n"},
		{"keepalived.conf", "vrrp_instance api {\n  ! a comment\n  authentication {\n    auth_pass MARKED\n  }\n  priority 100\n}\n"},
	} {
		flatten(file[0], file[1], func(key, value string) { c.set(key, value, "") })
	}
	mask(c.Settings, new(redact.Set))
	got := fmt.Sprint(c.Settings)
	for _, want := range []string{"--token-file /etc/x/token", "--use-credentials true", "--v 2, then 4", "registry.r.auth.username me", "maxPods 1000000",
		"vrrp_instance api/priority 100", "auth_pass [redacted]"} {
		if !strings.Contains(got, want) || strings.Contains(got, "MARKED") {
			t.Fatalf("want %q and no secret in %s", want, got)
		}
	}
}

func TestAStoppedServiceHasItsVariablesPutIn(t *testing.T) {
	sources := []string{"unit", "env"}
	texts := host.Texts{"unit": "Environment=\"ARGS=--old=1\"\nExecStart=/x $ARGS $UNSET --own", "env": "ARGS=\"--node-ip=10.0.0.5 --v=2\"\n"}
	var c Component
	c.addFlags(expand(strings.Fields("/x $ARGS $UNSET --own"), sources, texts), func(name, value string) string {
		return sourceOf(name, value, sources, texts)
	})
	if got := fmt.Sprint(c.Settings); got != "[{--node-ip 10.0.0.5 env} {--v 2 env} {--own true unit}]" {
		t.Errorf("got %s", got)
	}
}

func TestDifferences(t *testing.T) {
	hostWith := func(name, address string, more ...Setting) Host {
		return Host{Name: name, Address: address, Components: []Component{{Name: "kubelet",
			Settings: append(more, Setting{Name: "--node-ip", Value: address}, Setting{Name: "--server", Value: "https://10.0.0.10"})}}}
	}
	a, b, c := hostWith("a", "10.0.0.1"), hostWith("b", "10.0.0.2", Setting{Name: "maxPods", Value: "77"}), hostWith("c", "10.0.0.3")
	a.Components = append(a.Components, Component{Name: "etcd", StartedAs: StaticPod, Settings: []Setting{{Name: "--name", Value: "a"}}})
	if got := fmt.Sprint(Differences([]Host{a, b, c})); got != "[{kubelet maxPods [{(not set) [a c]} {77 [b]}]}]" {
		t.Errorf("the hosts differ by %s", got)
	}
	if got := fmt.Sprint(Compare(Side{"a", []Host{a}},
		Side{"b", []Host{b}}).Rows); got != "[{ etcd started as static pod (absent)} { kubelet maxPods (not set) 77}]" {
		t.Errorf("two hosts differ by %s", got)
	}
	later := hostWith("b", "10.0.0.2")
	if got := fmt.Sprint(Compare(Side{"old", []Host{a, b}}, Side{"new", []Host{later, c}}).Rows); got !=
		"[{a host address 10.0.0.1 (absent)} {b kubelet maxPods 77 (not set)} {c host address (absent) 10.0.0.3}]" {
		t.Errorf("two reports differ by %s", got)
	}
}
