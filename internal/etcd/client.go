package etcd

import (
	"fmt"
	"slices"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/node/linux"
	"github.com/slipway-k8s/slipway/internal/spec"
)

const wrapper = "#!/bin/sh\n" + node.Header + `# etcdctl refuses a flag whose variable is set too.
[ -n "${ETCDCTL_CACERT:-}" ] || set -- %s "$@"
exec ` + Tools + `/etcdctl "$@"
`

// Client gives a control-plane host an etcdctl that reaches its own member, for snapshots and for people.
func Client(picker *artifact.Picker, n model.Node, access Access) node.Files {
	options := []string{"--cacert=" + access.CA, "--cert=" + access.Certificate, "--key=" + access.Key}
	if access.Endpoint != "" {
		options = slices.Insert(options, 0, "--endpoints="+access.Endpoint)
	}
	folder := linux.Bin
	if n.Adopted {
		folder = host.OwnPrograms
	}
	return append(node.Programs(picker, spec.ComponentEtcd, n.Facts.Platform(), Tools, "etcdctl"),
		node.File{Path: folder + "/etcdctl", Mode: 0o755, Text: fmt.Sprintf(wrapper, host.Quote(options...))})
}

// Restorer is the program that Snapshot.Restore needs on its host.
func Restorer(picker *artifact.Picker, n model.Node) node.Files {
	return node.Programs(picker, spec.ComponentEtcd, n.Facts.Platform(), Tools, "etcdutl")
}
