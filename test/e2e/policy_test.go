//go:build e2e && linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/spec"
)

const policyFile = `name: e2e-policy
hosts:
  - {name: cp1, address: 10.9.8.11, role: control-plane}
  - {name: w1, address: 10.9.8.21, role: worker}
controlPlane: {endpoint: 10.9.8.10}
manifests: [shop.yaml]
`

// The server has one client on its own node and one on the other.
func shopPods() string {
	text := "{apiVersion: v1, kind: Service, metadata: {name: server, namespace: shop}, spec: {selector: {app: server}, ports: [{port: 8080}]}}\n"
	for _, pod := range [][2]string{{"server", "w1"}, {"near", "w1"}, {"far", "cp1"}} {
		text += fmt.Sprintf(`---
apiVersion: v1
kind: Pod
metadata: {name: %s, namespace: shop, labels: {app: %[1]s}}
spec:
  nodeName: %s
  terminationGracePeriodSeconds: 0
  containers: [{name: main, image: "busybox:1.35.0", command: [sh, -c, 'echo open >/tmp/index.html; exec httpd -f -p 8080 -h /tmp']}]
`, pod[0], pod[1])
	}
	return text
}

func applyPolicy(name, rules string) string {
	return fmt.Sprintf("echo '{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: %s, namespace: shop}, spec: {%s}}' | kubectl apply -f -",
		name, rules)
}

const denyAll = "podSelector: {}, policyTypes: [Ingress]"

// bundleWithout writes the kit less one component, and gives the file's name.
func (s site) bundleWithout(name spec.Component) string {
	kit, err := artifact.OpenBundle(bundle)
	s.check(err)
	defer kit.Close()
	kit.Components = slices.DeleteFunc(kit.Components, func(c artifact.Component) bool { return c.Name == name })
	file, err := os.Create(filepath.Join(s.folder, "without-"+string(name)+".tar"))
	s.check(err)
	s.check(artifact.NewWriter(file).Copy(&kit.Source))
	s.check(file.Close())
	return file.Name()
}

func (s site) runWith(other string, code int, args ...string) result {
	s.Helper()
	return s.expect(code, s.onLAN(slices.Concat([]string{program}, args, []string{"--bundle", other})...), args)
}

// awaitAnswers takes what each client gets from the server through its Service, as "near far".
func (s site) awaitAnswers(want string) {
	s.Helper()
	s.eventually(time.Minute, func() error {
		got, err := s.try("cp1", `to=$(kubectl -n shop get service server -o jsonpath='{.spec.clusterIP}')
			for pod in near far; do kubectl -n shop exec $pod -- sh -c "timeout 3 wget -qO- $to:8080 2>/dev/null || echo blocked"; done | xargs`)
		if err == nil && got != want {
			err = fmt.Errorf("the clients got %q, not %q", got, want)
		}
		return err
	})
}

func TestNetworkPolicy(t *testing.T) {
	long(t)
	s := newSite(t, policyFile)
	s.write("shop.yaml", shopPods())
	s.up()
	old := s.bundleWithout(spec.ComponentKubeRouter)
	s.step("with a bundle that lacks the controller, the API refuses a policy", func(s site) {
		s.contains(s.runWith(old, 0, "apply", "--yes").stdout, "skipped  network-policy", "the bundle has no kube-router")
		_, err := s.try("cp1", applyPolicy("deny-all", denyAll))
		s.contains(fmt.Sprint(err), "nothing would enforce it", "slipway bundle create")
	})
	s.step("a policy that is there already stops that apply, and plan names it with a whole bundle", func(s site) {
		s.sh("cp1", "kubectl delete validatingadmissionpolicybinding slipway-no-network-policies")
		s.awaitOn("cp1", applyPolicy("deny-all", denyAll))
		s.awaitAnswers("open open")
		s.contains(s.runWith(old, 3, "apply", "--yes").String(), "shop/deny-all", "slipway bundle create")
		s.contains(s.slipway(0, "plan").stdout, "kube-router will enforce", "shop/deny-all")
	})
	s.step("deny-all blocks, and a policy lets one client in", func(s site) {
		s.contains(s.slipway(0, "apply").stdout, "passed   network-policy", "on each of 2 nodes")
		s.awaitAnswers("blocked blocked")
		s.sh("cp1", applyPolicy("far", "podSelector: {matchLabels: {app: server}}, ingress: [{from: [{podSelector: {matchLabels: {app: far}}}]}]"))
		s.awaitAnswers("blocked open")
		s.sh("cp1", "kubectl -n shop delete networkpolicies --all; "+applyPolicy("mute", "podSelector: {matchLabels: {app: far}}, policyTypes: [Egress]"))
		s.awaitAnswers("open blocked")
		s.slipway(0, "plan", "--exit-code")
	})
	s.step("the old bundle cannot take the controller away", func(s site) {
		s.contains(s.runWith(old, 3, "apply", "--yes").String(), "The bundle has no kube-router")
		s.slipway(0, "backup", "saved.backup")
		s.runWith(old, 0, "restore", "--yes", "saved.backup")
		s.sh("cp1", "kubectl -n kube-flannel get daemonset kube-router")
		s.awaitAnswers("open blocked")
	})
}
