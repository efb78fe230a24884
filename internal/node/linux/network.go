package linux

import (
	"fmt"
	"strings"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/node"
)

// NetworkManager tells it to leave the pod network's links alone. A restart could take the host off the network.
func NetworkManager() node.Service {
	return node.Service{Unit: "NetworkManager.service", Reload: true,
		Files: node.Files{node.Config("/etc/NetworkManager/conf.d/slipway.conf", "[keyfile]\n"+model.UnmanagedDevices()+"\n")}}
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
