package desired

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/etcd"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/model/modeltest"
	"github.com/slipway-k8s/slipway/internal/slicesx"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/state"
)

// clusterOf has cp1, cp2, cp3 and w1, with a letter for each: a member, blank, or silent.
func clusterOf(t *testing.T, states string) (state.Cluster, *spec.File) {
	file, _ := modeltest.New(t, "")
	now := state.Plain(&file.Cluster)
	for i, h := range now.Hosts {
		switch states[i] {
		case 'm':
			h.Membership = distro.Membership{State: distro.Member, Record: distro.Record{Cluster: file.Name}}
		case 's':
			h.Fault = state.ErrMaintenance
		}
	}
	return now, file
}

func TestADepartureTakesOnlyItsOwnEtcdMember(t *testing.T) {
	for _, c := range []struct{ name, states, oldNode, member, want string }{
		{"the address is now a member's", "mmmm", "10.0.0.13", "10.0.0.13", "old:none"},
		{"the address is now a silent host's", "mmsm", "10.0.0.13", "10.0.0.13", "old:none"},
		{"a blank host replaces it", "mmbm", "10.0.0.13", "10.0.0.13", "old:7"},
		{"it has left the file", "mmmm", "10.0.0.14", "10.0.0.14", "old:7"},
		{"a member with no Node", "mmmm", "10.0.0.30", "10.0.0.14", "old:none member:7"},
		{"a member at a worker's address", "mmmm", "10.0.0.30", "10.0.0.21", "old:none member:7"},
	} {
		now, file := clusterOf(t, c.states)
		old := kube.NamedNode("old")
		old.Annotations = map[string]string{state.SSHAnnotation: "{}"}
		old.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: c.oldNode}}
		now.Nodes = state.Known(map[string]*corev1.Node{"old": old})
		now.EtcdMembers = state.Known(etcd.Members{{ID: 7, Name: "member", Address: netip.MustParseAddr(c.member)}})
		want, err := New(now, file, spec.Version{}, Options{})
		if err != nil {
			t.Fatal(err)
		}
		got := slicesx.Map(want.Departures(now), func(d Departure) string {
			if d.Member == nil {
				return d.Name + ":none"
			}
			return fmt.Sprint(d.Name, ":", d.Member.ID)
		})
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, want %s", c.name, got, c.want)
		}
	}
}

func TestSilenceIsNoEvidenceOfALostControlPlane(t *testing.T) {
	for states, want := range map[string]bool{"mmmm": false, "sssm": false, "mbsm": false, "mbbm": true, "bbbm": true} {
		if now, _ := clusterOf(t, states); now.HasLostControlPlane() != want {
			t.Errorf("%s: got %t", states, !want)
		}
	}
}

func TestAnAdoptedClusterKeepsWhatTheFileDoesNotClaim(t *testing.T) {
	for claim, want := range map[string]string{"[]": "none 0 2", "[load-balancer]": "none 1 1", "[cni]": "cannot take it over"} {
		file, _ := modeltest.New(t, "adopt: true\nloadBalancer: {pools: [{name: lan, addresses: [10.0.0.100]}]}\nclaim: "+claim+"\n")
		now := state.Plain(&file.Cluster)
		now.Outline.Adopted, now.Addons.Present = true, map[spec.Part]bool{spec.PartCNI: true, spec.PartLoadBalancer: true}
		kept, notes, err := WithoutUnclaimed(now, file)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(kept.Network.CNI, " ", len(kept.LoadBalancer.Pools), " ", len(notes))
		}
		if !strings.Contains(got, want) || file.Network.CNI != spec.CNIFlannel {
			t.Errorf("with the claim %s: got %s, want %s", claim, got, want)
		}
	}
}
