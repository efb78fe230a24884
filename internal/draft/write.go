package draft

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/spec"
)

const poolSize = 10

// write takes the free addresses from the highest down.
func write(cluster *model.Cluster, free []netip.Addr) (string, error) {
	pods, services, ok := freeRanges(cluster)
	if !ok {
		return "", errors.New("the hosts' routes leave no private range for pods and Services; write the file by hand")
	}
	var text strings.Builder
	fmt.Fprintf(&text, "# Written by 'slipway init'. Read it, then run 'slipway check'.\napiVersion: %s\nkind: %s\nname: %s\n",
		spec.APIVersion, spec.Kind, scalar(cluster.Name))
	text.WriteString(hostsOf(cluster))
	const dhcp = "# Nothing answered ARP for %s. Only you know the DHCP range: make sure that it is outside.\n"
	if len(cluster.ControlPlanes()) > 1 {
		if len(free) == 0 {
			return "", fmt.Errorf("the subnet of %s has no free address for the API; write the file by hand, with your own balancer", cluster.Nodes[0].Name)
		}
		fmt.Fprintf(&text, "\n# The API's address, which moves between the control-plane hosts.\n"+dhcp+"controlPlane:\n  endpoint: %s\n", "it", free[0])
		free = free[1:]
	}
	if pool := longestRun(free); pool.IsValid() {
		fmt.Fprintf(&text, "\n# Addresses for LoadBalancer Services and the ingress.\n"+
			dhcp+"loadBalancer:\n  pools:\n    - {name: default, addresses: [%s]}\n", "this range", pool)
	}
	fmt.Fprintf(&text, "\n# These overlap no route or name server of the hosts. They cannot change later.\nnetwork:\n  podCIDR: %s\n  serviceCIDR: %s\n",
		pods, services)
	if slices.ContainsFunc(cluster.Nodes, func(n model.Node) bool { return !n.Facts.CgroupV2 }) {
		text.WriteString("\n# Some hosts have cgroup v1, which Kubernetes 1.35 and later run on only with this waiver. Boot them with v2 if you can.\n" +
			"waive: [cgroup-v1]\n")
	}
	return text.String(), nil
}

func hostsOf(cluster *model.Cluster) string {
	var text strings.Builder
	user := cluster.Hosts[0].SSH.User
	if slices.ContainsFunc(cluster.Hosts, func(h spec.Host) bool { return h.SSH.User != user }) {
		user = ""
	}
	if user != "" {
		fmt.Fprintf(&text, "ssh: {user: %s}\n", scalar(user))
	}
	text.WriteString("\n# One, three or five hosts run the control plane. With no workers, they run workloads too.\nhosts:\n")
	for _, entry := range cluster.Hosts {
		var ssh []string
		if entry.SSH.Address != "" {
			ssh = append(ssh, "address: "+scalar(entry.SSH.Address))
		}
		if entry.SSH.Port != 0 {
			ssh = append(ssh, fmt.Sprint("port: ", entry.SSH.Port))
		}
		if entry.SSH.User != user {
			ssh = append(ssh, "user: "+scalar(entry.SSH.User))
		}
		fmt.Fprintf(&text, "  - {name: %s, address: %s, role: %s", scalar(entry.Name), entry.Address, entry.Role)
		if len(ssh) > 0 {
			fmt.Fprintf(&text, ", ssh: {%s}", strings.Join(ssh, ", "))
		}
		text.WriteString("}\n")
	}
	return text.String()
}

var plainWord = regexp.MustCompile(`^[a-zA-Z][\w.-]*$`)

func scalar(text string) string {
	if plainWord.MatchString(text) && !strings.EqualFold(text, "null") {
		return text
	}
	return strconv.Quote(text)
}

// longestRun is the first run of poolSize addresses, or else the longest. It is not valid when there is none.
func longestRun(descending []netip.Addr) (best spec.Range) {
	var run spec.Range
	for _, address := range descending {
		if run.First != address.Next() {
			run.Last = address
		}
		if run.First = address; !best.IsValid() || run.Size() > best.Size() {
			best = run
		}
		if best.Size() == poolSize {
			break
		}
	}
	return best
}
