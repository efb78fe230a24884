// Package kube is the one API client: a Reader that can only look, and a Client that can also change the cluster.
package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/version"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	controllerlog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// ManagedBy is the label, with the value Slipway, of what Slipway finds again later.
const ManagedBy, Slipway = "app.kubernetes.io/managed-by", "slipway"

// Task is work on the cluster. Pending gets a nil Reader while there is no cluster.
type Task interface {
	Pending(context.Context, *Reader) ([]plan.Change, error)
	Apply(context.Context, *Client) error
}

// Reader looks at a cluster.
type Reader struct {
	client.Reader
	dryRun client.Client
	core   *coreclient.CoreV1Client
}

// Client can change a cluster.
type Client struct {
	*Reader
	client.Writer
	config *rest.Config
}

// Dialer opens a connection to an API server.
type Dialer func(context.Context) (net.Conn, error)

// LogTo keeps the libraries' messages off the terminal.
func LogTo(log *slog.Logger) {
	klog.SetSlogLogger(log)
	controllerlog.SetLogger(logr.FromSlogHandler(log.Handler()))
}

// New makes a client whose connections all come from dial. It sends nothing yet.
func New(kubeconfig clientcmdapi.Config, dial Dialer) (*Client, error) {
	config, err := clientcmd.NewDefaultClientConfig(kubeconfig, nil).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("use the admin kubeconfig: %w", err)
	}
	config.UserAgent, config.QPS, config.Timeout = Slipway, -1, 30*time.Second
	config.Proxy = func(*http.Request) (*url.URL, error) { return nil, nil }
	return dialling(config, dial)
}

// Via is the same client over other connections.
func (c *Client) Via(dial Dialer) (*Client, error) { return dialling(rest.CopyConfig(c.config), dial) }

func dialling(config *rest.Config, dial Dialer) (*Client, error) {
	config.Dial = func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx) }
	connections, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	full, err := client.New(config, client.Options{HTTPClient: connections})
	if err != nil {
		return nil, err
	}
	core, err := coreclient.NewForConfigAndClient(config, connections)
	return &Client{&Reader{full, client.NewDryRunClient(full), core}, full, config}, err
}

// Ready returns nil when the API server says that it is ready and etcd answers.
func (r *Reader) Ready(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	if err := r.core.RESTClient().Get().AbsPath("/readyz").Do(ctx).Error(); err != nil {
		return fmt.Errorf("the API server is not ready: %s", failedChecks(err))
	}
	_, err := r.core.Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	return err
}

var failedCheck = regexp.MustCompile(`\[-\](\S+) failed`)

// failedChecks picks what failed out of the forty lines of /readyz.
func failedChecks(err error) string {
	var names []string
	for _, match := range failedCheck.FindAllStringSubmatch(err.Error(), 4) {
		names = append(names, match[1]+" failed")
	}
	return cmp.Or(strings.Join(names, ", "), err.Error())
}

// Version is the API server's release.
func (r *Reader) Version(ctx context.Context) (spec.Version, error) {
	text, err := r.core.RESTClient().Get().AbsPath("/version").DoRaw(ctx)
	var info version.Info
	if err == nil {
		err = json.Unmarshal(text, &info)
	}
	if err != nil {
		return spec.Version{}, fmt.Errorf("ask the API server for its version: %w", err)
	}
	return spec.ParseVersion(info.GitVersion)
}

// CA is the cluster's certificate authority, in PEM.
func (c *Client) CA() []byte { return c.config.CAData }
