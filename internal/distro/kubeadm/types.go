package kubeadm

import corev1 "k8s.io/api/core/v1"

// These are the fields that Slipway sets of upstream's configuration, whose own types cannot be imported without 'replace'.

const kubeadmFormat = "kubeadm.k8s.io/v1beta4"

type typeMeta struct {
	APIVersion string `json:"apiVersion,omitempty"`
	Kind       string `json:"kind,omitempty"`
}

type argument struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type imageMeta struct {
	ImageRepository string `json:"imageRepository,omitempty"`
	ImageTag        string `json:"imageTag,omitempty"`
}

// component is what the control plane's pods have alike.
type component struct {
	ExtraArgs    []argument `json:"extraArgs,omitempty"`
	ExtraEnvs    []argument `json:"extraEnvs,omitempty"`
	ExtraVolumes []struct {
		HostPath string `json:"hostPath"`
	} `json:"extraVolumes,omitempty"`
}

// flag gives the last value, as that is the one in effect.
func (c component) flag(name string) (value string) {
	for _, flag := range c.ExtraArgs {
		if flag.Name == name {
			value = flag.Value
		}
	}
	return value
}

// clusterConfiguration leaves out what is not set, so that it can be a patch.
type clusterConfiguration struct {
	typeMeta
	ClusterName          string `json:"clusterName,omitempty"`
	KubernetesVersion    string `json:"kubernetesVersion,omitempty"`
	ControlPlaneEndpoint string `json:"controlPlaneEndpoint,omitempty"`
	ImageRepository      string `json:"imageRepository,omitempty"`
	CertificatesDir      string `json:"certificatesDir,omitempty"`
	Networking           struct {
		PodSubnet     string `json:"podSubnet,omitempty"`
		ServiceSubnet string `json:"serviceSubnet,omitempty"`
		DNSDomain     string `json:"dnsDomain,omitempty"`
	} `json:"networking,omitzero"`
	APIServer struct {
		component
		CertSANs []string `json:"certSANs,omitempty"`
	} `json:"apiServer,omitzero"`
	ControllerManager component `json:"controllerManager,omitzero"`
	Scheduler         component `json:"scheduler,omitzero"`
	Etcd              struct {
		Local struct {
			imageMeta
			component
			DataDir string `json:"dataDir,omitempty"`
		} `json:"local,omitzero"`
		External struct {
			Endpoints []string `json:"endpoints"`
			CAFile    string   `json:"caFile"`
			CertFile  string   `json:"certFile"`
			KeyFile   string   `json:"keyFile"`
		} `json:"external,omitzero"`
	} `json:"etcd,omitzero"`
	DNS struct {
		imageMeta
		Disabled bool `json:"disabled,omitempty"`
	} `json:"dns,omitzero"`
	Proxy addonSwitch `json:"proxy,omitzero"`
}

type proxyConfiguration struct {
	typeMeta
	Mode      string `json:"mode"`
	IPVS      ipvs   `json:"ipvs,omitzero"`
	Conntrack struct {
		MaxPerCore *int `json:"maxPerCore"`
	} `json:"conntrack,omitzero"`
}

// proxyModePatch and addonsPatch also write what is false.
type proxyModePatch struct {
	Mode string `json:"mode"`
	IPVS ipvs   `json:"ipvs"`
}

type addonsPatch struct {
	DNS   addonSwitch `json:"dns"`
	Proxy addonSwitch `json:"proxy"`
}

type addonSwitch struct {
	Disabled bool `json:"disabled"`
}

type ipvs struct {
	StrictARP bool `json:"strictARP"`
}

type nodeRegistration struct {
	Name                  string         `json:"name"`
	CRISocket             string         `json:"criSocket"`
	Taints                []corev1.Taint `json:"taints"`
	KubeletExtraArgs      []argument     `json:"kubeletExtraArgs"`
	IgnorePreflightErrors []string       `json:"ignorePreflightErrors,omitempty"`
	ImagePullPolicy       string         `json:"imagePullPolicy"`
}

type apiEndpoint struct {
	AdvertiseAddress string `json:"advertiseAddress"`
	BindPort         int    `json:"bindPort"`
}

type bootstrapToken struct {
	Description string `json:"description"`
	TTL         string `json:"ttl"`
}

type initConfiguration struct {
	typeMeta
	BootstrapTokens  []bootstrapToken `json:"bootstrapTokens"`
	LocalAPIEndpoint apiEndpoint      `json:"localAPIEndpoint"`
	NodeRegistration nodeRegistration `json:"nodeRegistration"`
	Timeouts         timeouts         `json:"timeouts,omitzero"`
}

type joinConfiguration struct {
	typeMeta
	CACertPath string `json:"caCertPath,omitempty"`
	Discovery  struct {
		File struct {
			KubeConfigPath string `json:"kubeConfigPath"`
		} `json:"file"`
	} `json:"discovery"`
	ControlPlane struct {
		LocalAPIEndpoint apiEndpoint `json:"localAPIEndpoint"`
	} `json:"controlPlane,omitzero"`
	NodeRegistration nodeRegistration `json:"nodeRegistration"`
	Timeouts         timeouts         `json:"timeouts,omitzero"`
}

// upgradeOptions are those that 'upgrade apply' and 'upgrade node' share. The version is only for the first.
type upgradeOptions struct {
	KubernetesVersion     string   `json:"kubernetesVersion,omitempty"`
	EtcdUpgrade           bool     `json:"etcdUpgrade"`
	CertificateRenewal    bool     `json:"certificateRenewal"`
	ImagePullPolicy       string   `json:"imagePullPolicy,omitempty"`
	IgnorePreflightErrors []string `json:"ignorePreflightErrors,omitempty"`
	SkipPhases            []string `json:"skipPhases,omitempty"`
}

type upgradeConfiguration struct {
	typeMeta
	Apply    *upgradeOptions `json:"apply,omitempty"`
	Node     *upgradeOptions `json:"node,omitempty"`
	Timeouts timeouts        `json:"timeouts,omitzero"`
}
