//go:build e2e && linux

package e2e

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/addon/traefik"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/spec"
)

const edgeFile = `name: e2e-edge
hosts: [{name: a, address: 192.0.2.2, role: control-plane}]
ingress: {controller: traefik}
`

// admissions have a class, then annotations as ingressTo takes them, and what the refusal names. With nothing there, it is admitted.
var admissions = []struct{ ingress, refused string }{
	{"", ""},
	{"; spec.tls; rewrite-target=/; proxy-body-size=50m; enable-modsecurity=false; satisfy=any", ""},
	{"; allowlist-source-range=10.0.0.1, 10.1.2.3/8,fd00::/8", ""},
	{"; auth-type=basic; auth-secret=default/users; auth-realm=x", ""},
	{"; auth-url=https://$host/auth; auth-signin=https://$host/start; auth-cache-key=x", ""},
	{"; auth-tls-secret=default/ca; spec.tls", ""},
	{"; router.entrypoints=websecure; router.tls=true; spec.tls", ""},
	{"; router.entrypoints=web, websecure", ""},
	{"; denylist-source-range=0.0.0.0/0", "denylist-source-range is not enforced"},
	{"nginx; denylist-source-range=0.0.0.0/0", "denylist-source-range is not enforced"},
	{"; kubernetes.io/ingress.class=nginx; denylist-source-range=0.0.0.0/0", "denylist-source-range is not enforced"},
	{"theirs; denylist-source-range=0.0.0.0/0", ""},
	{"traefik; whitelist-source-ranges=10.0.0.0/8", "whitelist-source-ranges is not enforced"},
	{"; auth-tls-match-cn=CN=me", "auth-tls-match-cn is not enforced"},
	{"; enable-modsecurity=true", "enable-modsecurity is not enforced"},
	{"; server-snippet=deny all", "server-snippet is not enforced"},
	{"; limit-rate=10", "limit-rate is not enforced"},
	{"; ssl-ciphers=HIGH", "ssl-ciphers is not enforced"},
	{"; whitelist-source-range=", "no list of addresses"},
	{"; whitelist-source-range=10.0.0.0/33", "no list of addresses"},
	{"; whitelist-source-range=10.0.0.0/8 10.1.0.0/16", "no list of addresses"},
	{"; limit-rps=ten", "no number"},
	{"; force-ssl-redirect=1", "neither true nor false"},
	{"; auth-type=Basic; auth-secret=users", "neither basic nor digest"},
	{"; auth-type=basic", "needs auth-secret"},
	{"; auth-secret=users", "without auth-type"},
	{"; auth-type=basic; auth-secret=", "no name of a Secret"},
	{"; auth-type=basic; auth-secret=other/users", "another namespace"},
	{"; auth-type=basic; auth-secret=users; auth-secret-type=map", "neither auth-file"},
	{"; auth-type=basic; auth-secret=users; spec.defaultBackend", "not enforced for spec.defaultBackend"},
	{"; auth-url=", "no URL"},
	{"; auth-signin=https://id.test", "without auth-url"},
	{"; auth-tls-secret=ca; spec.tls", "not namespace/name"},
	{"; auth-tls-verify-client=on", "without auth-tls-secret"},
	{"; auth-tls-secret=default/ca; spec.tls; ssl-redirect=false", "over plain HTTP"},
	{"; auth-tls-secret=default/ca; spec.tls; no host", "named in full"},
	{"; proxy-ssl-verify=true", "neither on nor off"},
	{"; proxy-ssl-verify=on", "without TLS"},
	{"; whitelist-source-range=10.0.0.1; ssl-passthrough=true", "with ssl-passthrough"},
	{"; whitelist-source-range=10.0.0.1; canary=true", "on a canary"},
	{"; whitelist-source-range=10.0.0.1; from-to-www-redirect=true", "adds a route"},
	{"; spec.tls; spec.defaultBackend; no rules", "spec.tls does not keep"},
	{"; ingress.kubernetes.io/auth-type=basic", "another ingress controller"},
	{"nginx; router.middlewares=default-lan@kubernetescrd", "router.middlewares is ignored"},
	{"nginx; router.entrypoints=websecure", "plain HTTP would be served"},
	{"traefik-native; router.middlewares=default-lan@kubernetescrd; router.tls=true; spec.tls", ""},
	{"traefik-native; whitelist-source-range=10.0.0.1", "ignored by Traefik's own provider"},
	{"traefik-native; force-ssl-redirect=true", "ignored by Traefik's own provider"},
	{"traefik-native; proxy-ssl-verify=on", "ignored by Traefik's own provider"},
	{"traefik-native; spec.tls", "plain HTTP too"},
	{"; kubernetes.io/ingress.class=traefik; auth-type=basic; auth-secret=users", "ignored by Traefik's own provider"},
}

func (e edge) add(objects ...client.Object) {
	e.Helper()
	for _, object := range objects {
		e.check(e.api.Create(e.Context(), object))
	}
}

func (e edge) addYAML(text string) {
	var object unstructured.Unstructured
	e.check(yaml.Unmarshal([]byte(text), &object))
	e.apply(kube.Objects{Items: []*unstructured.Unstructured{&object}})
}

// awaitAdmission returns once the API refuses an Ingress with a text, or admits it if there is none.
func (e edge) awaitAdmission(ingress *networkingv1.Ingress, refused string) {
	e.Helper()
	e.eventually(time.Minute, func() error {
		err := e.api.Create(e.Context(), ingress.DeepCopy(), client.DryRunAll)
		if refused != "" && err == nil {
			return errors.New("the Ingress is admitted")
		} else if refused != "" && strings.Contains(err.Error(), refused) {
			return nil
		}
		return err
	})
}

var traefikKinds = strings.Fields(`IngressRoute IngressRouteTCP IngressRouteUDP Middleware MiddlewareTCP
	ServersTransport ServersTransportTCP TLSOption TLSStore TraefikService`)

// traefikDefinition stands in for one of upstream's, which the kit does not have. It leaves out only the schema.
func traefikDefinition(kind string) string {
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[2]s.traefik.io}, spec: {
  group: traefik.io, scope: Namespaced, names: {kind: %[1]s, plural: %[2]s},
  versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`,
		kind, strings.ToLower(kind)+"s")
}

func TestIngressGetsItsProtectionOrIsRefused(t *testing.T) {
	s := newSite(t, edgeFile)
	e := newEdge(s)
	onlyFriend := "whitelist-source-range=" + friend
	// This is how a cluster has them whose class traefik goes to Traefik's own provider.
	e.addYAML(`{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: traefik}, spec: {controller: traefik.io/ingress-controller}}`)
	e.add(ingressTo("app", "plain", "traefik"), ingressTo("app", "listed", "traefik", onlyFriend),
		ingressTo("app", "secure", "traefik", "router.entrypoints=websecure"), ingressTo("app", "denying", "nginx", "denylist-source-range="+stranger))
	s.contains(e.pending(), "Ingress default/secure to the class traefik-native", "IngressClass traefik, to enforce")
	tasks := e.tasks()
	e.apply(tasks[:3]...)
	stop := e.startTraefik()
	defer func() { stop() }()

	s.step("stored Ingresses are served while their class is replaced, and then protected", func(s site) {
		e := e.in(s)
		e.answers(friend, "http://plain.test", "200")
		e.answers(stranger, "http://denying.test", "200")
		e.answers(friend, "https://secure.test", "200")
		ctx, cancel := context.WithCancel(s.Context())
		var asking sync.WaitGroup
		defer asking.Wait()
		defer cancel()
		asking.Go(func() {
			for ticks := time.Tick(10 * time.Millisecond); ctx.Err() == nil; <-ticks {
				if plain, secure := e.ask(friend, "http://plain.test", nil), e.ask(friend, "http://secure.test", nil); plain[:3] != "200" ||
					secure[:3] != "404" {
					s.Errorf("plain.test answered %q, and secure.test %q", plain, secure)
					return
				}
			}
		})
		e.apply(tasks[3:]...)
		e.add(ingressTo("app", "last", ""))
		e.answers(friend, "http://last.test", "200")
		e.answers(stranger, "http://listed.test", "403")
		e.answers(friend, "http://listed.test", "200")
		s.equal(e.pending(), "")
		// One that cannot be protected is named, and can still be labelled.
		s.contains(s.run("doctor", "--no-probes", "--kubeconfig", "admin").String(), "ingress-unprotected", "default/denying")
		s.check(e.api.Patch(ctx, ingressTo("app", "denying", ""), client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"labels": {"a": "b"}}}`))))
	})

	s.step("each class, and none, has allow-lists and keeps plain HTTP from tls", func(s site) {
		e := e.in(s)
		for _, class := range []string{"", "traefik", "nginx"} {
			e.add(ingressTo("app", "lan"+class, class, onlyFriend), ingressTo("app", "tls"+class, class, "spec.tls"))
			e.answers(friend, "http://lan"+class+".test", "200")
			e.answers(stranger, "http://lan"+class+".test", "403")
			e.answers(friend, "https://tls"+class+".test", "200")
			e.answers(friend, "http://tls"+class+".test", "308")
		}
	})

	s.step("a large body arrives, buffered or not", func(s site) {
		e := e.in(s)
		e.add(ingressTo("app", "buffered", "", "proxy-request-buffering=on", "proxy-body-size=10m"))
		e.answers(friend, "http://buffered.test", "200")
		for _, url := range []string{"http://plain.test", "http://buffered.test"} {
			s.equal(e.ask(friend, url, strings.NewReader(strings.Repeat("x", 5_000_000))), "200 backend got 5000000")
		}
	})

	s.step("a Middleware guards an Ingress and an IngressRoute", func(s site) {
		e := e.in(s)
		for _, kind := range traefikKinds {
			e.addYAML(traefikDefinition(kind))
		}
		e.addYAML(`{apiVersion: traefik.io/v1alpha1, kind: Middleware, metadata: {name: lan}, spec: {ipAllowList: {sourceRange: [` + friend + `]}}}`)
		var app corev1.Service
		s.check(e.api.Get(s.Context(), client.ObjectKey{Namespace: "default", Name: "app"}, &app))
		e.addYAML(fmt.Sprintf(`{apiVersion: traefik.io/v1alpha1, kind: IngressRoute, metadata: {name: route}, spec: {
  routes: [{kind: Rule, match: 'Host("route.test")', middlewares: [{name: lan}], services: [{name: app, port: %d}]}]}}`, app.Spec.Ports[0].Port))
		e.add(ingressTo("app", "native", "traefik-native", "router.middlewares=default-lan@kubernetescrd"))
		stop()
		stop = e.startTraefik()
		for _, url := range []string{"http://native.test", "http://route.test"} {
			e.answers(friend, url, "200")
			e.answers(stranger, url, "403")
		}
	})

	password := ingressTo("app", "password", "", "auth-type=basic", "auth-secret=users")
	s.step("the API and validate refuse the same", func(s site) {
		e := e.in(s)
		if release := e.picker.Component(spec.ComponentTraefik).Version; release.Compare(spec.Version{Major: 3, Minor: 7, Patch: 5}) < 0 {
			e.awaitAdmission(password, "before 3.7.5")
		}
		newest, err := kube.FromTyped(addon.GuardsFor(spec.Ingress{Controller: spec.IngressTraefik}, spec.Version{}).Policy()...)
		s.check(err)
		e.apply(kube.Objects{Items: newest})
		e.awaitAdmission(password, "")
		for _, row := range admissions {
			parts := strings.Split(row.ingress, "; ")
			ingress := ingressTo("app", "row", parts[0], parts[1:]...)
			offline := fmt.Sprint(addon.JudgeNew(spec.Ingress{Controller: spec.IngressTraefik}, []*networkingv1.Ingress{ingress})[ingress])
			live := fmt.Sprint(e.api.Create(s.Context(), ingress, client.DryRunAll))
			if row.refused == "" && (offline != "[]" || live != "<nil>") || !strings.Contains(offline, row.refused) || !strings.Contains(live, row.refused) {
				s.Errorf("%q should give %q, and gave\n%s\n%s", row.ingress, row.refused, offline, live)
			}
		}
	})

	s.step("a password is asked for", func(s site) {
		e := e.in(s)
		// This is the SHA-1 of "password".
		e.add(&corev1.Secret{ObjectMeta: named("default", "users"), StringData: map[string]string{"auth": "me:{SHA}W6ph5Mm5Pz8GgiULbPgzG37mj9g="}}, password)
		e.answers(friend, "http://me:password@password.test", "200")
		e.answers(friend, "http://password.test", "401")
	})

	s.step("the file's settings reach Traefik", func(s site) {
		e := e.in(s)
		s.edit("cluster.yaml", "controller: traefik", "redirect: true, accessLog: true, timeouts: {read: 2h}")
		s.contains(e.pending(), "respondingtimeouts.readtimeout=2h")
		e.apply(e.tasks()...)
		stop()
		stop = e.startTraefik()
		e.answers(friend, "https://plain.test/logged", "200")
		e.answers(friend, "http://plain.test", "308")
		s.eventually(time.Minute, func() error {
			if !strings.Contains(s.read("traefik.log"), "POST /logged") {
				return errors.New("the request is not in the log")
			}
			return nil
		})
		s.edit("cluster.yaml", "redirect: true", "replicas: 3")
		s.contains(e.pending(), "Deployment traefik/traefik", "DaemonSet traefik/traefik")
		e.apply(e.tasks()...)
		s.equal(e.pending(), "")
	})

	s.step("a distribution's own Traefik gets no Ingress whose protection it would ignore", func(s site) {
		e := e.in(s)
		part, err := traefik.GuardPackaged(nil, nil)
		s.check(err)
		e.apply(kube.Objects{Items: part.Stages[0].Items})
		e.awaitAdmission(ingressTo("app", "row", "", onlyFriend), "ignored by Traefik's own provider")
		e.awaitAdmission(ingressTo("app", "row", "", "router.middlewares=default-lan@kubernetescrd", "spec.tls"), "")
	})
}
