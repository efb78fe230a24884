package linux

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// family is how one family of Linuxes has its packages.
type family struct {
	// install and remove are scripts that take names. remove takes away only those, and keeps what they brought from being swept up later.
	install, remove string
	// names are its own for what the file calls nfs and iscsi.
	names map[string]string
}

// rpm saves a changed file of kubelet flags under another name, and Slipway's unit reads Debian's.
const removeRPMs = `if [ -s /etc/sysconfig/kubelet ] && [ ! -e /etc/default/kubelet ]; then cp /etc/sysconfig/kubelet /etc/default/kubelet; fi; ` +
	`rpm --erase "$@"`

const broughtAlong = "kubernetes-cni cri-tools conntrack conntrack-tools iptables iptables-nft ethtool socat"

var families = map[facts.Family]family{
	facts.Debian: {
		// needrestart would restart containerd behind Slipway's back.
		install: `export DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1; apt-get -q update; ` +
			`apt-get -qy --no-install-recommends --no-remove -o Dpkg::Options::=--force-confold install "$@"`,
		remove: `for p in ` + broughtAlong + `; do apt-mark manual $p >/dev/null 2>&1 || true; done; dpkg --remove --force-hold "$@"`,
		names:  map[string]string{"nfs": "nfs-common", "iscsi": "open-iscsi"},
	},
	facts.RedHat: {
		install: `dnf -y --setopt=install_weak_deps=False install "$@"`,
		remove:  `for p in ` + broughtAlong + `; do dnf -Cy mark install $p >/dev/null 2>&1 || true; done; ` + removeRPMs,
		names:   map[string]string{"nfs": "nfs-utils", "iscsi": "iscsi-initiator-utils"},
	},
	facts.SUSE: {
		install: `zypper --non-interactive install --no-recommends "$@"`,
		remove:  removeRPMs,
		names:   map[string]string{"nfs": "nfs-client", "iscsi": "open-iscsi"},
	},
}

// packageLock is what apt, dpkg, zypper and rpm say while another has the lock. dnf waits by itself.
var packageLock = regexp.MustCompile(`Could not get lock|lock (was|is) locked by another process|locked by another process|System management is locked|` +
	`can't create transaction lock`)

// runPackages waits for a lock, which a host that has just booted often holds for its own updates.
func runPackages(ctx context.Context, machine *host.Host, command host.Command) error {
	return await.Until(ctx, 20*time.Minute, func(context.Context) error {
		_, err := machine.Run(ctx, command)
		if err != nil && !packageLock.MatchString(err.Error()) {
			return await.Final(err)
		}
		return err
	})
}

// Packages is the Task of having some of the host's own packages. They stay when they leave the file.
type Packages struct {
	Family facts.Family
	Names  []string
}

func (p Packages) missing(ctx context.Context, machine host.Reader) ([]string, error) {
	var wanted []string
	for _, name := range p.Names {
		if own, known := families[p.Family].names[name]; known {
			name = own
		}
		wanted = append(wanted, name)
	}
	installed, err := machine.Packages(ctx, p.Family == facts.Debian, wanted...)
	return slices.DeleteFunc(wanted, func(name string) bool { return slices.Contains(installed, name) }), err
}

// Pending implements node.Task.
func (p Packages) Pending(ctx context.Context, machine host.Reader) (changes []plan.Change, err error) {
	missing, err := p.missing(ctx, machine)
	for _, name := range missing {
		changes = append(changes, plan.Change{Action: plan.Create, Subject: "package " + name})
	}
	return changes, err
}

// Apply implements node.Task.
func (p Packages) Apply(ctx context.Context, machine *host.Host) error {
	missing, err := p.missing(ctx, machine.Reader)
	if err != nil || len(missing) == 0 {
		return err
	}
	if err := runPackages(ctx, machine, host.Script("install "+strings.Join(missing, " "), families[p.Family].install, missing...)); err != nil {
		return fmt.Errorf("%w\nPackages come from the host's own repositories: check the names, and that it reaches them", err)
	}
	return nil
}

// Displace removes the packages whose programs Slipway brings.
// Left there, sudo's PATH or the kubelet's unit would find theirs first, and an update would overwrite Slipway's.
func Displace(found facts.Host, withRuntime bool) node.Task {
	names := slices.DeleteFunc(slices.Clone(found.KubernetesPackages), func(name string) bool {
		return !withRuntime && (name == "kubernetes-cni" || name == "cri-tools")
	})
	if len(names) == 0 {
		return node.Job{}
	}
	return node.Job{
		Changes: []plan.Change{{Action: plan.Delete, Subject: "the packages " + strings.Join(names, ", ") + ", whose programs Slipway brings"}},
		Do: func(ctx context.Context, machine *host.Host) error {
			return runPackages(ctx, machine, host.Script("remove "+strings.Join(names, " "), families[found.Release.Family()].remove, names...))
		},
	}
}
