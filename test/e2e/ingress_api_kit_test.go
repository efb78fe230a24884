//go:build e2e && linux

package e2e

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/addon/traefik"
	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// edge is the kit's API server and Traefik on loopback, with one backend that says what it was sent.
type edge struct {
	site
	api    *kube.Client
	picker *artifact.Picker
	// ports are those on which Traefik listens, by scheme.
	ports map[string]string
}

// Two clients, each with an address of its own.
const friend, stranger = "127.0.0.2", "127.0.0.3"

func newEdge(s site) edge {
	kit, err := artifact.OpenBundle(bundle)
	s.check(err)
	s.Cleanup(func() { kit.Close() })
	e := edge{site: s, picker: &artifact.Picker{Source: &kit.Source}, ports: map[string]string{}}
	apiServer := artifact.ImageName{Component: spec.ComponentKubernetes, Name: "kube-apiserver"}
	for _, image := range []artifact.ImageName{artifact.Only(spec.ComponentEtcd), artifact.Only(spec.ComponentTraefik), apiServer} {
		s.writeProgram(image.Name, s.programIn(&kit.Source, e.picker.Images(platform, image)[0], image.Name))
	}
	server := &envtest.Environment{BinaryAssetsDirectory: s.folder, ControlPlaneStartTimeout: 3 * time.Minute, UseExistingCluster: new(false)}
	server.ControlPlane.GetAPIServer().Configure().Set("advertise-address", "192.0.2.1").Set("endpoint-reconciler-type", "none")
	kube.LogTo(slog.New(slog.DiscardHandler))
	_, err = server.Start()
	s.Cleanup(func() { _ = server.Stop() }) // it then kills them
	s.check(err)
	s.write("admin", string(server.KubeConfig))
	e.api, err = kube.FromFile(filepath.Join(s.folder, "admin"))
	s.check(err)

	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		size, _ := io.Copy(io.Discard, r.Body) // the test compares it
		fmt.Fprintf(w, "backend got %d", size)
	}))
	s.Cleanup(backend.Close)
	// The API takes no loopback address in an EndpointSlice.
	port := int32(backend.Listener.Addr().(*net.TCPAddr).Port)
	s.check(e.api.Create(s.Context(), &corev1.Service{ObjectMeta: named("default", "app"), Spec: corev1.ServiceSpec{
		Type: corev1.ServiceTypeExternalName, ExternalName: "127.0.0.1",
		Ports: []corev1.ServicePort{{Name: "http", Port: port, TargetPort: intstr.FromInt32(port)}},
	}}))
	return e
}

func (e edge) in(s site) edge {
	e.site = s
	return e
}

// tasks are those of the add-on for the folder's cluster file.
func (e edge) tasks() (tasks []kube.Task) {
	file, err := spec.Load(filepath.Join(e.folder, "cluster.yaml"))
	e.check(err)
	part, err := traefik.Build(model.New(&file.Cluster, spec.Version{}, make([]facts.Host, len(file.Hosts))), e.picker)
	e.check(err)
	for _, stage := range part.Stages {
		if stage.Task == nil {
			stage.Task = kube.Objects{Items: stage.Items}
		}
		tasks = append(tasks, stage.Task)
	}
	return tasks
}

func (e edge) apply(tasks ...kube.Task) {
	e.Helper()
	for _, task := range tasks {
		e.check(task.Apply(e.Context(), e.api))
	}
}

func (e edge) pending() (text string) {
	for _, task := range e.tasks() {
		changes, err := task.Pending(e.Context(), e.api.Reader)
		e.check(err)
		for _, change := range changes {
			text += change.Subject + "\n" + change.Diff
		}
	}
	return text
}

// startTraefik runs it with the arguments and the rights of its pod, on free ports.
func (e edge) startTraefik() (stop func()) {
	var set appsv1.DaemonSet
	e.check(e.api.Get(e.Context(), client.ObjectKey{Namespace: "traefik", Name: "traefik"}, &set))
	var moves []string
	for scheme, port := range map[string]string{"http": "80", "https": "443", "ping": "8080"} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		e.check(err)
		e.ports[scheme] = listener.Addr().String()
		e.check(listener.Close())
		moves = append(moves, "address=:"+port+"\n", "address="+e.ports[scheme]+"\n")
	}
	args := strings.Fields(strings.NewReplacer(moves...).Replace(strings.Join(set.Spec.Template.Spec.Containers[0].Args, "\n") + "\n"))
	args = append(args, "--providers.kubernetesingress.allowexternalnameservices=true", "--providers.kubernetescrd.allowexternalnameservices=true")
	direct, err := client.New(e.api.Config(), client.Options{})
	e.check(err)
	token, err := tokenOf(e.Context(), direct, "traefik", "traefik")
	e.check(err)
	kubeconfig, err := kube.TokenKubeconfig("edge", strings.Trim(strings.TrimPrefix(e.api.Server(), "https:"), "/"), e.api.CA(), token)
	e.check(err)
	e.write("kubeconfig", kubeconfig)
	log, err := os.Create(filepath.Join(e.folder, "traefik.log"))
	e.check(err)
	defer log.Close()
	command := exec.Command(filepath.Join(e.folder, "traefik"), args...)
	command.Dir, command.Env, command.Stdout, command.Stderr = e.folder, []string{"KUBECONFIG=kubeconfig"}, log, log
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	e.check(command.Start())
	return func() { _, _ = command.Process.Kill(), command.Wait() } // it ends by the signal
}

// ingressTo has the host name.test. Annotations are key=value, and a key with no slash is ingress-nginx's.
func ingressTo(service, name, class string, annotations ...string) *networkingv1.Ingress {
	backend := networkingv1.IngressBackend{Service: &networkingv1.IngressServiceBackend{Name: service, Port: networkingv1.ServiceBackendPort{Name: "http"}}}
	rule := networkingv1.IngressRule{Host: name + ".test"}
	path := networkingv1.HTTPIngressPath{Path: "/", PathType: new(networkingv1.PathTypePrefix), Backend: backend}
	rule.HTTP = &networkingv1.HTTPIngressRuleValue{Paths: []networkingv1.HTTPIngressPath{path}}
	ingress := &networkingv1.Ingress{ObjectMeta: named("default", name), Spec: networkingv1.IngressSpec{Rules: []networkingv1.IngressRule{rule}}}
	ingress.APIVersion, ingress.Kind, ingress.Annotations = "networking.k8s.io/v1", "Ingress", map[string]string{}
	if class != "" {
		ingress.Spec.IngressClassName = &class
	}
	for _, annotation := range annotations {
		switch key, value, _ := strings.Cut(annotation, "="); {
		case key == "spec.tls":
			ingress.Spec.TLS = []networkingv1.IngressTLS{{Hosts: []string{rule.Host}}}
		case key == "spec.defaultBackend":
			ingress.Spec.DefaultBackend = &backend
		case key == "no rules":
			ingress.Spec.Rules = nil
		case key == "no host":
			ingress.Spec.Rules[0].Host = ""
		case strings.HasPrefix(key, "router."):
			ingress.Annotations[addon.TraefikPrefix+key] = value
		case strings.Contains(key, "/"):
			ingress.Annotations[key] = value
		default:
			ingress.Annotations[addon.NginxPrefix+key] = value
		}
	}
	return ingress
}

// ask gives the status and the body, or the error.
func (e edge) ask(from, url string, body io.Reader) string {
	request, err := http.NewRequestWithContext(e.Context(), http.MethodPost, url, body)
	if err != nil {
		return err.Error()
	}
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(from)}}
	asking := http.Client{Timeout: time.Minute, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	asking.Transport = &http.Transport{
		DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true},
		DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return dialer.DialContext(ctx, network, e.ports[request.URL.Scheme])
		},
	}
	response, err := asking.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body) // the test compares it
	return fmt.Sprint(response.StatusCode, " ", string(text))
}

// answers waits for an answer that begins with want.
func (e edge) answers(from, url, want string) {
	e.Helper()
	e.eventually(90*time.Second, func() error {
		if got := e.ask(from, url, nil); !strings.HasPrefix(got, want) {
			log := e.read("traefik.log")
			return fmt.Errorf("%s got %q from %s, not %s; Traefik's log ends:\n%s", from, got, url, want, log[max(0, len(log)-1500):])
		}
		return nil
	})
}
