package calico

import (
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/spec"
)

const operatorAPI, calicoAPI = "operator.tigera.io/v1", "crd.projectcalico.org/v1"

// encapsulations have the operator's name for each, and the bytes that it adds to a packet.
var encapsulations = map[spec.Encapsulation]struct {
	name     string
	overhead int
}{spec.CalicoVXLAN: {"VXLAN", 50}, spec.CalicoIPIP: {"IPIP", 20}, spec.CalicoNone: {"None", 0}}

type installationSpec struct {
	FlexVolumePath string              `json:"flexVolumePath"`
	CSIPath        string              `json:"kubeletVolumePluginPath"`
	Tolerations    []corev1.Toleration `json:"controlPlaneTolerations,omitempty"`
	ServiceCIDRs   []string            `json:"serviceCIDRs,omitempty"`
	WindowsNodes   *windowsNodes       `json:"windowsNodes,omitempty"`
	Network        struct {
		Windows    string `json:"windowsDataplane,omitempty"`
		BGP        string `json:"bgp"`
		MTU        int    `json:"mtu,omitempty"`
		Dataplane  string `json:"linuxDataplane"`
		Forwarding string `json:"containerIPForwarding,omitempty"`
		Address    struct {
			Kubernetes string `json:"kubernetes"`
		} `json:"nodeAddressAutodetectionV4"`
		Pools []pool `json:"ipPools"`
	} `json:"calicoNetwork"`
}

// pool has every field that the operator would fill in, as the list would else differ at each plan.
type pool struct {
	Name                  string   `json:"name"`
	CIDR                  string   `json:"cidr"`
	BlockSize             int      `json:"blockSize"`
	Encapsulation         string   `json:"encapsulation"`
	NATOutgoing           string   `json:"natOutgoing"`
	NodeSelector          string   `json:"nodeSelector"`
	AllowedUses           []string `json:"allowedUses"`
	AssignmentMode        string   `json:"assignmentMode"`
	DisableBGPExport      bool     `json:"disableBGPExport"`
	DisableNewAllocations bool     `json:"disableNewAllocations"`
}

func poolOf(network spec.Network) pool {
	return pool{
		Name: "default-ipv4-ippool", CIDR: network.PodCIDR.String(), BlockSize: 26, Encapsulation: encapsulations[network.Calico.Encapsulation].name,
		NATOutgoing: "Enabled", NodeSelector: "all()", AllowedUses: []string{"Workload", "Tunnel"}, AssignmentMode: "Automatic",
	}
}

// usesBGP is true also with no routers where BIRD makes the routes between nodes.
func usesBGP(settings spec.Calico) bool {
	return settings.Encapsulation != spec.CalicoVXLAN || len(settings.BGP.Peers) > 0
}

func installationName() *unstructured.Unstructured {
	return addon.Named(operatorAPI, "Installation", "", "default")
}

func installation(cluster *model.Cluster) *unstructured.Unstructured {
	// Those two drivers are only for policies in a service mesh.
	content := installationSpec{FlexVolumePath: "None", CSIPath: "None", Tolerations: cluster.AnyNodeTolerations()}
	network := &content.Network
	network.Pools, network.BGP, network.Dataplane = []pool{poolOf(cluster.Network)}, "Disabled", "Iptables"
	// Else Calico takes the first address that it finds, which may be the VIP or the wrong network.
	network.Address.Kubernetes = "NodeInternalIP"
	if usesBGP(cluster.Network.Calico) {
		network.BGP = "Enabled"
	}
	if cluster.Network.ProxyMode == spec.ProxyNFTables {
		network.Dataplane = "Nftables"
	}
	if cluster.HasWindows() {
		network.Windows, content.ServiceCIDRs, content.WindowsNodes = "HNS", []string{cluster.Network.ServiceCIDR.String()}, &windowsNodes{adapterOf(cluster)}
	}
	if cluster.Traits.ForwardingPods {
		network.Forwarding = "Enabled"
	}
	if smallest, _ := cluster.MTUs(); smallest > 0 {
		network.MTU = smallest - encapsulations[cluster.Network.Calico.Encapsulation].overhead
	}
	return addon.WithSpec(installationName(), content)
}

type ownSpec struct {
	ASN int64 `json:"asNumber"`
}

type peerSpec struct {
	Address  string    `json:"peerIP"`
	ASN      int64     `json:"asNumber"`
	Password *password `json:"password,omitempty"`
}

type password struct {
	From corev1.SecretKeySelector `json:"secretKeyRef"`
}

func routers(bgp spec.BGP) (items []*unstructured.Unstructured) {
	if bgp.ASN != 0 || len(bgp.Peers) > 0 {
		items = append(items, addon.WithSpec(addon.Named(calicoAPI, "BGPConfiguration", "", "default"), ownSpec{bgp.OwnASN()}))
	}
	for _, peer := range bgp.Peers {
		content := peerSpec{Address: peer.Address.String(), ASN: peer.ASN}
		if peer.PasswordEnv != "" {
			content.Password = new(password)
			content.Password.From.Name, content.Password.From.Key = addon.PeerName(peer), corev1.BasicAuthPasswordKey
		}
		items = append(items, addon.WithSpec(addon.Named(calicoAPI, "BGPPeer", "", addon.PeerName(peer)), content))
	}
	return items
}

// secrets are the routers' passwords, and calico-node's right to read just those.
func secrets(bgp spec.BGP) (objects []runtime.Object) {
	rule := rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"secrets"}, Verbs: []string{"get", "list", "watch"}}
	for _, peer := range bgp.Peers {
		if peer.PasswordEnv != "" {
			objects, rule.ResourceNames = append(objects, addon.PeerSecret(namespace, peer)), append(rule.ResourceNames, addon.PeerName(peer))
		}
	}
	if len(objects) == 0 {
		return nil
	}
	name := metav1.ObjectMeta{Namespace: namespace, Name: "slipway-bgp-passwords"}
	return append(objects, &rbacv1.Role{ObjectMeta: name, Rules: []rbacv1.PolicyRule{rule}}, &rbacv1.RoleBinding{
		ObjectMeta: name, RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: name.Name},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: "calico-node"}},
	})
}
