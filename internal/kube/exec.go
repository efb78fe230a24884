package kube

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
	clientspdy "k8s.io/client-go/transport/spdy"
	"k8s.io/streaming/pkg/httpstream/spdy"
)

// Exec runs a command in a pod's only container, and returns its standard output, also when it fails.
func (c *Client) Exec(ctx context.Context, pod *corev1.Pod, command ...string) (string, error) {
	secure, err := rest.TLSConfigFor(c.config)
	if err != nil {
		return "", err
	}
	settings := spdy.RoundTripperConfig{TLS: secure, Proxier: c.config.Proxy}
	// client-go's own executors ignore the configuration's Dial.
	if c.config.Dial != nil {
		settings = spdy.RoundTripperConfig{UpgradeTransport: &http.Transport{DialContext: c.config.Dial, TLSClientConfig: secure}}
	}
	transport, err := spdy.NewRoundTripperWithConfig(settings)
	if err != nil {
		return "", err
	}
	loggedIn, err := rest.HTTPWrappersForConfig(c.config, transport)
	if err != nil {
		return "", err
	}
	address := c.core.RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("exec").
		VersionedParams(&corev1.PodExecOptions{Command: command, Stdout: true, Stderr: true}, scheme.ParameterCodec).URL()
	executor, err := remotecommand.NewSPDYExecutorForTransports(loggedIn, clientspdy.NewUpgraderForStreaming(transport), http.MethodPost, address)
	if err != nil {
		return "", err
	}
	var stdout, stderr strings.Builder
	err = executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdout: &stdout, Stderr: &stderr})
	if ctx.Err() != nil {
		// The streams may still be writing.
		return "", ctx.Err()
	}
	if err != nil {
		return stdout.String(), fmt.Errorf("%w %s", err, strings.TrimSpace(stderr.String()))
	}
	return stdout.String(), nil
}
