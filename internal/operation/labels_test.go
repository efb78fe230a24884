package operation

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
