package k3s

import (
	"strconv"
	"strings"
	"time"
)

// flagKind is what a key of config.yaml takes, in words for a message.
type flagKind string

const (
	textFlag     flagKind = "one value"
	listFlag     flagKind = "a value or a list of values"
	switchFlag   flagKind = "true or false"
	numberFlag   flagKind = "a whole number"
	durationFlag flagKind = "a duration such as 10m"
)

// flagTable has names, with spaces between them, by their kind.
type flagTable map[flagKind]string

// These are the flags of pkg/cli/cmds in k3s-io/k3s, less ownKeys. k3s skips a key that it does not know, with only a line in its log.
var (
	agentFlags = flagTable{
		textFlag: `vmodule log image-credential-provider-bin-dir image-credential-provider-config default-runtime image-service-endpoint pause-image
			snapshotter bind-address resolv-conf flannel-iface flannel-conf flannel-cni-conf vpn-auth vpn-auth-file`,
		listFlag: `node-label node-taint node-external-ip node-internal-dns node-external-dns kubelet-arg kube-proxy-arg airgap-extra-registry`,
		switchFlag: `debug alsologtostderr selinux protect-kernel-defaults disable-default-registry-endpoint nonroot-devices enable-pprof
			prefer-bundled-bin disable-apiserver-lb`,
		numberFlag: `v lb-server-port`,
	}
	serverFlags = flagTable{
		textFlag: `advertise-address service-node-port-range cluster-domain egress-selector-mode servicelb-namespace helm-job-image apiserver-bind-address
			write-kubeconfig-name datastore-cafile datastore-certfile datastore-keyfile default-local-storage-path system-default-registry ` +
			`secrets-encryption-provider
			etcd-snapshot-name etcd-snapshot-schedule-cron etcd-snapshot-dir etcd-s3-endpoint etcd-s3-endpoint-ca etcd-s3-access-key etcd-s3-secret-key
			etcd-s3-session-token etcd-s3-bucket etcd-s3-bucket-lookup-type etcd-s3-region etcd-s3-folder etcd-s3-proxy etcd-s3-config-secret`,
		listFlag: `tls-san cluster-dns disable etcd-arg etcd-snapshot-restrictions helm-controller-arg kube-apiserver-arg kube-scheduler-arg
			kube-controller-manager-arg kube-controller-arg kube-cloud-controller-manager-arg kube-cloud-controller-arg`,
		switchFlag: `tls-san-security flannel-ipv6-masq flannel-external-ip etcd-expose-metrics etcd-disable-snapshots etcd-snapshot-compress etcd-s3
			etcd-s3-skip-ssl-verify etcd-s3-insecure disable-scheduler disable-controller-manager disable-cloud-controller disable-kube-proxy
			disable-network-policy disable-helm-controller embedded-registry supervisor-metrics`,
		numberFlag:   `advertise-port etcd-snapshot-retention etcd-s3-retention`,
		durationFlag: `etcd-snapshot-reconcile-interval etcd-s3-timeout`,
	}
)

// kindOf is empty for a name that the table lacks.
func (t flagTable) kindOf(name string) flagKind {
	for kind, names := range t {
		for known := range strings.FieldsSeq(names) {
			if known == name {
				return kind
			}
		}
	}
	return ""
}

func (k flagKind) takes(values []string) bool {
	if k == listFlag || len(values) != 1 {
		return k == listFlag
	}
	var err error
	switch k {
	case switchFlag:
		_, err = strconv.ParseBool(values[0])
	case numberFlag:
		_, err = strconv.Atoi(values[0])
	case durationFlag:
		_, err = time.ParseDuration(values[0])
	}
	return err == nil
}
