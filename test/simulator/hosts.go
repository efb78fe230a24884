package simulator

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/spec"
)

const runtimeKey, kubeletKey, vipKey = "runtime", "kubelet", "VIP"

// The model's containerd has a new release with each of Kubernetes.
func (s step) runtimeDiffers() []plan.Change { return s.serviceDiffers(runtimeKey) }

func (s step) kubeletDiffers() []plan.Change { return s.serviceDiffers(kubeletKey) }

func (s step) serviceDiffers(key string) []plan.Change {
	switch has := s.m.installed[key]; {
	case has == s.digest():
		return nil
	case has == "":
		return []plan.Change{{Action: plan.Create}}
	default:
		return []plan.Change{{Action: plan.Update, Upgrade: !strings.HasPrefix(has, s.want.Version.String())}}
	}
}

// restartNode is what a new kubelet or runtime does to a host that runs. Either may start the static pods anew.
func (s step) restartNode(stopsPods bool) {
	if !s.m.running {
		return
	}
	if stopsPods {
		s.stopPods(s.m)
	}
	s.restartKubelet(s.m)
	s.restartControlPlane()
}

func (s step) restartControlPlane() {
	if s.m.isControlPlane() {
		s.stopControlPlane(s.m, func() { s.m.controlPlaneAt = time.Now().Add(s.delay("control plane", s.m.Name)) })
	}
}

func (s step) installRuntime() error {
	s.restartNode(slices.ContainsFunc(s.runtimeDiffers(), func(c plan.Change) bool { return c.Upgrade }))
	s.m.installed[runtimeKey] = s.digest()
	return nil
}

func (s step) installKubelet() error {
	m, upgrades := s.m, s.m.kubeletVersion != s.want.Version
	s.restartNode(upgrades)
	if m.running && m.state == distro.Member {
		if upgrades {
			s.checkKubeletVersion(m, m.data)
		}
		if m.isControlPlane() && s.distribution == spec.K3s {
			s.beginUpgrade(m.apiVersion)
			m.apiVersion, m.settings = s.want.Version, s.wantedRecord().Settings
		}
		if n, registered := s.clusters[m.data].nodes[m.Name]; registered {
			n.version = s.want.Version
			s.clusters[m.data].nodes[m.Name] = n
		}
	}
	m.installed[kubeletKey], m.kubeletVersion = s.digest(), s.want.Version
	return nil
}

func (s step) reboot() error {
	s.restartNode(true)
	return nil
}

func (s step) renew() error {
	s.restartControlPlane()
	s.m.expired = false
	return nil
}

// renewKubelet is quick, so workers take no turns for it.
func (s step) renewKubelet() error {
	s.m.kubeletAt = time.Now().Add(time.Second)
	return nil
}

// vipDiffers is for both the pod's files, and the end of a hand-over.
func (s step) vipDiffers() []plan.Change {
	_, resumes := s.op.HostTask().(node.Job)
	return changeIf(resumes || !s.m.vipPod || s.m.installed[vipKey] != s.vipSettings(), plan.Update)
}

func (s step) vipSettings() string { return fmt.Sprint(s.want.Software(s.op.Host).Seat.Peers) }

func (s step) holdVIP() error {
	if _, resumes := s.op.HostTask().(node.Job); !resumes {
		s.checkFindable(s.m)
		s.writeVIP()
	} else if s.m.vipHidden && !s.m.vipPod {
		s.m.vipPod, s.m.vipHidden, s.m.vipAt = true, false, time.Now().Add(s.delay("VIP", s.m.Name)/5)
	}
	return nil
}

func (s step) writeVIP() {
	s.m.installed[vipKey], s.m.vipPeers = s.vipSettings(), s.want.Software(s.op.Host).Seat.Peers
	s.m.vipPod, s.m.vipHidden, s.m.vipAt = true, false, time.Now().Add(s.delay("VIP", s.m.Name)/5)
}

func (s step) handOverVIP() error {
	if s.m.vipPod {
		s.m.vipPod, s.m.vipHidden = false, true
		s.checkHandOver(s.m)
	}
	return nil
}

func (s step) halt() error {
	m := s.m
	if !m.running && m.state != distro.Member {
		return nil
	}
	s.stopPods(m)
	stop := func() { m.running, m.downSince = false, time.Now() }
	if m.isControlPlane() {
		s.stopControlPlane(m, stop)
	} else {
		stop()
	}
	if m.state == distro.Member {
		m.state, m.record.RanInit = distro.Unfinished, false
	}
	return nil
}

func (s step) deleteData() error {
	m := s.m
	if s.erase(m.Name); m.running {
		s.violate("%s was wiped while it ran", m.Name)
	}
	if s.apiServer != nil && m.data != 0 && m.data == s.apiServer.data && !s.endsCluster {
		if member, listed := s.clusters[m.data].members.At(m.Address); listed && member.ID == m.memberID {
			s.violate("%s was wiped while it was a member of etcd", m.Name)
		}
	}
	m.data, m.ca, m.apiVersion, m.vipPod = 0, "", spec.Version{}, false
	return nil
}

func (s step) deleteRecord() error {
	s.wipe(s.m)
	return nil
}
