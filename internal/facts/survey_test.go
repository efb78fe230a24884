package facts

import (
	"fmt"
	"net/netip"
	"os"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/host"
)

// The lab's hosts are all alike. This one has what they cannot: real swap, a stub resolver, a firewall and a Docker.
func TestSurveyOfAUsedServer(t *testing.T) {
	found, err := hostOf(host.Texts{
		osRelease:   "PRETTY_NAME=\"Ubuntu 24.04 LTS\"\nVERSION_ID=\"24.04\"\nID=ubuntu\nID_LIKE=debian\n",
		systemdMark: "", memoryInfo: "MemTotal:        2048 kB\n",
		swaps: "Filename\tType\n/swap.img\tfile\n", SwitchPath(Switches[0]): "1\n", productUUID: "1234\n",
		runtimeConfig: "disabled_plugins = [\"cri\"]\n[plugins.\"io.containerd.grpc.v1.cri\".containerd.runtimes.runc.options]\n# SystemdCgroup = false\n" +
			"SystemdCgroup = true\n",
	}, host.Answers{
		host.AskCores: "2\n", host.AskDisks: "/var/lib 4096 100 50 0 0\n", host.AskKernel: "overlay present\nvxlan loadable\n",
		host.AskLinks: `[{"ifname":"ens3","mtu":9000,"address":"aa","addr_info":[{"local":"10.0.0.5","prefixlen":24,"scope":"global","dynamic":true},` +
			`{"local":"fd00::5","prefixlen":64,"scope":"global"}]},
			{"ifname":"cni0","linkinfo":{"info_kind":"bridge","info_data":{"id":"x"}},"addr_info":[{"local":"10.244.1.1","prefixlen":24,"scope":"global"}]},
			{"ifname":"flannel.1","linkinfo":{"info_kind":"vxlan","info_data":{"id":1,"port":8472}},"addr_info":[{"local":"10.244.1.0",` +
			`"prefixlen":32,"scope":"global"}]}]`,
		host.AskRoutes: `[{"dst":"default","gateway":"10.0.0.1","dev":"ens3"},{"dst":"10.9.9.9","dev":"tun0"}]`,
		host.AskListeners: "udp UNCONN 0 0 0.0.0.0:8472 0.0.0.0:*\ntcp LISTEN 0 4096 127.0.0.1:2379 0.0.0.0:* users:((\"etcd\",pid=7,fd=8))\n" +
			"tcp LISTEN 0 4096 *:6443 *:*\n",
		host.AskSysctlsAtBoot: "# /etc/sysctl.d/50-k8s.conf\nnet.ipv4.ip_forward = 1\n# /etc/sysctl.d/99-hard.conf\n-net/ipv4/conf/all/forwarding=0\n" +
			"#net.ipv4.ip_forward=1\n",
		host.AskResolvers: "/etc/resolv.conf:nameserver 127.0.0.53\n/run/systemd/resolve/resolv.conf:nameserver 10.0.0.2\n",
		host.AskFirewall:  "ufw\n== ledger\n== added\nufw allow 22/tcp\n== end\n", host.AskRuntimeProxy: "https_proxy=h\nNO_PROXY=a, b\n",
		host.AskCNIConfig: `{"plugins":[{"type":"ptp","ipam":{"type":"host-local"}},{"type":"portmap"}]}`,
	})
	if err != nil {
		t.Fatal(err)
	}
	own := netip.MustParseAddr("10.0.0.5")
	overlay, tunnel := found.Overlay(netip.MustParsePrefix("10.244.0.0/16"))
	for got, want := range map[string]string{
		fmt.Sprintln(found.Release, found.ProductUUID, found.MemoryBytes, found.Disks[0].FreeBytes): "{ubuntu 24.04 debian} 1234 2097152 204800",
		fmt.Sprintln(found.Swap, found.Off, found.OffAtBoot, found.Features): "[/swap.img] [net.bridge.bridge-nf-call-iptables] [net.ipv4.ip_forward] " +
			"map[overlay:present vxlan:loadable]",
		fmt.Sprintln(found.CRIDisabled, found.SystemdCgroup, found.Proxied, found.NoProxy, found.CNIPlugins): "true true true [a b] [host-local ptp portmap]",
		fmt.Sprintln(found.Addresses[0], found.LinkOf(own).MTU, overlay, tunnel.Port, found.Routes[1].To): "{ens3 10.0.0.5/24 true} " +
			"9000 10.244.1.0 8472 10.9.9.9/32",
		fmt.Sprintln(found.Serves(netip.AddrPortFrom(own, 2379)), found.Serves(netip.AddrPortFrom(own, 6443))): "false true",
		fmt.Sprintln(found.Listeners[1].Process, found.ResolvConf(), found.Firewall.Name, found.DefaultRoute().Gateway): "etcd (process 7) " +
			"/run/systemd/resolve/resolv.conf ufw 10.0.0.1",
	} {
		if strings.TrimSpace(got) != want {
			t.Errorf("got  %swant %s", got, want)
		}
	}
}

func TestFamiliesFromRealReleaseFiles(t *testing.T) {
	for name, want := range map[string]Family{
		"debian_13": Debian, "ubuntu_2204": Debian, "ubuntu_2404": Debian, "redhat_9": RedHat, "redhat_10": RedHat, "rocky_9": RedHat,
		"alma_9": RedHat, "alma_10": RedHat,
		"opensuseleap_15": SUSE, "opensuseleap_16": SUSE, "opensusetumbleweed": SUSE, "arch": "",
	} {
		text, err := os.ReadFile("testdata/os-release/" + name)
		found, surveyErr := hostOf(host.Texts{osRelease: string(text)}, nil)
		if err != nil || surveyErr != nil || found.Release.Family() != want || found.System == "" || strings.Contains(fmt.Sprint(found.Release), `"`) {
			t.Errorf("%s gave %q, %+v: %v, %v", name, found.System, found.Release, err, surveyErr)
		}
	}
}

func TestWhatTheUserHasSetOfContainerd(t *testing.T) {
	const dockers = "# /lib/systemd/system/containerd.service\nExecStart=/usr/bin/containerd\n"
	const own = "# " + RuntimeDropIn + "\n# Written by Slipway.\nExecStart=\nExecStart=/usr/local/bin/containerd --stale\nLimitNOFILE=1048576\n"
	for answer, want := range map[string]RuntimeUnit{
		"": {}, dockers + own: {Foreign: true},
		"# /etc/systemd/system/containerd.service\n# Written by Slipway.\nExecStart=/usr/local/bin/containerd\n":       {},
		dockers + "# /etc/a.conf\nExecStart=\nExecStart=/usr/bin/containerd --root \"/a b\"\nLimitNOFILE=4096\n" + own: {true, `--root "/a b"`, true},
	} {
		found := runtimeOf(host.Texts{runtimeConfig: "root = \"/srv/containerd\"\n"}, host.Answers{host.AskRuntimeUnit: answer}, nil)
		if found.RuntimeUnit != want || found.RuntimeFolders != (RuntimeFolders{Root: "/srv/containerd"}) {
			t.Errorf("got %+v and %+v from:\n%s", found.RuntimeUnit, found.RuntimeFolders, answer)
		}
	}
}

func TestOnlyOthersFilesSetSysctlsAtBoot(t *testing.T) {
	got := setAtBoot("# " + LimitsFile + "\n# Written by Slipway.\nfs.a = 1\n\n# /etc/sysctl.d/50-own.conf\n-fs/b=2\n#fs.c=3\n")
	if fmt.Sprint(got) != "[fs.b]" {
		t.Errorf("got %v", got)
	}
}
