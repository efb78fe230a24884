package operation

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/model/modeltest"
)

func TestMarksRemoveOnlyTheirOwn(t *testing.T) {
	_, cluster := modeltest.New(t, "")
	worker := cluster.Nodes[3]
	byHand := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"mine": "1"}},
		Spec: corev1.NodeSpec{Taints: []corev1.Taint{{Key: "mine", Effect: "NoExecute"}}}}
	first := marked(worker, byHand)
	if got := markChange(byHand, first).Diff; got != "+label disk=ssd\n+taint gpu:NoSchedule\n" {
		t.Errorf("the first run changes:\n%s", got)
	}
	if got := markChange(first, marked(worker, first)); got.Action != "" {
		t.Errorf("a second run changes %+v", got)
	}
	worker.Labels, worker.Taints = nil, nil
	if got := markChange(byHand, marked(worker, first)); got.Diff != "" {
		t.Errorf("with the file's marks gone, the Node differs from the user's own by %+v", got)
	}
}

func TestTheFileDecidesWhetherAControlPlaneHostRunsWorkloads(t *testing.T) {
	_, cluster := modeltest.New(t, "")
	const taint, label = "taint " + model.ControlPlaneRole + ":NoSchedule\n", "label " + corev1.LabelNodeExcludeBalancers + "=\n"
	byKubeadm := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{corev1.LabelNodeExcludeBalancers: ""}},
		Spec: corev1.NodeSpec{Taints: []corev1.Taint{{Key: model.ControlPlaneRole, Effect: "NoSchedule"}}}}
	for _, adopted := range []bool{false, true} {
		n := cluster.Nodes[0]
		n.Adopted, n.Workloads, n.RunsWorkloads = adopted, new(true), true
		opened := marked(n, byKubeadm)
		n.Workloads, n.RunsWorkloads = new(false), false
		if got := markChange(byKubeadm, opened).Diff + markChange(opened, marked(n, opened)).Diff; got != "-"+label+"-"+taint+"+"+taint {
			t.Errorf("true, then false, changes a host (adopted: %t) by:\n%s", adopted, got)
		}
	}
}
