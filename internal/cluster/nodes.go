package cluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/plan"
)

func listNodes(ctx context.Context, api *kube.Reader) (nodes map[string]*corev1.Node, err error) {
	err = kube.Retry(ctx, func(ctx context.Context) error {
		nodes, err = api.Nodes(ctx)
		return err
	})
	return nodes, err
}

// deadNodes removes the Nodes of hosts that were seen to be no members. kubeadm refuses to join under a name in use.
type deadNodes []model.Node

func (d deadNodes) find(ctx context.Context, api *kube.Reader) (dead []*corev1.Node, err error) {
	nodes, err := listNodes(ctx, api)
	for _, n := range d {
		live := nodes[n.Name]
		if live == nil {
			continue
		}
		if ready, _ := kube.NodeReady(live); ready && kube.NodeAddress(live) != n.Address.String() {
			return nil, fmt.Errorf("the node %s is alive at %s, and the file has it at %s; correct the address, or give the new host a name of its own", n.Name, kube.NodeAddress(live), n.Address)
		}
		dead = append(dead, live)
	}
	return dead, err
}

func (d deadNodes) Pending(ctx context.Context, api *kube.Reader) (changes []plan.Change, err error) {
	dead, err := d.find(ctx, api)
	for _, live := range dead {
		changes = append(changes, plan.Change{Action: plan.Delete, Subject: "Node " + live.Name})
	}
	return changes, err
}

func (d deadNodes) Apply(ctx context.Context, api *kube.Client) error {
	dead, err := d.find(ctx, api.Reader)
	for _, live := range dead {
		if err := kube.Retry(ctx, func(ctx context.Context) error { return client.IgnoreNotFound(api.Delete(ctx, live)) }); err != nil {
			return err
		}
	}
	return err
}

// nodeMarks sets the file's labels and taints. It removes only those that an earlier run set.
type nodeMarks []model.Node

const ownLabels, ownTaints = "slipway/labels", "slipway/taints"

func taintKey(taint corev1.Taint) string { return taint.Key + ":" + string(taint.Effect) }

// marked is a copy of a Node as it should be.
func marked(n model.Node, live *corev1.Node) *corev1.Node {
	wanted := live.DeepCopy()
	for key := range strings.SplitSeq(live.Annotations[ownLabels], ",") {
		delete(wanted.Labels, key)
	}
	// kubeadm sets this, and with no workers nobody would announce a load balancer's address.
	if n.IsControlPlane() && n.RunsWorkloads {
		delete(wanted.Labels, corev1.LabelNodeExcludeBalancers)
	}
	for key, value := range n.Labels {
		metav1.SetMetaDataLabel(&wanted.ObjectMeta, key, value)
	}
	var keys []string
	for _, taint := range n.AllTaints() {
		keys = append(keys, taintKey(taint))
	}
	own := append(strings.Split(live.Annotations[ownTaints], ","), keys...)
	wanted.Spec.Taints = append(slices.DeleteFunc(wanted.Spec.Taints, func(t corev1.Taint) bool { return slices.Contains(own, taintKey(t)) }), n.AllTaints()...)
	for name, list := range map[string][]string{ownLabels: slices.Sorted(maps.Keys(n.Labels)), ownTaints: keys} {
		if delete(wanted.Annotations, name); len(list) > 0 {
			metav1.SetMetaDataAnnotation(&wanted.ObjectMeta, name, strings.Join(list, ","))
		}
	}
	return wanted
}

func marksOf(node *corev1.Node) (lines []string) {
	for key, value := range node.Labels {
		lines = append(lines, "label "+key+"="+value)
	}
	for _, taint := range node.Spec.Taints {
		lines = append(lines, "taint "+taint.ToString())
	}
	slices.Sort(lines)
	return lines
}

// markChange is the zero Change for a Node that is as it should be.
func markChange(live, wanted *corev1.Node) (change plan.Change) {
	before, after := marksOf(live), marksOf(wanted)
	for _, line := range before {
		if !slices.Contains(after, line) {
			change.Diff += "-" + line + "\n"
		}
	}
	for _, line := range after {
		if !slices.Contains(before, line) {
			change.Diff += "+" + line + "\n"
		}
	}
	if change.Diff != "" || !equality.Semantic.DeepEqual(live.Annotations, wanted.Annotations) {
		change.Action, change.Subject = plan.Update, "Node "+wanted.Name
	}
	return change
}

func (marks nodeMarks) Pending(ctx context.Context, api *kube.Reader) (changes []plan.Change, err error) {
	nodes, err := listNodes(ctx, api)
	for _, n := range marks {
		live := cmp.Or(nodes[n.Name], &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: n.Name}})
		if change := markChange(live, marked(n, live)); change.Action != "" {
			changes = append(changes, change)
		}
	}
	return changes, err
}

func (marks nodeMarks) Apply(ctx context.Context, api *kube.Client) error {
	for _, n := range marks {
		err := kube.Retry(ctx, func(ctx context.Context) error {
			live := new(corev1.Node)
			if err := api.Get(ctx, client.ObjectKey{Name: n.Name}, live); err != nil {
				return err
			}
			wanted := marked(n, live)
			if markChange(live, wanted).Action == "" {
				return nil
			}
			return api.Patch(ctx, wanted, client.MergeFromWithOptions(live, client.MergeFromWithOptimisticLock{}))
		})
		if err != nil {
			return fmt.Errorf("the Node %s: %w", n.Name, err)
		}
	}
	return nil
}
