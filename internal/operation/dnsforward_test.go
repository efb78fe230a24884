package operation

import (
	"context"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// configMaps is an API with nothing else.
type configMaps struct {
	client.Client
	byName map[string]*corev1.ConfigMap
}

func withCorefile(text string, annotations map[string]string) configMaps {
	main := &corev1.ConfigMap{Data: map[string]string{"Corefile": text}}
	main.Name, main.ResourceVersion, main.Annotations = "coredns", "1", annotations
	return configMaps{byName: map[string]*corev1.ConfigMap{main.Name: main}}
}

func (c configMaps) Get(_ context.Context, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	if c.byName[key.Name] == nil {
		return apierrors.NewNotFound(corev1.Resource("configmaps"), key.Name)
	}
	c.byName[key.Name].DeepCopyInto(object.(*corev1.ConfigMap))
	return nil
}

func (c configMaps) Create(ctx context.Context, object client.Object, _ ...client.CreateOption) error {
	return c.Update(ctx, object)
}

func (c configMaps) Update(_ context.Context, object client.Object, _ ...client.UpdateOption) error {
	object.SetResourceVersion("2")
	c.byName[object.GetName()] = object.(*corev1.ConfigMap)
	return nil
}

// forward also requires that there is a change before, and none after.
func (c configMaps) forward(t *testing.T, zones ...string) {
	t.Helper()
	var task ForwardDNS
	for _, zone := range zones {
		task.Zones = append(task.Zones, spec.Forward{Zone: zone, To: []spec.NameServer{{AddrPort: netip.MustParseAddrPort("10.0.0.53:53")}}})
	}
	before, beforeErr := task.Pending(t.Context(), &kube.Reader{Reader: c})
	err := task.store(t.Context(), c, c)
	after, afterErr := task.Pending(t.Context(), &kube.Reader{Reader: c})
	if len(before) != 1 || len(after) != 0 || beforeErr != nil || err != nil || afterErr != nil {
		t.Fatalf("%q: %v before and %v after: %v, %v, %v", zones, before, after, beforeErr, err, afterErr)
	}
}

func forwarded(text string) (zones []string) {
	for _, match := range regexp.MustCompile(`forward (\S+)`).FindAllStringSubmatch(text, -1) {
		zones = append(zones, match[1])
	}
	return zones
}

func TestForwardingLeavesTheUsersCorefileAsItWas(t *testing.T) {
	const edited = "own.example:53 {\n  forward . 10.1.1.1\n}\n" +
		".:53 { # all\n  forward mine 10.2.2.2 {\n    except x.mine\n  }\n  forward . /etc/resolv.conf\n}\n"
	for _, original := range []string{edited, strings.ReplaceAll(edited, "\n", "\r\n")} {
		api := withCorefile(original, nil)
		api.forward(t, "old.example")
		api.forward(t, ".", "a", "lab.corp.example", "corp.example")
		want := []string{".", "lab.corp.example", "corp.example", "a", ".", "mine", "."}
		if got := forwarded(api.byName["coredns"].Data["Corefile"]); !slices.Equal(got, want) {
			t.Errorf("the directives are for %q, not %q", got, want)
		}
		if api.forward(t); api.byName["coredns"].Data["Corefile"] != original {
			t.Errorf("with no zones it is:\n%s", api.byName["coredns"].Data["Corefile"])
		}
	}
}

func TestK3sGetsItsZonesBesideItsCorefile(t *testing.T) {
	const imports, forwards = "  import /etc/coredns/custom/*.override\n", "  forward . /etc/resolv.conf\n"
	owned := map[string]string{k3sOwner: "coredns"}
	api := withCorefile(".:53 {\n"+imports+forwards+"}\n", owned)
	api.forward(t, "corp.example")
	custom := api.byName["coredns-custom"].Data
	if got := forwarded(custom["slipway.override"]); !slices.Equal(got, []string{"corp.example"}) || api.byName["coredns"].ResourceVersion != "1" {
		t.Errorf("the ConfigMaps are %v", api.byName)
	}
	custom["mine.server"] = "mine"
	if api.forward(t); len(api.byName["coredns-custom"].Data) != 1 || api.byName["coredns-custom"].Data["mine.server"] != "mine" {
		t.Errorf("with no zones it has %v", api.byName["coredns-custom"].Data)
	}

	early := &kube.Reader{Reader: withCorefile(".:53 {\n"+forwards+imports+"}\n", owned)}
	if _, err := (ForwardDNS{Zones: []spec.Forward{{Zone: "corp.example"}}}).Pending(t.Context(), early); err == nil {
		t.Error("a Corefile on which the zone would have no effect is accepted")
	}
	if changes, err := (ForwardDNS{}).Pending(t.Context(), early); len(changes) > 0 || err != nil {
		t.Errorf("with no zones that Corefile gives %v, %v", changes, err)
	}
}
