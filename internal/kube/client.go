// Package kube is the one API client: a Reader that can only look, and a Client that can also change the cluster.
package kube

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/apimachinery/pkg/watch"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	controllerlog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/redact"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// ManagedBy is the label, with the value Slipway, of what Slipway finds again later.
const (
	ManagedBy = "app.kubernetes.io/managed-by"
	Slipway   = "slipway"
)

// Task is work on the cluster. Pending gets a nil Reader while there is no cluster.
type Task interface {
	Pending(context.Context, *Reader) ([]plan.Change, error)
	Apply(context.Context, *Client) error
}

// Job is a Task whose need is known without a look at the cluster.
type Job struct {
	Changes []plan.Change
	Do      func(context.Context, *Client) error
}

// Pending implements Task.
func (j Job) Pending(context.Context, *Reader) ([]plan.Change, error) { return j.Changes, nil }

// Apply implements Task.
func (j Job) Apply(ctx context.Context, api *Client) error { return j.Do(ctx, api) }

// Reader looks at a cluster.
type Reader struct {
	client.Reader
	// Secrets are masked in what pods and webhooks say. It may be nil.
	Secrets *redact.Set

	dryRun client.Client
	core   *coreclient.CoreV1Client
	watch  func(context.Context, client.ObjectList, ...client.ListOption) (watch.Interface, error)
}

// Client can change a cluster.
type Client struct {
	*Reader
	client.Writer
	subresources client.SubResourceClientConstructor
	config       *rest.Config
	// evicting keeps two drains from each taking one of a workload's last two pods.
	evicting sync.Mutex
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

// FromFile is a client for the current context of a user's own kubeconfig. It sends nothing yet.
func FromFile(path string) (*Client, error) {
	config, err := clientcmd.BuildConfigFromFlags("", path)
	if err == nil {
		err = rest.LoadTLSFiles(config)
	}
	if err != nil {
		return nil, fmt.Errorf("use the kubeconfig %s: %w", path, err)
	}
	config.UserAgent, config.QPS, config.Timeout, config.WarningHandler = Slipway, -1, 30*time.Second, rest.NoWarnings{}
	return clientOf(config)
}

// Server is the URL at which the client finds the API.
func (c *Client) Server() string { return c.config.Host }

// Config is for a library that makes clients of its own.
func (c *Client) Config() *rest.Config { return rest.CopyConfig(c.config) }

// Certificate is the client's own, in PEM. It is empty for one that logs in another way.
func (c *Client) Certificate() []byte { return c.config.CertData }

// Via is the same client at another host:port, whose name the server's certificate must then have.
func (c *Client) Via(endpoint string, dial func(ctx context.Context, address string) (net.Conn, error)) (*Client, error) {
	config := rest.CopyConfig(c.config)
	config.Host = "https://" + endpoint
	other, err := dialling(config, func(ctx context.Context) (net.Conn, error) { return dial(ctx, endpoint) })
	if err == nil {
		other.Secrets = c.Secrets
	}
	return other, err
}

func dialling(config *rest.Config, dial Dialer) (*Client, error) {
	config.Dial = func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx) }
	return clientOf(config)
}

func clientOf(config *rest.Config) (*Client, error) {
	connections, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	full, err := client.NewWithWatch(config, client.Options{HTTPClient: connections})
	if err != nil {
		return nil, err
	}
	core, err := coreclient.NewForConfigAndClient(config, connections)
	reader := &Reader{Reader: full, dryRun: client.NewDryRunClient(full), core: core, watch: full.Watch}
	return &Client{Reader: reader, Writer: full, subresources: full, config: config}, err
}

// Ready returns nil when the API server says that it is ready and etcd answers.
func (r *Reader) Ready(ctx context.Context) error {
	ctx, cancel := await.Within(ctx, 5*time.Second)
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
	release, _, err := r.Identity(ctx)
	return release, err
}

// Identity is the API server's release and its certificate, which is nil without TLS.
func (r *Reader) Identity(ctx context.Context) (release spec.Version, served *x509.Certificate, err error) {
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) {
		if secure, ok := info.Conn.(*tls.Conn); ok {
			served = secure.ConnectionState().PeerCertificates[0]
		}
	}})
	text, err := bodyOf(ctx, r.core.RESTClient().Get().AbsPath("/version").Timeout(await.Scaled(ctx, 10*time.Second)))
	var info version.Info
	if err == nil {
		err = json.Unmarshal(text, &info)
	}
	if err == nil {
		release, err = spec.ParseVersion(info.GitVersion)
	}
	if err != nil {
		err = fmt.Errorf("ask the API server for its version: %w", err)
	}
	return release, served, err
}

// bodyOf is the answer to a request. DoRaw would do, but its error lacks the API server's reason.
func bodyOf(ctx context.Context, request *rest.Request) ([]byte, error) {
	result := request.Do(ctx)
	if err := result.Error(); err != nil {
		return nil, err
	}
	return result.Raw()
}

// CA is the cluster's certificate authority, in PEM.
func (c *Client) CA() []byte { return c.config.CAData }

// MayProbe reports whether the client has the rights to start pods in a namespace of their own, and to run commands in them.
func (c *Client) MayProbe(ctx context.Context, namespace string) (bool, error) {
	for _, right := range []authorizationv1.ResourceAttributes{
		{Verb: "create", Resource: "namespaces"}, {Verb: "delete", Resource: "namespaces"},
		{Verb: "create", Group: "apps", Resource: "daemonsets", Namespace: namespace},
		{Verb: "create", Resource: "pods", Subresource: "exec", Namespace: namespace},
	} {
		review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &right}}
		if err := Retry(ctx, func(ctx context.Context) error { return c.Create(ctx, review) }); err != nil || !review.Status.Allowed {
			return false, err
		}
	}
	return true, nil
}
