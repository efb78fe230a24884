package linux

import (
	"net/netip"
	"strings"
	"testing"
)

var wipe = Wipe{PodCIDR: netip.MustParsePrefix("10.244.0.0/16"), ServiceCIDR: netip.MustParsePrefix("10.96.0.0/12")}

func TestAWipeLeavesOthersVirtualServers(t *testing.T) {
	got := wipe.ipvsRemovals(map[string]string{
		"addresses": "7: kube-ipvs0    inet 10.0.0.100/32 scope global kube-ipvs0\n",
		"ports":     "create KUBE-NODE-PORT-TCP bitmap:port range 0-65535\nadd KUBE-NODE-PORT-TCP 30080\n",
		"ipvs": `-A -t 10.96.0.1:443 -s rr
-a -t 10.96.0.1:443 -r 10.0.0.11:6443 -m -w 1
-A -t 10.0.0.100:80 -s rr
-A -t 10.0.0.11:30080 -s rr
-A -u 10.0.0.11:30080 -s rr
-A -u 10.0.0.11:30053 -s rr
-a -u 10.0.0.11:30053 -r 10.244.1.2:53 -m -w 1
-A -t 10.0.0.10:3306 -s wlc
-a -t 10.0.0.10:3306 -r 10.0.0.50:3306 -g -w 1
-A -f 256 -s rr
`})
	if got != "-D -t 10.96.0.1:443\n-D -t 10.0.0.100:80\n-D -t 10.0.0.11:30080\n-D -u 10.0.0.11:30053\n" {
		t.Errorf("got:\n%s", got)
	}
}

func TestAWipeLeavesOthersCNIChains(t *testing.T) {
	const jump = `CNI-HOSTPORT-DNAT -p tcp -m comment --comment "dnat name: \"cbr0\" id: \"1\"" -m multiport --dports 80 -j CNI-DN-aaaaaaaaaaaaaaaaaaaaa`
	const pods = "*nat\n:CNI-HOSTPORT-DNAT - [0:0]\n-A PREROUTING -j CNI-HOSTPORT-DNAT\n-A " + jump +
		"\n-A CNI-DN-aaaaaaaaaaaaaaaaaaaaa -j DNAT --to-destination 10.244.0.5:80\n"
	const podmans = `-A CNI-HOSTPORT-DNAT -j CNI-DN-bbbbbbbbbbbbbbbbbbbbb
-A CNI-DN-bbbbbbbbbbbbbbbbbbbbb -j DNAT --to-destination 10.88.0.2:80
-A POSTROUTING -s 10.88.0.2/32 -j CNI-cccccccccccccccccccccccc
*filter
-A FORWARD -j CNI-FORWARD
-A CNI-FORWARD -s 10.88.0.2/32 -j ACCEPT
`
	if got := wipe.cniRemovals(pods + podmans); got != "*nat\n-D "+jump+"\n-F CNI-DN-aaaaaaaaaaaaaaaaaaaaa\n-X CNI-DN-aaaaaaaaaaaaaaaaaaaaa\nCOMMIT\n" {
		t.Errorf("beside Podman:\n%s", got)
	}
	if got := wipe.cniRemovals(pods); !strings.HasPrefix(got, "*nat\n-D PREROUTING -j CNI-HOSTPORT-DNAT\n-F") ||
		!strings.Contains(got, "-X CNI-HOSTPORT-DNAT\n") {
		t.Errorf("alone:\n%s", got)
	}
}

func TestAWipeLeavesOthersHostPortsInNftables(t *testing.T) {
	const pods = "table ip cni_hostport { # handle 3\n\tchain hostports { # handle 1\n\t\ttcp dport 80 dnat to 10.244.0.5:80 comment \"a\" # handle 7\n"
	const podmans = "\t\ttcp dport 81 dnat to 10.88.0.2:80 comment \"b\" # handle 8\n"
	if got := wipe.hostPortRemovals(pods + podmans); got != "delete rule ip cni_hostport hostports handle 7\n" {
		t.Errorf("beside Podman: %s", got)
	}
	if got := wipe.hostPortRemovals(pods) + wipe.hostPortRemovals(""); got != "delete table ip cni_hostport\n" {
		t.Errorf("alone: %s", got)
	}
}
