package verify

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/catalog"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// WindowsImage is Kubernetes' own test program, which has an image for each build of Windows.
var WindowsImage = artifact.Only(spec.ComponentAgnhost)

const windowsImageKey = "windowsProbeImage"

func fallbackWindowsImage() string {
	known, _ := catalog.Resolve(spec.ComponentAgnhost, map[spec.Component]spec.Version{spec.ComponentKubernetes: catalog.Get().Default},
		artifact.WindowsPlatform(0)) // a test holds the catalogue to it
	return known.Images[0].Reference
}

// windowsPod answers every request with the mark.
func (p *probes) windowsPod(node *corev1.Node) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: p.inside("on-" + node.Name), Spec: corev1.PodSpec{
		NodeName: node.Name, OS: &corev1.PodOS{Name: corev1.Windows}, Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
		AutomountServiceAccountToken: new(false), TerminationGracePeriodSeconds: new(int64(0)), SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot: new(true), WindowsOptions: &corev1.WindowsSecurityContextOptions{RunAsUserName: new("ContainerUser")},
		},
		Containers: []corev1.Container{{Name: probeName, Image: p.windowsImage, Args: []string{"porter"},
			Env: []corev1.EnvVar{{Name: "SERVE_PORT_8080", Value: p.mark}}}},
	}}
}

// windows starts a pod on each Windows node, and tries its paths to and from Linux.
func (p *probes) windows(ctx context.Context) Check {
	const name = "windows"
	var objects []runtime.Object
	var nodes []string
	for _, node := range p.windowsNodes {
		objects, nodes = append(objects, p.windowsPod(node)), append(nodes, node.Name)
	}
	items, err := kube.FromTyped(objects...)
	if err == nil {
		err = kube.Objects{Items: items}.Apply(ctx, p.API)
	}
	if err == nil {
		// A node that lacks the image has much to fetch and unpack.
		err = p.API.AwaitWorkloads(ctx, 10*time.Minute, items)
	}
	for i := 0; err == nil && i < len(objects); i++ {
		if tried := p.check(ctx, name, func(ctx context.Context) (string, error) {
			return "", p.tryWindows(ctx, objects[i].(*corev1.Pod), i)
		}); tried.Result != Passed {
			return tried
		}
	}
	return outcome(name, "a pod on "+strings.Join(nodes, ", ")+" reaches a Linux pod, a Service and DNS, and Linux pods reach it", err)
}

func (p *probes) tryWindows(ctx context.Context, pod *corev1.Pod, turn int) error {
	service, err := p.liveService(ctx)
	if err == nil {
		err = p.API.Get(ctx, client.ObjectKeyFromObject(pod), pod)
	}
	if err != nil {
		return err
	}
	node, address := pod.Spec.NodeName, pod.Status.PodIP
	if parsed, _ := netip.ParseAddr(address); p.File != nil && !p.File.Network.PodCIDR.Contains(parsed) {
		return fmt.Errorf("a pod on %s got the address %s, which is outside the pod range %s; 'slipway doctor' says why", node, address, p.File.Network.PodCIDR)
	}
	peer := p.pods[turn%len(p.pods)]
	for _, path := range [][2]string{
		{peer.Status.PodIP + ":8080", "reach a pod on " + peer.Spec.NodeName + "; check that no firewall drops " + p.traffic()},
		{service.Spec.ClusterIP + ":80", `reach a Service; read kube-proxy's log in C:\var\log\slipway there`},
		// Windows searches only the pod's own namespace.
		{probeName + ":80", "resolve a Service's name; read the logs of the CoreDNS pods in kube-system"},
	} {
		if _, err := p.API.Exec(ctx, pod, "/agnhost", "connect", "--timeout="+await.Scaled(ctx, requestLimit).String(), path[0]); err != nil {
			return fmt.Errorf("a pod on %s cannot %s: %w", node, path[1], err)
		}
	}
	faults, err := p.podsWithout(ctx, p.mark, fetchScript, address+":8080", "cannot reach a pod on "+node)
	if err != nil {
		return err
	}
	return asError(faults, "Check that no firewall between those nodes drops "+p.traffic()+".")
}

// partWindows keeps the Linux probes off the Windows nodes.
func (p *probes) partWindows() {
	p.windowsNodes = slices.DeleteFunc(slices.Clone(p.nodes), func(node *corev1.Node) bool { return node == nil || !kube.IsWindows(node) })
	p.nodes = slices.DeleteFunc(p.nodes, func(node *corev1.Node) bool { return slices.Contains(p.windowsNodes, node) })
}
