package operation

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/state"
)

// LabelsAndTaints sets the file's labels and taints. It removes only those that an earlier run set.
type LabelsAndTaints []model.Node

const ownLabels, ownTaints = "slipway/labels", "slipway/taints"

func sshOf(entry spec.Host) string {
	entry.SSH.IdentityFile = ""
	text, _ := json.Marshal(entry.SSH) // it holds only text and a number
	return string(text)
}

func taintKey(taint corev1.Taint) string { return taint.Key + ":" + string(taint.Effect) }

// marked is a copy of a Node as it should be.
func marked(n model.Node, live *corev1.Node) *corev1.Node {
	wanted := live.DeepCopy()
	for key := range strings.SplitSeq(live.Annotations[ownLabels], ",") {
		delete(wanted.Labels, key)
	}
	// kubeadm sets this, and with no workers nobody would announce a load balancer's address.
	if n.ChoosesWorkloads() && n.RunsWorkloads {
		delete(wanted.Labels, corev1.LabelNodeExcludeBalancers)
	}
	// kubeadm sets this only once, so a Node that was deleted comes back without it.
	if _, has := live.Labels[model.ControlPlaneRole]; n.IsControlPlane() && n.Joined && !has {
		metav1.SetMetaDataLabel(&wanted.ObjectMeta, model.ControlPlaneRole, "")
	}
	for key, value := range n.Labels {
		metav1.SetMetaDataLabel(&wanted.ObjectMeta, key, value)
	}
	var keys []string
	for _, taint := range n.AllTaints() {
		keys = append(keys, taintKey(taint))
	}
	own := append(strings.Split(live.Annotations[ownTaints], ","), keys...)
	if ptr.Deref(n.Workloads, false) {
		own = append(own, model.ControlPlaneRole+":"+string(corev1.TaintEffectNoSchedule))
	}
	wanted.Spec.Taints = append(slices.DeleteFunc(wanted.Spec.Taints, func(t corev1.Taint) bool { return slices.Contains(own, taintKey(t)) }), n.AllTaints()...)
	for name, list := range map[string][]string{ownLabels: slices.Sorted(maps.Keys(n.Labels)), ownTaints: keys} {
		if delete(wanted.Annotations, name); len(list) > 0 {
			metav1.SetMetaDataAnnotation(&wanted.ObjectMeta, name, strings.Join(list, ","))
		}
	}
	metav1.SetMetaDataAnnotation(&wanted.ObjectMeta, state.SSHAnnotation, sshOf(n.Host))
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

// Pending implements kube.Task.
func (marks LabelsAndTaints) Pending(ctx context.Context, api *kube.Reader) (changes []plan.Change, err error) {
	nodes, err := api.ListNodes(ctx)
	for _, n := range marks {
		live := cmp.Or(nodes[n.Name], &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: n.Name}})
		if change := markChange(live, marked(n, live)); change.Action != "" {
			changes = append(changes, change)
		}
	}
	return changes, err
}

// Apply implements kube.Task.
func (marks LabelsAndTaints) Apply(ctx context.Context, api *kube.Client) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for _, n := range marks {
		group.Go(func() error { return mark(ctx, api, n) })
	}
	return group.Wait()
}

func mark(ctx context.Context, api *kube.Client, n model.Node) error {
	// kubeadm's join can end before the kubelet has registered.
	err := await.Until(ctx, 3*time.Minute, func(ctx context.Context) error {
		absent := errors.New("its kubelet has not registered it; read 'journalctl --unit kubelet' on that host")
		if err := kube.Edit(ctx, api, kube.NamedNode(n.Name), func(live *corev1.Node) { *live, absent = *marked(n, live), nil }); err != nil {
			return await.Final(err)
		}
		return absent
	})
	if err != nil {
		return fmt.Errorf("the Node %s: %w", n.Name, err)
	}
	return nil
}
