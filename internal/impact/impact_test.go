package impact

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/plan"
)

func parse[Object corev1.Pod | corev1.PersistentVolume](t *testing.T, text string) *Object {
	t.Helper()
	object := new(Object)
	if err := yaml.UnmarshalStrict([]byte(text), object); err != nil {
		t.Fatal(err)
	}
	return object
}

// podOf is a ready pod of a workload in the namespace default. spec has its fields as YAML.
func podOf(t *testing.T, kind, name, spec string) *corev1.Pod {
	t.Helper()
	if kind == "ReplicaSet" {
		name += "-abc"
	}
	return parse[corev1.Pod](t, `{metadata: {namespace: default, labels: {pod-template-hash: abc}, ownerReferences: [{controller: true, kind: `+kind+
		`, name: `+name+`}]}, spec: {`+spec+`}, status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}`)
}

func expect(t *testing.T, notes []string, want string) {
	t.Helper()
	if _, got, _ := strings.Cut(strings.Join(notes, "\n"), ": "); got != want {
		t.Errorf("the notes are %q, and should name %q", notes, want)
	}
}

func TestADrainStopsAnAppWithOneReadyPod(t *testing.T) {
	crashed := podOf(t, "ReplicaSet", "half", "nodeName: w2")
	crashed.Status.Conditions = nil
	pods := []*corev1.Pod{
		podOf(t, "ReplicaSet", "lone", "nodeName: w1"), podOf(t, "StatefulSet", "db", "nodeName: w1"),
		podOf(t, "ReplicaSet", "half", "nodeName: w1"), crashed,
		podOf(t, "ReplicaSet", "pair", "nodeName: w2"), podOf(t, "ReplicaSet", "pair", "nodeName: w1"),
		podOf(t, "ReplicaSet", "elsewhere", "nodeName: w2"), podOf(t, "DaemonSet", "agent", "nodeName: w1"), podOf(t, "Job", "once", "nodeName: w1"),
	}
	expect(t, Work{Drained: []string{"w1"}}.drainedSingletons(pods), "Deployment default/half, Deployment default/lone, StatefulSet default/db.")
	expect(t, Work{}.drainedSingletons(pods), "")
}

func TestAPodKeepsWhatItReadAtItsStart(t *testing.T) {
	changed := plan.Change{Action: plan.Update, Subject: "Secret login", Diff: "-data.db.pass: (not shown)\n+data.db.pass: (not shown)\n"}
	const (
		whole   = "containers: [{envFrom: [{secretRef: {name: login}}]}]"
		subPath = "containers: [{volumeMounts: [{name: v, subPath: db.pass}]}], "
	)
	for spec, stale := range map[string]bool{
		whole: true,
		"containers: [{env: [{valueFrom: {secretKeyRef: {name: login, key: db.pass}}}]}]":                  true,
		"containers: [{env: [{valueFrom: {secretKeyRef: {name: login, key: user}}}]}]":                     false,
		"containers: [{envFrom: [{configMapRef: {name: login}}]}]":                                         false,
		"containers: [{volumeMounts: [{name: v}]}], volumes: [{name: v, secret: {secretName: login}}]":     false,
		subPath + "volumes: [{name: v, secret: {secretName: login}}]":                                      true,
		subPath + "volumes: [{name: v, projected: {sources: [{secret: {name: login}}]}}]":                  true,
		subPath + "volumes: [{name: v, secret: {secretName: login, items: [{key: user, path: db.pass}]}}]": false,
	} {
		notes := Work{Changes: []plan.Change{changed}}.staleReaders([]*corev1.Pod{podOf(t, "ReplicaSet", "web", spec)})
		if got := strings.Join(notes, ""); strings.HasSuffix(got, "Secret default/login until their pods restart: Deployment default/web.") != stale {
			t.Errorf("for %s the note is %q", spec, got)
		}
	}
	pods := []*corev1.Pod{podOf(t, "ReplicaSet", "web", whole)}
	for diff, want := range map[string]string{"+spec.template.metadata.labels.a: \"b\"\n": "", "+spec.replicas: 2\n": "Deployment default/web."} {
		expect(t, Work{Changes: []plan.Change{changed, {Action: plan.Update, Subject: "Deployment default/web", Diff: diff}}}.staleReaders(pods), want)
	}
	changed.Diff = "+metadata.labels.a: \"b\"\n"
	expect(t, Work{Changes: []plan.Change{changed}}.staleReaders(pods), "")
}

func TestABoundVolumeLosesItsClass(t *testing.T) {
	volume := func(class, claim, phase string) *corev1.PersistentVolume {
		return parse[corev1.PersistentVolume](t,
			"{spec: {storageClassName: "+class+", claimRef: {namespace: shop, name: "+claim+"}}, status: {phase: "+phase+"}}")
	}
	volumes := []*corev1.PersistentVolume{volume("local-path", "data", "Bound"), volume("local-path", "old", "Released"), volume("nfs", "media", "Bound")}
	for action, want := range map[plan.Action]string{plan.Delete: "shop/data.", plan.Update: ""} {
		expect(t, Work{Changes: []plan.Change{{Action: action, Subject: "StorageClass local-path"}}}.orphanedVolumes(volumes), want)
	}
}
