package metallb

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/spec"
)

const namespace = "metallb-system"

func named(kind, name string) *unstructured.Unstructured {
	return addon.Named("metallb.io/v1beta1", kind, namespace, name)
}

type poolSpec struct {
	Addresses  []string `json:"addresses"`
	AutoAssign *bool    `json:"autoAssign,omitempty"`
}

type advertisementSpec struct {
	Pools      []string `json:"ipAddressPools"`
	Interfaces []string `json:"interfaces,omitempty"`
}

// pools advertises the file's pools by name, so that pools made by hand stay the user's to announce. The pools come first.
func pools(list []spec.Pool) (items []*unstructured.Unstructured) {
	var advertisements []*unstructured.Unstructured
	shared := map[spec.Announcement][]string{}
	for _, pool := range list {
		content := poolSpec{AutoAssign: pool.AutoAssign}
		for _, addresses := range pool.Addresses {
			content.Addresses = append(content.Addresses, addresses.String())
		}
		items = append(items, addon.WithSpec(named("IPAddressPool", pool.Name), content))
		if len(pool.Interfaces) > 0 {
			advertisements = append(advertisements,
				addon.WithSpec(named("L2Advertisement", "slipway-"+pool.Name), advertisementSpec{[]string{pool.Name}, pool.Interfaces}))
		} else {
			shared[pool.Announce] = append(shared[pool.Announce], pool.Name)
		}
	}
	// One that names no pool would announce them all.
	if names := shared[spec.AnnounceLayer2]; len(names) > 0 {
		items = append(items, addon.WithSpec(named("L2Advertisement", "slipway"), advertisementSpec{Pools: names}))
	}
	if names := shared[spec.AnnounceBGP]; len(names) > 0 {
		items = append(items, addon.WithSpec(named("BGPAdvertisement", "slipway"), advertisementSpec{Pools: names}))
	}
	return append(items, advertisements...)
}

type peerSpec struct {
	MyASN          int64                   `json:"myASN"`
	PeerASN        int64                   `json:"peerASN"`
	PeerAddress    string                  `json:"peerAddress"`
	PasswordSecret *corev1.SecretReference `json:"passwordSecret,omitempty"`
}

func peers(bgp spec.BGP) (items []*unstructured.Unstructured) {
	for _, peer := range bgp.Peers {
		content := peerSpec{MyASN: bgp.OwnASN(), PeerASN: peer.ASN, PeerAddress: peer.Address.String()}
		if peer.PasswordEnv != "" {
			content.PasswordSecret = &corev1.SecretReference{Namespace: namespace, Name: addon.PeerName(peer)}
		}
		items = append(items, addon.WithSpec(addon.Named("metallb.io/v1beta2", "BGPPeer", namespace, addon.PeerName(peer)), content))
	}
	return items
}

func secrets(bgp spec.BGP) (objects []runtime.Object) {
	for _, peer := range bgp.Peers {
		if peer.PasswordEnv != "" {
			objects = append(objects, addon.PeerSecret(namespace, peer))
		}
	}
	return objects
}
