//go:build e2e && linux

package e2e

import (
	"encoding/base64"
	"strings"
	"testing"
	"time"
)

const reviewedWorker = "  - {name: w1, address: 10.21.0.21, role: worker}\n"

const reviewedFile = `name: e2e-review
hosts:
  - {name: cp1, address: 10.21.0.11, role: control-plane}
` + reviewedWorker + `loadBalancer: {pools: [{name: lan, addresses: [10.21.0.100-10.21.0.103]}]}
ingress: {address: 10.21.0.102}
addons: [local-path]
manifests: [apps]
`

const reviewedApp = `{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: ` + mark + `-one}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}
---
{apiVersion: v1, kind: Service, metadata: {name: shop}, spec: {type: LoadBalancer, loadBalancerIP: 10.21.0.103, selector: {app: shop}, ports: [{port: 80}]}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: shop}
spec: {rules: [{host: old.example.test, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: shop, port: {number: 80}}}}]}}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec:
      volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
      containers:
        - name: main
          image: busybox:1.35.0
          command: [httpd, -f]
          envFrom: [{secretRef: {name: login}}]
          volumeMounts: [{name: data, mountPath: /data}]
`

func TestReviewedPlan(t *testing.T) {
	long(t)
	s := newSite(t, reviewedFile).withDemoApps()
	s.write("apps/shop.yaml", reviewedApp)
	s.up()
	refuses := func(s site, reason string) {
		s.Helper()
		s.contains(s.slipway(1, "apply", "--plan", "plan.json").stderr, "nothing was changed", reason)
	}
	s.step("a saved plan makes a new cluster, once", func(s site) {
		s.slipway(0, "plan", "--out", "plan.json")
		s.sh("cp1", "ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/another_key")
		refuses(s, "these are other machines")
		s.sh("cp1", "rm /etc/ssh/another_key*")
		s.slipway(0, "apply", "--plan", "plan.json")
		s.servesApps("10.21.0.102", 10*time.Second)
		refuses(s, "the cluster has been made")
	})
	s.step("a plan says what users will notice", func(s site) {
		for _, c := range []struct{ old, new, note string }{
			{"addons: [local-path]\n", "addons: []\n", "These claims keep theirs: default/data."},
			{"100-10.21.0.103", "100-10.21.0.102", "The Service default/shop loses its address 10.21.0.103"},
			{reviewedWorker + "load", "load", "has started again: Deployment default/shop"},
		} {
			undo := s.edit("cluster.yaml", c.old, c.new)
			s.contains(s.slipway(0, "plan").stdout, c.note)
			undo()
		}
		defer s.edit("cluster.yaml", "address: 10.21.0.102", "address: 10.21.0.103")()
		s.contains(s.refused("not-supported", "plan"), "The Service default/shop has the address")
	})
	s.step("it shows a host name, and no secret", func(s site) {
		s.edit("apps/shop.yaml", "old.example", "new.example")
		s.edit("apps/shop.yaml", mark+"-one", mark+"-two")
		s.edit("cluster.yaml", "address: 10.21.0.102", "address: 10.21.0.100")
		for _, text := range []string{s.slipway(0, "plan", "--out", "plan.json").stdout, s.read("plan.json")} {
			s.contains(text, "new.example.test", "The ingress moves from 10.21.0.102 to 10.21.0.100",
				"old values of Secret default/login until their pods restart: Deployment default/shop.")
			if strings.Contains(text, mark) || strings.Contains(text, base64.StdEncoding.EncodeToString([]byte(mark))[:16]) {
				s.Errorf("the plan has a secret:\n%s", text)
			}
		}
	})
	s.step("it is refused once a secret or the cluster has moved", func(s site) {
		undo := s.edit("apps/shop.yaml", mark+"-two", mark+"-three")
		refuses(s, "the cluster file has changed, or a file")
		undo()
		s.sh("cp1", "kubectl label node w1 extra=1; kubectl annotate node w1 slipway/labels=extra")
		refuses(s, "-label extra=1")
		s.sh("cp1", "kubectl label node w1 extra-; kubectl annotate node w1 slipway/labels-")
		s.servesApps("10.21.0.102", 10*time.Second)
	})
	s.step("comments and line ends do not count", func(s site) {
		s.write("cluster.yaml", strings.ReplaceAll("# reviewed\n"+s.read("cluster.yaml"), "\n", "\r\n"))
		s.slipway(0, "apply", "--plan", "plan.json")
		s.servesApps("10.21.0.100", 10*time.Second)
		s.isWhole("cp1")
	})
}
