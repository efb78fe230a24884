package rules

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/patch"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// OnSettings judges what the file would put on hosts and in the cluster.
// Commands that change no setting do without, so that these faults stop no backup, restore or reset.
func OnSettings(file *spec.File, now time.Time) Findings {
	findings := slices.Concat(onProblems(file, patch.Check(file)), onSysctls(file, "system", file.System), onIngressCertificate(file, now))
	for i, host := range file.Hosts {
		findings = append(findings, onSysctls(file, HostSubject(i, "system"), host.System)...)
	}
	if version := file.Kubernetes.Version; !version.IsZero() {
		findings = append(findings, OnPatchesFor(file, version)...)
	}
	return findings
}

// OnPatchesFor finds the fields of the patches that a release of Kubernetes does not have yet.
func OnPatchesFor(file *spec.File, version spec.Version) Findings {
	return onProblems(file, patch.CheckRelease(file, version))
}

func onProblems(file *spec.File, problems []spec.Problem) (findings Findings) {
	for _, problem := range problems {
		findings = append(findings, place{problem.Subject, file.Path, problem.Line}.finding(Error, FormRule(problem.UnknownField),
			problem.Message, problem.Fix))
	}
	return findings
}

const (
	whyForwarding = "a node forwards its pods' packets"
	whyBridge     = "Services and network policies must see the traffic between the pods of a node"
	whyKubelet    = "the kubelet sets it to that whenever it starts"
	whyNamespaces = "each pod needs such a namespace"
	whyInotify    = "the kubelet and containerd watch files"
)

// fixedSysctls have one value on a node.
var fixedSysctls = map[string]struct{ value, why string }{
	"net.ipv4.ip_forward":                 {"1", whyForwarding},
	"net.ipv4.conf.all.forwarding":        {"1", whyForwarding},
	"net.ipv4.conf.default.forwarding":    {"1", whyForwarding},
	"net.bridge.bridge-nf-call-iptables":  {"1", whyBridge},
	"net.bridge.bridge-nf-call-ip6tables": {"1", whyBridge},
	"vm.overcommit_memory":                {"1", whyKubelet},
	"vm.panic_on_oom":                     {"0", whyKubelet},
	"kernel.panic":                        {"10", whyKubelet},
	"kernel.panic_on_oops":                {"1", whyKubelet},
	"kernel.keys.root_maxkeys":            {"1000000", whyKubelet},
	"kernel.keys.root_maxbytes":           {"25000000", whyKubelet},
}

// neededSysctls are limits that cannot be 0 on a node.
var neededSysctls = map[string]string{
	"user.max_net_namespaces": whyNamespaces, "user.max_mnt_namespaces": whyNamespaces, "user.max_pid_namespaces": whyNamespaces,
	"user.max_ipc_namespaces": whyNamespaces, "user.max_uts_namespaces": whyNamespaces,
	"fs.inotify.max_user_instances": whyInotify, "fs.inotify.max_user_watches": whyInotify,
}

func onSysctls(file *spec.File, subject string, system spec.System) (findings Findings) {
	for _, name := range slices.Sorted(maps.Keys(system.Sysctls)) {
		var message string
		if fixed, is := fixedSysctls[name]; is && system.Sysctls[name] != fixed.value {
			message = fmt.Sprintf("%s must be %s, because %s.", name, fixed.value, fixed.why)
		} else if why, is := neededSysctls[name]; is && system.Sysctls[name] == "0" {
			message = fmt.Sprintf("%s cannot be 0, because %s.", name, why)
		} else {
			continue
		}
		findings = append(findings, At(file, Error, "invalid-value", subject+".sysctls."+name, message, "Remove it."))
	}
	return findings
}
