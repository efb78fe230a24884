package host

import (
	"context"
	"strings"
)

// Question is a fixed script that only looks. Only this package can make one, so the list below is closed.
type Question struct{ script string }

// What a survey asks. Each needs only coreutils, util-linux, iproute2, grep, sed and systemd, or is empty without its tool.
var (
	AskMachine   = Question{`uname -m`}
	AskHostname  = Question{`read -r name </proc/sys/kernel/hostname; echo "$name"`}
	AskCores     = Question{`nproc`}
	AskContainer = Question{`read -r name </run/systemd/container && echo "$name"`}
	AskLinks     = Question{`ip -json -details address show`}
	AskRoutes    = Question{`ip -json -4 route show`}
	// AskListeners names processes only on a host that is no node, as that takes a walk through /proc.
	AskListeners = Question{`[ -e /etc/kubernetes/kubelet.conf -o -e /run/k3s ] || set -- --processes; ss --no-header --listening --numeric --tcp --udp "$@"`}
	// AskDisks gives a line for each data folder: its path, block size, blocks, free blocks, inodes and free inodes.
	AskDisks = Question{
		`for d in /var/lib/kubelet /var/lib/containerd /var/lib/etcd; do [ -e $d ] || d=/var/lib; set -- "$@" $d; done; stat -fc '%n %S %b %a %c %d' "$@"`,
	}
	// AskData gives the source of Slipway's mount for the data, and "holds" for each data folder that is not empty.
	AskData = Question{`[ ! -e /etc/systemd/system/var-lib-kubelet.mount ] || grep ^What= /etc/systemd/system/var-lib-kubelet.mount
		for d in kubelet containerd etcd rancher; do for f in /var/lib/$d/*; do [ ! -e "$f" ] || [ "${f##*/}" = lost+found ] || echo holds $d; done; done`}
	// AskBareDisks gives the folders that hold only the lost+found of their own disk. An unfinished host's etcd data is about to be set aside.
	AskBareDisks = Question{`{ echo /var/lib/etcd; findmnt --list --noheadings --output TARGET --types ext2,ext3,ext4 | grep -v ^/var/lib/kubelet/; } |
		while read -r d; do [ -d "$d/lost+found" ] || continue; for f in "$d"/* "$d"/.[!.]*; do [ ! -e "$f" ] || [ "$f" = "$d/lost+found" ] ||
		{ [ "$f" = "$d/member" ] && [ -e /etc/slipway/member.unfinished.yaml ]; } || continue 2; done; echo "$d"; done`}
	// AskRuntimeUnit gives containerd's unit with its drop-ins, each after its path. Their variables may hold passwords, and are left out.
	AskRuntimeUnit = Question{`systemctl cat containerd.service | sed -e :a -e '/\\$/{N;s/\\\n/ /;ba' -e '}' |
		grep -E '^(# /|# Written by Slipway|[[:space:]]*(ExecStart|LimitNOFILE)[[:space:]]*=)'`}
	// AskPackages names upstream's packages that are installed.
	AskPackages = Question{`set -- kubeadm kubectl kubelet kubernetes-cni cri-tools; if [ -s /var/lib/dpkg/status ]; then ` + installedDebs + `; else ` +
		installedRPMs + `; fi`}
	// AskForwardPolicy is empty unless iptables drops what no rule accepts.
	AskForwardPolicy = Question{`[ -e /run/docker.sock ] && iptables -S FORWARD | grep -x -e '-P FORWARD DROP'`}
	// AskUnits gives the state of the services that bear on a node.
	AskUnits = Question{
		`systemctl show --property=Id,ActiveState,LoadState,ExecStartPre,ExecStart containerd.service kubelet.service k3s.service k3s-agent.service`,
	}
	// AskRefusal is not empty while a k3s is kept out for its node password. Each time that it is let in, it writes that certificate anew.
	AskRefusal = Question{`[ -e /etc/rancher/node/password ] && ` +
		`admitted=$(stat -c %Y /var/lib/rancher/k3s/agent/client-kubelet.crt 2>/dev/null || echo 0) recent=$(($(date +%s) - 60)) &&
		journalctl --quiet --output=cat --since=@$((admitted < recent ? recent : admitted + 1)) --lines=5 --unit k3s --unit k3s-agent | ` +
		`grep -o 'Node password rejected'`}
	AskK3s = Question{`/usr/local/bin/k3s --version`}
	// AskSwapAtBoot names what would bring swap back. Of fstab it gives only the device.
	AskSwapAtBoot = Question{`sed -nE 's/^[[:space:]]*([^#[:space:]]+)[[:space:]]+[^[:space:]]+[[:space:]]+swap[[:space:]].*/\1 in \/etc\/fstab/p' /etc/fstab
		for f in /etc/systemd/system/*.wants/*.swap /run/systemd/generator/*.wants/dev-zram*.swap /etc/systemd/system/*.wants/zram*.service ` +
		`/etc/systemd/system/*.wants/dphys-swapfile.service; do
		[ ! -e "$f" ] || echo "the unit ${f##*/}"; done`}
	// AskKernel gives "NAME present", "NAME loadable" or "NAME missing" for each feature.
	AskKernel = Question{`feature() { if [ -e /sys/module/$1 ] || [ -e "$2" ] || grep -qsw $1 /proc/filesystems "/lib/modules/$release/modules.builtin"; ` +
		`then echo $1 present
		elif modprobe --dry-run --quiet $1; then echo $1 loadable; else echo $1 missing; fi; }
		read -r release </proc/sys/kernel/osrelease; feature overlay; feature br_netfilter /proc/sys/net/bridge; feature vxlan; feature ipip; ` +
		`feature ip_vs /proc/net/ip_vs
		feature nf_conntrack /proc/sys/net/netfilter/nf_conntrack_max
		if [ -e /sys/fs/cgroup/memory ] || grep -qsw memory /sys/fs/cgroup/cgroup.controllers; then echo memory present; else echo memory missing; fi`}
	// AskSysctlsAtBoot gives the files in the order in which systemd applies them.
	AskSysctlsAtBoot = Question{`PATH=/usr/lib/systemd:/lib/systemd systemd-sysctl --cat-config --no-pager`}
	// AskIPTables names the back ends that hold rules.
	AskIPTables = Question{`if read -r table </proc/net/ip_tables_names && iptables-legacy-save | grep -q '^-A'; then echo legacy; ` +
		`if iptables-nft-save | grep -q '^-A'; then echo nft; fi; fi`}
	// AskRuntimeProxy gives the proxy variables that containerd starts with. A proxy's URL may hold a password, so it is left out.
	AskRuntimeProxy = Question{`{ systemctl show-environment; systemctl show --value --property=Environment containerd.service | tr ' ' '\n'; } | ` +
		`grep -ioE '^(https?_proxy=.|no_proxy=.*)'
		sed -n 's/^NO_PROXY=/own:&/p' /etc/containerd/slipway-proxy.env /etc/rancher/k3s/slipway.env`}
	AskCNI            = Question{`ls -d /opt/cni/bin/* /etc/cni/net.d/*.conf* /var/lib/cni/networks/*`}
	AskCNIConfig      = Question{`set -- /etc/cni/net.d/*.conf*; cat "$1"`}
	AskKubeletSetting = Question{`grep -hsE '^(cgroupDriver|clusterDomain|resolvConf|failSwapOn|failCgroupV1|kubeReserved):' \
		/var/lib/kubelet/config.yaml /etc/kubernetes/kubelet-config.yaml /etc/kubernetes/kubelet.conf.d/*.conf \
		/var/lib/rancher/k3s/agent/etc/kubelet.conf.d/*.conf`}
	// AskSwapFlag is not empty when the user's own flags let the kubelet run with swap.
	AskSwapFlag = Question{`grep -hoE '^KUBELET_EXTRA_ARGS=.*--fail-swap-on=false' /etc/default/kubelet /etc/sysconfig/kubelet | wc -l | grep -vx 0`}
	// AskResolvers gives "FILE:nameserver ADDRESS" from the files that may know name servers.
	AskResolvers = Question{`grep -sH '^nameserver' /etc/resolv.conf /run/systemd/resolve/resolv.conf /run/NetworkManager/no-stub-resolv.conf ` +
		`/run/dnsmasq/resolv.conf /etc/kubernetes/resolv.conf`}
	// AskUnmanaged starts with "active" when NetworkManager runs.
	AskUnmanaged = Question{`if [ -e /run/NetworkManager ] && systemctl is-active NetworkManager; ` +
		`then grep -hs '^unmanaged-devices' /etc/NetworkManager/NetworkManager.conf /etc/NetworkManager/conf.d/*.conf; fi`}
	// AskFirewall gives the name of the firewall that is on, then parts that each start with "==": Slipway's ledger, and the firewall's own lists.
	// The last part is "== end" only if all were read.
	AskFirewall = Question{`ledger() { echo == ledger; [ ! -e ` + FirewallLedger + ` ] || cat ` + FirewallLedger + `; }
		if [ -e /etc/ufw ] && grep -qs '^ENABLED=yes' /etc/ufw/ufw.conf && command -v ufw >/dev/null; then echo ufw
		ledger && echo == added && ufw show added && echo == end
		elif [ -e /run/firewalld ] && systemctl is-active --quiet firewalld; then echo firewalld; ` +
		`ledger && echo == default && firewall-cmd --get-default-zone &&
		echo == running && firewall-cmd --list-all-zones && echo == permanent && firewall-cmd --permanent --list-all-zones && echo == end; fi`}
	AskCertificates = Question{`set -- /etc/kubernetes/*.conf /etc/kubernetes/pki/*.crt /etc/kubernetes/pki/etcd/*.crt ` +
		`/var/lib/kubelet/pki/kubelet-client-current.pem
		k3s=/var/lib/rancher/k3s; [ ! -e $k3s ] || set -- "$@" /etc/rancher/k3s/k3s.yaml $k3s/server/tls/*.crt $k3s/server/tls/etcd/*.crt $k3s/agent/*.crt
		if grep -qs '^serverTLSBootstrap: true' /etc/kubernetes/kubelet.conf.d/*.conf; then set -- "$@" /var/lib/kubelet/pki/kubelet-server-current.pem; fi; ` +
		publicParts}
	// AskServiceAddresses gives kube-proxy's rules for load-balancer addresses.
	AskServiceAddresses = Question{`iptables-save -t nat | grep -E '(loadbalancer|external) IP'; ` +
		`nft list map ip kube-proxy service-ips | grep -E ': goto external-'; ip -oneline -4 address show kube-ipvs0`}
	// AskSnapshots gives the time of each scheduled snapshot, and of the schedule itself.
	AskSnapshots = Question{`set -- /etc/systemd/system/slipway-snapshot.timer; [ -e "$1" ] && stat -c %Y "$1" ` + SnapshotFolder + `/etcd-*.db`}
	AskPrograms  = Question{`cat /proc/[0-9]*/comm`}
	// AskHostSecret gives a digest of sshd's private keys, which only root there can know. It is empty on a host with none.
	AskHostSecret = Question{`set -- /etc/ssh/*_key; [ -r "$1" ] && cat "$@" | sha256sum`}
	// AskBGP gives the open connections of BGP.
	AskBGP = Question{`ss --no-header --numeric --ipv4 --tcp state established '( sport = :179 or dport = :179 )'`}
	// AskServices describes every service that systemd has loaded.
	AskServices = Question{`systemctl show --all --property=Id,ActiveState,MainPID,ExecStart,FragmentPath,DropInPaths,EnvironmentFiles '*.service'`}
)

// Each prints those of its arguments that are installed.
const (
	installedDebs = `dpkg-query --show --showformat='${db:Status-Status} ${Package}\n' "$@" 2>/dev/null | sed -n 's/^installed //p'`
	installedRPMs = `for p; do if rpm --query --quiet --whatprovides "$p"; then echo "$p"; fi; done`
)

// FirewallLedger has, a line each, the command that takes back each rule that Slipway gave ufw or firewalld.
const FirewallLedger = "/etc/slipway/firewall"

// SnapshotFolder holds a control-plane host's scheduled snapshots of etcd.
const SnapshotFolder = "/var/lib/slipway/snapshots"

// publicParts prints each file's name, then its certificates and a kubeconfig's server. Keys never leave the host.
const publicParts = `sed -sn -e '1F' -e '/^-----BEGIN CERTIFICATE-----/,/^-----END CERTIFICATE-----/p' ` +
	`-e '/^ *\(client-certificate\(-data\)\?\|server\): /p' "$@" || true`

// Answers are empty for a question that the machine could not answer.
type Answers map[Question]string

// Look asks many questions in one round trip.
func (r Reader) Look(ctx context.Context, questions ...Question) (Answers, error) {
	_, answers, err := r.Survey(ctx, nil, questions)
	return answers, err
}

// Survey is Read and Look in one round trip. Windows answers no Question.
func (r Reader) Survey(ctx context.Context, paths []string, questions []Question) (Texts, Answers, error) {
	items := itemsOf(readItem, paths...)
	for _, question := range questions {
		items = append(items, itemsOf(askItem, question.script)...)
	}
	var parts []string
	var err error
	if r.Windows {
		parts, err = r.askForEach(ctx, "Read-Files", paths)
	} else {
		parts, err = r.find(ctx, items)
	}
	texts, answers := Texts{}, Answers{}
	for i, part := range parts {
		if i >= len(paths) {
			answers[questions[i-len(paths)]] = part
		} else if text, exists := strings.CutPrefix(part, "+"); exists {
			texts[paths[i]] = text
		}
	}
	return texts, answers, err
}

// PublicParts is AskCertificates for other files.
func (r Reader) PublicParts(ctx context.Context, paths ...string) (string, error) {
	return r.ask(ctx, Script("read certificates", publicParts, paths...))
}

// List gives the paths of the files in some folders. One that does not exist has none.
func (r Reader) List(ctx context.Context, folders ...string) ([]string, error) {
	output, err := r.ask(ctx, Script("list files", `for d; do for f in "$d"/*; do if [ -f "$f" ]; then printf '%s\0' "$f"; fi; done; done`, folders...))
	return strings.FieldsFunc(output, func(r rune) bool { return r == 0 }), err
}
