package manifest

import (
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/slipway-k8s/slipway/internal/spec"
)

// Is reports whether the object is a custom resource of a kind, such as IPAddressPool.metallb.io.
func (o Object) Is(groupKind string) bool {
	return o.Typed == nil && o.GroupVersionKind().GroupKind().String() == groupKind
}

// SpecOf reads a custom resource's spec. It is left at zero if it has another shape, which is for the API to refuse.
func SpecOf[Spec any](o Object) Spec {
	var whole struct {
		Spec Spec `json:"spec"`
	}
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &whole)
	return whole.Spec
}

// Pool is MetalLB's IPAddressPool. Its IPv6 ranges are left out.
type Pool struct {
	Object
	Ranges []spec.Range
	// Invalid are the entries that are no range.
	Invalid []string
	// OnRequest is true when only a Service that asks for the pool gets an address from it.
	OnRequest          bool
	Advertised, Layer2 bool
}

// Advertisement is MetalLB's L2Advertisement or BGPAdvertisement. One that names and selects no pool has them all.
type Advertisement struct {
	Object
	Pools     []string
	selectors []metav1.LabelSelector
}

// Advertisements are those among some objects.
func Advertisements(objects []Object) (list []Advertisement) {
	for _, object := range objects {
		if object.Typed == nil && (object.Is("L2Advertisement.metallb.io") || object.Is("BGPAdvertisement.metallb.io")) {
			given := SpecOf[struct {
				Pools     []string               `json:"ipAddressPools"`
				Selectors []metav1.LabelSelector `json:"ipAddressPoolSelectors"`
			}](object)
			list = append(list, Advertisement{object, given.Pools, given.Selectors})
		}
	}
	return list
}

func (a Advertisement) covers(pool Object) bool {
	return len(a.Pools)+len(a.selectors) == 0 || slices.Contains(a.Pools, pool.GetName()) ||
		slices.ContainsFunc(a.selectors, func(given metav1.LabelSelector) bool {
			selector, err := metav1.LabelSelectorAsSelector(&given)
			return err == nil && selector.Matches(labels.Set(pool.GetLabels()))
		})
}

// Pools are those among some objects.
func Pools(objects []Object) (pools []Pool) {
	advertisements := Advertisements(objects)
	for _, object := range objects {
		if object.Typed != nil || !object.Is("IPAddressPool.metallb.io") {
			continue
		}
		given := SpecOf[struct {
			Addresses  []string `json:"addresses"`
			AutoAssign *bool    `json:"autoAssign"`
		}](object)
		pool := Pool{Object: object, OnRequest: given.AutoAssign != nil && !*given.AutoAssign}
		for _, text := range given.Addresses {
			pool.addRange(text)
		}
		for _, advertisement := range advertisements {
			if advertisement.covers(object) {
				pool.Advertised, pool.Layer2 = true, pool.Layer2 || advertisement.GetKind() == "L2Advertisement"
			}
		}
		pools = append(pools, pool)
	}
	return pools
}

func (p *Pool) addRange(text string) {
	var addresses spec.Range
	// MetalLB takes a CIDR with host bits for its whole network, and no lone address.
	if prefix, err := netip.ParsePrefix(strings.TrimSpace(text)); err == nil && prefix.Addr().Is4() {
		p.Ranges = append(p.Ranges, spec.RangeOf(prefix))
	} else if strings.Contains(text, "-") && addresses.UnmarshalText([]byte(text)) == nil {
		p.Ranges = append(p.Ranges, addresses)
	} else if !strings.ContainsAny(text, ":$") {
		p.Invalid = append(p.Invalid, text)
	}
}

// FreeAddress finds one that a new Service could be given.
func FreeAddress(pools []Pool, services []*corev1.Service) (netip.Addr, bool) {
	taken := map[string]bool{}
	for _, service := range services {
		for _, given := range service.Status.LoadBalancer.Ingress {
			taken[given.IP] = true
		}
	}
	for _, pool := range pools {
		for _, addresses := range pool.Ranges {
			for address := addresses.First; !pool.OnRequest && addresses.Contains(address); address = address.Next() {
				if !taken[address.String()] {
					return address, true
				}
			}
		}
	}
	return netip.Addr{}, false
}
