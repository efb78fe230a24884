package linux

import (
	"context"
	"fmt"
	"strings"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// Firewall adds to ufw or firewalld what the cluster needs. It removes no rule.
type Firewall struct {
	Cluster *model.Cluster
	Node    model.Node
}

func (f Firewall) commands(ctx context.Context, machine host.Reader) (commands [][]string, err error) {
	answers, err := machine.Look(ctx, host.AskFirewall)
	n := f.Node
	n.Facts.Firewall = facts.FirewallOf(answers[host.AskFirewall])
	gaps := f.Cluster.FirewallGaps(n)
	if n.Facts.Firewall.Name == "ufw" {
		for _, rule := range gaps {
			commands = append(commands, strings.Fields(rule))
		}
		return commands, err
	}
	sources, ports := []string{"--zone=trusted"}, []string(nil)
	for _, rule := range gaps {
		if strings.HasSuffix(rule, "/tcp") {
			ports = append(ports, "--add-port="+rule)
		} else {
			sources = append(sources, "--add-source="+rule)
		}
	}
	// Each goes into the running firewall and then the stored one, as a reload would drop others' running rules.
	for _, change := range [][]string{sources, ports} {
		if len(change) > 0 && change[len(change)-1] != "--zone=trusted" {
			commands = append(commands, append([]string{"firewall-cmd"}, change...), append([]string{"firewall-cmd", "--permanent"}, change...))
		}
	}
	return commands, err
}

// Pending implements node.Task.
func (f Firewall) Pending(ctx context.Context, machine host.Reader) (changes []plan.Change, err error) {
	commands, err := f.commands(ctx, machine)
	for _, command := range commands {
		changes = append(changes, plan.Change{Action: plan.Run, Subject: strings.Join(command, " ")})
	}
	return changes, err
}

// Apply implements node.Task.
func (f Firewall) Apply(ctx context.Context, machine *host.Host) error {
	commands, err := f.commands(ctx, machine.Reader)
	for _, command := range commands {
		note := host.Script("note how to undo it", `mkdir -p /etc/slipway; echo "$1" >>`+firewallLedger, undoing.Replace(strings.Join(command, " ")))
		if err := machine.RunAll(ctx, note, host.Program(command...)); err != nil {
			return err
		}
	}
	return err
}

// firewallLedger has the command that takes back each rule, for a reset.
const firewallLedger = "/etc/slipway/firewall"

var undoing = strings.NewReplacer(" allow ", " delete allow ", "--add-", "--remove-")

// NetworkManager tells it to leave the pod network's links alone. A restart could take the host off the network.
func NetworkManager() node.Service {
	return node.Service{Unit: "NetworkManager.service", Reload: true, Files: node.Files{node.Config("/etc/NetworkManager/conf.d/slipway.conf", "[keyfile]\n"+model.UnmanagedDevices()+"\n")}}
}

// Resolver is the file of name servers for pods, on a host whose own files all name a loopback one.
func Resolver(n model.Node) node.Files {
	if n.Facts.ResolvConf() != facts.OwnResolvConf {
		return nil
	}
	var text strings.Builder
	for _, server := range n.Facts.Upstream() {
		fmt.Fprintln(&text, "nameserver", server)
	}
	return node.Files{node.Config(facts.OwnResolvConf, text.String())}
}
