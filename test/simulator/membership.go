package simulator

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/etcd"
	"github.com/slipway-k8s/slipway/internal/operation"
	"github.com/slipway-k8s/slipway/internal/slicesx"
	"github.com/slipway-k8s/slipway/internal/spec"
)

func (s step) wantedRecord() distro.Record { return s.want.Installer.Record(s.want.Node(s.op.Host)) }

// beginMembership takes an unfinished host back to blank, as the real task does.
func (s step) beginMembership() error {
	m := s.m
	if m.state == distro.Member {
		s.violate("%s, a member, was made to join again", m.Name)
	}
	for _, key := range []string{"Set up the kernel", "Load images", "Install tools", kubeletKey} {
		if !strings.HasPrefix(m.installed[key], s.want.Version.String()) {
			s.violate("%s began to join before %q", m.Name, key)
		}
	}
	s.disturb(m, m.data, func() { m.running = false })
	m.data, m.ca, m.apiVersion, m.vipPod, m.vipHidden, m.expired = 0, "", spec.Version{}, false, false, false
	m.state, m.record = distro.Unfinished, s.wantedRecord()
	m.record.RanInit = s.op.Title == "Create the control plane"
	return nil
}

// start runs the host as a node of a cluster.
func (s step) start(data int) {
	m, c := s.m, s.clusters[data]
	m.data, m.ca, m.running = data, c.ca, true
	if m.isControlPlane() {
		m.apiVersion, m.settings = s.want.Version, m.record.Settings
	}
	n := c.nodes[m.Name]
	if n.Address != m.Address {
		n = apiNode{Host: m.Host}
	}
	n.version = m.kubeletVersion
	c.nodes[m.Name] = n
}

func (s step) startEtcd(c *cluster) {
	s.m.memberID = s.newID()
	c.members = etcd.Members{{ID: s.m.memberID, Name: s.m.Name, Address: s.m.Address}}
	s.clusters = append(s.clusters, c)
	s.start(len(s.clusters) - 1)
	s.writeVIP()
}

func (s step) createCluster() error {
	for _, m := range s.machines {
		if m.data != 0 && m.isControlPlane() && s.clusters[m.data].finished {
			s.violate("a new cluster was made, though %s holds one", m.Name)
		}
	}
	s.startEtcd(&cluster{
		ca: fmt.Sprint("CA ", s.newID()), nodes: map[string]apiNode{}, objects: map[string]bool{},
		storedVersion: s.want.Version, settings: s.m.record.Settings,
	})
	return nil
}

func (s step) restoreCluster() error {
	for _, m := range s.machines {
		if m.up && s.ownEtcdRuns(m) {
			s.violate("the backup was restored while the old etcd ran on %s", m.Name)
		}
	}
	s.startEtcd(s.saved.cluster.clone())
	// The kubelet of a node that Slipway does not look after finds the endpoint again by itself.
	for _, m := range slicesx.Filter(s.machines, func(m *machine) bool { return m.state == distro.Foreign }) {
		m.data = s.m.data
	}
	return nil
}

// addLearner fails where etcd and kubeadm would.
func (s step) addLearner() error {
	c, err := s.api()
	if err != nil {
		return err
	}
	voters, running := s.tally(s.apiServer.data)
	_, listed := c.members.At(s.m.Address)
	if listed || voters < len(c.members) || running < voters {
		return errors.New("etcd takes no new member now")
	}
	for _, server := range s.machines {
		differs := s.distribution == spec.K3s && s.apiWorks(server) && s.inFile(server) && server.settings != s.m.record.Settings
		if differs || s.distribution == spec.Kubeadm && c.settings != s.m.record.Settings {
			s.violate("%s joined a control plane that has other settings", s.m.Name)
			break
		}
	}
	s.m.memberID = s.newID()
	c.members = append(c.members, etcd.Member{ID: s.m.memberID, Name: s.m.Name, Address: s.m.Address, Learner: true})
	s.start(s.apiServer.data)
	return nil
}

func (s step) promote() error {
	c, err := s.api()
	if err != nil {
		return err
	}
	c.members[slices.IndexFunc(c.members, func(m etcd.Member) bool { return m.ID == s.m.memberID })].Learner = false
	return nil
}

func (s step) register() error {
	if _, err := s.api(); err != nil {
		return err
	}
	if s.m.kubeletVersion == s.want.Version {
		s.checkKubeletVersion(s.m, s.apiServer.data)
	}
	s.start(s.apiServer.data)
	return nil
}

func (s step) reregister() error {
	if _, err := s.api(); err != nil {
		return err
	}
	c := s.clusters[s.m.data]
	c.nodes[s.m.Name] = apiNode{Host: s.m.Host, version: s.m.kubeletVersion}
	s.restartNode(false)
	return nil
}

func (s step) finishMembership() error {
	s.m.state, s.clusters[s.m.data].finished = distro.Member, true
	return nil
}

func (s step) removeMember() error {
	c, err := s.api()
	if err != nil {
		return err
	}
	task, _ := s.op.Task.(operation.RemoveMember)
	health, _ := s.health(s.apiServer) // its API server works
	if listed, err := task.Check(health); err != nil || !listed {
		return err
	}
	m := s.at(task.Member.Address)
	if m != nil && m.state == distro.Member && m.memberID == task.Member.ID && m.up {
		s.erase(m.Name)
	}
	remove := func() { c.members = c.members.Without(task.Member.Address) }
	if m == nil {
		s.disturb(s.apiServer, s.apiServer.data, remove)
		return nil
	}
	if m.memberID == task.Member.ID && s.apiWorks(m) && slices.Contains(s.vipHolders(), m.Name) {
		s.violate("%s left etcd while it held the VIP", m.Name)
	}
	s.disturb(m, s.apiServer.data, remove)
	// k3s notes that it was removed.
	if s.distribution == spec.K3s && m.up && m.state == distro.Member && m.memberID == task.Member.ID {
		m.state, m.running, m.downSince = distro.Unfinished, false, time.Now()
	}
	return nil
}

func (s step) markChanging() error {
	if s.distribution == spec.Kubeadm {
		s.m.record.Changing = true
	}
	return nil
}

func (s step) storeSettings() error {
	c, err := s.api()
	if err == nil && s.distribution == spec.Kubeadm {
		s.beginUpgrade(c.storedVersion)
		c.storedVersion, c.settings = s.want.Version, s.wantedRecord().Settings
	}
	return err
}

// reconfigure takes the settings from the cluster, as kubeadm does.
func (s step) reconfigure() error {
	c := s.clusters[s.m.data]
	if !strings.HasPrefix(s.m.installed["Load images"], c.storedVersion.String()) || c.settings != s.wantedRecord().Settings {
		s.violate("the control plane of %s was updated before it had its images, or the cluster its settings", s.m.Name)
	}
	s.restartControlPlane()
	s.m.apiVersion, s.m.settings = c.storedVersion, c.settings
	return nil
}

func (s step) recordSettings() error {
	s.m.record = s.wantedRecord()
	return nil
}

func (s step) backUp() error {
	c, err := s.api()
	if err != nil {
		return err
	}
	version := s.apiServer.apiVersion
	for _, m := range s.machines {
		mixed := m.isControlPlane() && m.state == distro.Member && s.inFile(m) && m.apiVersion != version
		if mixed || s.distribution == spec.Kubeadm && c.storedVersion != version {
			s.violate("the backup before an upgrade was taken of a cluster between two versions")
			break
		}
	}
	s.backups = append(s.backups, version)
	return nil
}
