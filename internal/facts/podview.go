package facts

import (
	"context"
	"encoding/json"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/kube"
)

// PodViewScript is for busybox, in an unprivileged pod on the host's network with the host's resolvers.
const PodViewScript = `ip -o link; ip -o -4 address; ip -4 route | sed 's/^/route /'; grep -H '^nameserver' /etc/resolv.conf; ` +
	`grep -Hs '' /proc/sys/net/ipv4/ip_forward /proc/sys/net/bridge/bridge-nf-call-iptables; sed 's/^/swap /' /proc/swaps; true`

var (
	linkLine    = regexp.MustCompile(`(?m)^\d+: ([^:@ ]+)\S*: <.* mtu (\d+) .*link/\S+ (\S*)`)
	addressLine = regexp.MustCompile(`(?m)^\d+: (\S+) +inet (\S+) .*scope global (dynamic)?`)
	routeLine   = regexp.MustCompile(`(?m)^route (\S+) (?:via (\S+) )?dev (\S+)`)
	swapLine    = regexp.MustCompile(`(?m)^swap (/\S+)`)
)

// SeeFromPod adds the output of PodViewScript.
func (h *Host) SeeFromPod(text string) {
	h.Sight = FromPod
	for _, match := range linkLine.FindAllStringSubmatch(text, -1) {
		mtu, _ := strconv.Atoi(match[2]) // the pattern admits only digits
		h.Links = append(h.Links, Link{Name: match[1], MTU: mtu, MAC: match[3]})
	}
	for _, match := range addressLine.FindAllStringSubmatch(text, -1) {
		if prefix, err := netip.ParsePrefix(match[2]); err == nil && match[1] != "kube-ipvs0" {
			h.Addresses = append(h.Addresses, Address{match[1], prefix, match[3] != ""})
		}
	}
	for _, match := range routeLine.FindAllStringSubmatch(text, -1) {
		gateway, _ := netip.ParseAddr(match[2]) // a route on the link has none
		h.addRoute(ipRoute{match[1], match[3], gateway})
	}
	for _, match := range swapLine.FindAllStringSubmatch(text, -1) {
		h.Swap = append(h.Swap, match[1])
	}
	// The pod's file is a copy of the kubelet's.
	h.Resolvers = resolversOf(strings.ReplaceAll(text, SystemResolvConf, h.KubeletResolver()))
	switches := host.Texts{}
	for _, name := range Switches {
		switches[SwitchPath(name)] = field(text, SwitchPath(name)+":")
	}
	h.Off = switchedOff(switches)
}

// KubeletResolver is the file whose name servers pods get now.
func (r Runtime) KubeletResolver() string {
	if r.KubeletResolvConf == "" {
		return SystemResolvConf
	}
	return r.KubeletResolvConf
}

// AskKubelet reads a kubelet's settings through the API server, which also tries the path between them.
func (r *Runtime) AskKubelet(ctx context.Context, api *kube.Reader, node string) error {
	ctx, cancel := await.Within(ctx, 5*time.Second)
	defer cancel()
	text, err := api.KubeletSettings(ctx, node)
	if err != nil {
		return err
	}
	var answer struct {
		Kubeletconfig struct {
			ResolvConf string
			FailSwapOn bool
		}
	}
	err = json.Unmarshal(text, &answer)
	r.KubeletResolvConf, r.KubeletAllowsSwap = answer.Kubeletconfig.ResolvConf, !answer.Kubeletconfig.FailSwapOn
	return err
}
