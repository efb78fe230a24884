package cluster

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/catalog"
	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/download"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/state"
)

// siteRunning has a control-plane host for each of the versions.
func siteRunning(written string, versions []string) *Site {
	const head = "apiVersion: slipway/v1\nkind: Cluster\nname: c\nhosts: [{name: a, address: 192.0.2.5, role: control-plane}]\n"
	s := &Site{now: state.Cluster{Name: "c"}, file: spec.Parse("cluster.yaml", []byte(head+"kubernetes: {version: "+written+"}"))}
	for _, text := range versions {
		version, _ := spec.ParseVersion(text)
		held := distro.Membership{State: distro.Member, Version: version, Record: distro.Record{Cluster: s.file.Name}}
		s.now.Hosts = append(s.now.Hosts, &state.Host{Host: s.file.Hosts[0], Membership: held})
	}
	return s
}

func TestMinorReleaseNeverMovesALiveCluster(t *testing.T) {
	bundle := &artifact.Bundle{Source: artifact.Source{Name: "b.tar", Components: []artifact.Component{
		{Name: spec.ComponentKubernetes, Version: spec.Version{Major: 1, Minor: 36, Patch: 2}},
	}}}
	known, _ := catalog.ReleaseOf(spec.Version{Major: 1, Minor: 36})
	downloads, newest := new(download.Client), known.Kubernetes.String()
	for _, c := range []struct {
		written, running string
		supplier         artifact.Supplier
		applied, checked string
	}{
		{"1.36", "", downloads, newest, "1.36"},
		{"1.36", "", bundle, "1.36.2", "1.36.2"},
		{"1.36", "1.36.1", downloads, "1.36.1", "1.36.1"},
		{"1.36", "1.36.99", bundle, "1.36.99", "1.36.99"},
		{"1.36", "1.35.3", downloads, newest, "1.36"},
		{"1.36", "1.35.3", bundle, "1.36.2", "1.36.2"},
		{"1.36", "1.35.3 1.36.1", downloads, "1.36.1", "1.36.1"},
		{"1.35", "", bundle, "kubernetes 1.35 is needed, and b.tar has 1.36.2", "b.tar has 1.36.2"},
		{"null", "", downloads, "0.0.0", "0.0.0"},
		{"null", "", bundle, "0.0.0", "1.36.2"},
		{"null", "1.34.3", downloads, "0.0.0", "1.34.3"},
	} {
		s := siteRunning(c.written, strings.Fields(c.running))
		err := s.pinKubernetes(c.supplier)
		if got := fmt.Sprint(s.file.Kubernetes.Version, " ", err); got != c.applied+" <nil>" && (err == nil || !strings.Contains(got, c.applied)) {
			t.Errorf("%s on %q: apply takes %s, want %s", c.written, c.running, got, c.applied)
		}
		version, err := siteRunning(c.written, strings.Fields(c.running)).versionToCheck(c.supplier)
		if got := fmt.Sprint(version, " ", err); got != c.checked+" <nil>" && (err == nil || !strings.Contains(got, c.checked)) {
			t.Errorf("%s on %q: check judges %s, want %s", c.written, c.running, got, c.checked)
		}
	}
}

func TestMinorReleaseOfAComponentIsTheOneThatRuns(t *testing.T) {
	pods := func(image string) string {
		return `{"kind": "PodList", "apiVersion": "v1", "items": [{"spec": {"containers": [{"image": "` + image + `"}]}}]}`
	}
	answers := map[string]string{
		"/api":  `{"kind": "APIVersions", "versions": ["v1"]}`,
		"/apis": `{"kind": "APIGroupList"}`,
		"/api/v1": `{"kind": "APIResourceList", "groupVersion": "v1", "resources": [{"name": "nodes", "kind": "Node"},
			{"name": "pods", "kind": "Pod", "namespaced": true}, {"name": "configmaps", "kind": "ConfigMap", "namespaced": true}]}`,
		"/api/v1/nodes": `{"kind": "NodeList", "apiVersion": "v1", "items": [{"status": {"nodeInfo": {"containerRuntimeVersion": "containerd://2.3.1"}}}]}`,
		"/api/v1/namespaces/kube-system/configmaps/slipway-addons": `{"kind": "ConfigMap", "apiVersion": "v1",
			"data": {"apiVersion": "slipway/v1", "objects": "[{addon: traefik, apiVersion: apps/v1, kind: Deployment, namespace: traefik, name: traefik}]"}}`,
		"/api/v1/namespaces/kube-system/pods": pods("mirror.test/etcd:v3.6.99"),
		"/api/v1/namespaces/traefik/pods":     pods("mirror.test/traefik:v3.6.1"),
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if answers[r.URL.Path] == "" {
			t.Errorf("unexpected request for %s", r.URL)
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, answers[r.URL.Path])
	}))
	defer server.Close()
	config := clientcmdapi.Config{CurrentContext: "c", Contexts: map[string]*clientcmdapi.Context{"c": {Cluster: "c"}}}
	config.Clusters = map[string]*clientcmdapi.Cluster{"c": {Server: server.URL}}
	api, err := kube.New(config, func(ctx context.Context) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", server.Listener.Addr().String())
	})
	if err != nil {
		t.Fatal(err)
	}
	for written, want := range map[string]string{
		"{containerd: 2.3, etcd: 3.6, traefik: 3.6, runc: 1.4}": "map[containerd:2.3.1 etcd:3.6.99 runc:1.4 traefik:3.6.1]",
		"{containerd: 2.4, etcd: 3.6.5, traefik: 3.7}":          "map[containerd:2.4 etcd:3.6.5 traefik:3.7]",
	} {
		s := siteRunning("1.36", nil)
		s.hosts, s.file.Versions = observe.OfAPI(api), spec.Parse("cluster.yaml", []byte("versions: "+written)).Versions
		if err := s.pinComponents(t.Context()); err != nil || fmt.Sprint(s.file.Versions) != want {
			t.Errorf("%s became %v (%v), want %s", written, s.file.Versions, err, want)
		}
	}
}
