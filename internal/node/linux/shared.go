package linux

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/host"
)

// dropShared takes the cluster's entries out of the tables that it shares with Podman, nerdctl, Docker Swarm and keepalived.
func (w Wipe) dropShared(ctx context.Context, machine *host.Host) error {
	var listing strings.Builder
	list := teardown("list the CNI's rules and the IPVS table", "list_shared", w.Helpers)
	list.Stdout = &listing
	if _, err := machine.Run(ctx, list); err != nil {
		return err
	}
	parts := facts.Parts(listing.String())
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		var input string
		var args []string
		switch {
		case name == "ipvs":
			input, args = w.ipvsRemovals(parts), []string{"ipvsadm", "--restore"}
		case name == "nft":
			input, args = w.hostPortRemovals(parts[name]), []string{"nft", "--file", "-"}
		case strings.Contains(name, "tables-"):
			input, args = w.cniRemovals(parts[name]), []string{name + "-restore", "--noflush"}
		}
		if input == "" {
			continue
		}
		command := teardown("remove the cluster's entries with "+args[0], "with_helpers", append([]string{w.Helpers}, args...)...)
		command.Stdin = strings.NewReader(input)
		if _, err := machine.Run(ctx, command); err != nil {
			return err
		}
	}
	return nil
}

var ipv4 = regexp.MustCompile(`\b\d+\.\d+\.\d+\.\d+\b`)

func mentions(text string, prefix netip.Prefix) bool {
	return slices.ContainsFunc(ipv4.FindAllString(text, -1), func(found string) bool {
		address, err := netip.ParseAddr(found)
		return err == nil && prefix.Contains(address)
	})
}

// ipvsRemovals deletes the virtual servers that are kube-proxy's: those on a Service's address or a NodePort, and those that lead to pods.
func (w Wipe) ipvsRemovals(parts map[string]string) (input string) {
	addresses := ipv4.FindAllString(parts["addresses"], -1)
	var servers []string
	for line := range strings.Lines(parts["ipvs"]) {
		// Such as "-A -t 10.96.0.1:443 -s rr" and "-a -t 10.96.0.1:443 -r 10.0.0.11:6443 -m -w 1".
		words := strings.Fields(line)
		if len(words) < 4 {
			continue
		}
		at, err := netip.ParseAddrPort(words[2])
		nodePort := fmt.Sprintf("add KUBE-NODE-PORT-%s %d\n", map[string]string{"-t": "TCP", "-u": "UDP"}[words[1]], at.Port())
		own := w.ServiceCIDR.Contains(at.Addr()) || slices.Contains(addresses, at.Addr().String()) ||
			strings.Contains(parts["ports"]+"\n", nodePort) || mentions(line, w.PodCIDR)
		if server := words[1] + " " + words[2]; err == nil && own && !slices.Contains(servers, server) {
			servers, input = append(servers, server), input+"-D "+server+"\n"
		}
	}
	return input
}

var (
	// containerChain is the name of a chain that a CNI plugin made for one container.
	containerChain = regexp.MustCompile(`\bCNI-(DN-|SN-)?[0-9a-f]{20,}\b`)
	// podNetworkName is how the plugins' comments name the networks of flannel and Calico.
	podNetworkName = regexp.MustCompile(`name: \\"(cbr0|k8s-pod-network)\\"`)
	hostPortChain  = regexp.MustCompile(`\bCNI-HOSTPORT-[A-Z]+\b`)
	ruleHandle     = regexp.MustCompile(`# handle (\d+)$`)
)

// cniRemovals is input for iptables-restore that removes the CNI plugins' rules for pods. The chains that all host ports share go with their last user.
func (w Wipe) cniRemovals(saved string) (input string) {
	for _, table := range strings.Split("\n"+saved, "\n*")[1:] {
		lines := strings.Split(strings.TrimSpace(table), "\n")
		var own []string
		for _, line := range lines {
			if mentions(line, w.PodCIDR) || podNetworkName.MatchString(line) {
				own = append(own, containerChain.FindAllString(line, -1)...)
			}
		}
		othersPort := func(line string) bool {
			forwards := strings.HasPrefix(line, "-A CNI-HOSTPORT-DNAT ") || strings.HasPrefix(line, "-A CNI-DN-")
			return forwards && !slices.Contains(own, containerChain.FindString(line))
		}
		if !slices.ContainsFunc(lines, othersPort) {
			own = append(own, hostPortChain.FindAllString(table, -1)...)
		}
		own = slices.Compact(slices.Sorted(slices.Values(own)))
		var removals string
		for _, line := range lines {
			rule, isRule := strings.CutPrefix(line, "-A ")
			words := strings.Fields(rule)
			if isRule && !slices.Contains(own, words[0]) &&
				(slices.Contains(own, words[len(words)-1]) || words[0] == "CNI-FORWARD" && mentions(line, w.PodCIDR)) {
				removals += "-D " + rule + "\n"
			}
		}
		for _, do := range []string{"-F ", "-X "} {
			for _, chain := range own {
				removals += do + chain + "\n"
			}
		}
		if removals != "" {
			input += "*" + lines[0] + "\n" + removals + "COMMIT\n"
		}
	}
	return input
}

// hostPortRemovals is cniRemovals for the table that the plugin portmap has where there is no iptables.
func (w Wipe) hostPortRemovals(table string) (input string) {
	var chain string
	others := false
	for line := range strings.SplitSeq(table, "\n") {
		handle := ruleHandle.FindStringSubmatch(line)
		switch words := strings.Fields(line); {
		case handle == nil:
		case words[0] == "chain":
			chain = words[1]
		case mentions(line, w.PodCIDR):
			input += fmt.Sprintf("delete rule ip cni_hostport %s handle %s\n", chain, handle[1])
		case slices.Contains(words, "dnat"):
			others = true
		}
	}
	if chain != "" && !others {
		return "delete table ip cni_hostport\n"
	}
	return input
}
