package simulator

import (
	"errors"
	"slices"

	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/operation"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/state"
)

func (s step) lacksObjects() []plan.Change {
	return changeIf(s.apiServer == nil || s.apiServer.data == 0 || !s.clusters[s.apiServer.data].objects[s.op.Title], plan.Create)
}

func (s step) createObjects() error {
	c, err := s.api()
	if err == nil {
		c.objects[s.op.Title] = true
	}
	return err
}

// needNodes is for work whose pods would sit out retries until the nodes that run workloads are ready.
func (s step) needNodes() error {
	workers := s.want.Selected.Where(func(h *state.Host) bool { return s.want.Node(h).RunsWorkloads && s.at(h.Address).up })
	if err := s.nodesReady(workers); err != nil && !errors.Is(err, errNoAPI) {
		s.violate("%q came while %v", nameOf(s.op), err)
	}
	return nil
}

func (s step) toMark() operation.LabelsAndTaints {
	task, _ := s.op.Task.(operation.APITask)
	nodes, _ := task.Task.(operation.LabelsAndTaints)
	return nodes
}

func (s step) lacksMarks() []plan.Change {
	if s.apiServer == nil || s.apiServer.data == 0 {
		return changeIf(true, plan.Update)
	}
	nodes := s.clusters[s.apiServer.data].nodes
	return changeIf(slices.ContainsFunc(s.toMark(), func(n model.Node) bool { return !nodes[n.Name].marked }), plan.Update)
}

func (s step) mark() error {
	for _, n := range s.toMark() {
		if err := s.editNode(n.Name, func(n *apiNode) { n.marked = true }); err != nil {
			return err
		}
	}
	return nil
}

func (s step) editNode(name string, change func(*apiNode)) error {
	c, err := s.api()
	if err != nil {
		return err
	}
	n, registered := c.nodes[name]
	if !registered {
		return errors.New("there is no Node " + name)
	}
	change(&n)
	c.nodes[name] = n
	return nil
}

func (s step) drain() error {
	if s.applies && !slices.ContainsFunc(s.file.Hosts, func(h spec.Host) bool { return h.Name == s.op.Host.Name }) && s.op.Host.IsWorker() {
		_ = s.needNodes()
	}
	return s.editNode(s.op.Host.Name, func(n *apiNode) { n.cordoned = true })
}

func (s step) uncordon() error {
	if !s.m.kubeletWorks() && s.m.up {
		s.violate("%s was uncordoned before it was back", s.m.Name)
	}
	return s.editNode(s.m.Name, func(n *apiNode) { n.cordoned = false })
}

func (s step) deleteNode() error {
	c, err := s.api()
	if err != nil {
		return err
	}
	name := s.op.Host.Name
	if m := s.at(c.nodes[name].Address); s.op.Title == "Leave the cluster" || m != nil && m.state == distro.Member {
		s.erase(name)
	}
	if n := c.nodes[name]; name == strangerName && s.nodeIsReady(s.apiServer.data, n) {
		s.violate("the Node of a stranger was deleted")
	}
	delete(c.nodes, name)
	return nil
}
