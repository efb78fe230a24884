package verify

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/kube"
)

const requestLimit, scriptLimit = 3 * time.Second, 20 * time.Second

// runScript gives what a script printed in a probe pod. The script has in $limit the seconds that one request may take.
func (p *probes) runScript(ctx context.Context, pod *corev1.Pod, script string, args ...string) (string, error) {
	script = fmt.Sprintf("limit=%.0f; %s", await.Scaled(ctx, requestLimit).Seconds(), script)
	limited, cancel := await.Within(ctx, scriptLimit)
	defer cancel()
	output, err := p.API.Exec(limited, pod, append([]string{"sh", "-c", script, "sh"}, args...)...)
	if err == nil {
		return output, nil
	}
	node := pod.Spec.NodeName
	if ctx.Err() != nil || limited.Err() == nil {
		return "", fmt.Errorf("the API cannot run a command in a pod on %s: %w", node, err)
	}
	// A slow node and dropped packets both end here. The kubelet's answer tells them apart.
	asking, cancel := await.Within(ctx, scriptLimit/4)
	defer cancel()
	_, err = p.API.KubeletPods(asking, node)
	return "", lateScript(node, await.Scaled(ctx, scriptLimit), err)
}

// lateScript names the kubelet's port only when asking the kubelet got no answer.
func lateScript(node string, limit time.Duration, asked error) error {
	late := fmt.Sprintf("a command in a pod on %s did not end within %s", node, limit)
	switch {
	case asked == nil:
		return fmt.Errorf("%s, though its kubelet answers the API server; --wait gives a slow host more time", late)
	case kube.IsCutOff(asked):
		return fmt.Errorf("%s, and the API server gets no answer from its kubelet either; 'slipway doctor' tries TCP port 10250 there", late)
	}
	return fmt.Errorf("%s, and asking its kubelet fails too: %w", late, asked)
}
