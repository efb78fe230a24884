package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/redact"
	"github.com/slipway-k8s/slipway/internal/spec"
)

func reviewedPlan() savedPlan {
	return savedPlan{APIVersion: spec.APIVersion, Kind: planKind, Name: "home", Notes: []string{"A note."}, Steps: []stepReport{
		{Host: "w1", Title: "Update the kubelet", Changes: []plan.Change{{Action: plan.Update, Subject: "config.yaml", Diff: "-maxPods: 1\n+maxPods: 2\n"}}},
		{Title: "Apply the manifests", Changes: []plan.Change{{Action: plan.Create, Subject: "Secret login"}}},
	}}
}

func TestASavedPlanIsRefusedOnceAnythingHasMoved(t *testing.T) {
	for want, change := range map[string]func(*savedPlan){
		"":                            func(p *savedPlan) { p.Steps[0], p.Steps[1] = p.Steps[1], p.Steps[0] },
		"it is for the cluster home":  func(p *savedPlan) { p.Name = "office" },
		"reset or replaced":           func(p *savedPlan) { p.Seal.Cluster = "other" },
		"the cluster file has change": func(p *savedPlan) { p.Seal.Files = "other" },
		"the bundle":                  func(p *savedPlan) { p.Seal.Artifacts = "other" },
		"not in it:\nAnother.":        func(p *savedPlan) { p.Notes = append(p.Notes, "Another.") },
		"not in it:\nw2: Update":      func(p *savedPlan) { p.Steps[0].Host = "w2" },
		"-maxPods: 3":                 func(p *savedPlan) { p.Steps[0].Changes[0].Diff = "-maxPods: 3\n+maxPods: 2\n" },
		"no longer planned:\ncluster: Apply the manifests\n  + Secret login\n": func(p *savedPlan) { p.Steps = p.Steps[:1] },
	} {
		fresh := reviewedPlan()
		change(&fresh)
		if err := reviewedPlan().requireSame(fresh); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestASavedPlanIsMaskedAndOpensAsAnEditorSavesIt(t *testing.T) {
	secrets, made := new(redact.Set), reviewedPlan()
	secrets.Add(`hunter"2222`)
	made.Notes[0], made.Steps[0].Changes[0].Subject, made.Steps[0].Changes[0].Diff = `a hunter"2222`, `b hunter"2222`, `+c hunter"2222`
	var text strings.Builder
	if err := writeJSON(&text, made.masked(secrets)); err != nil || strings.Contains(text.String(), "2222") {
		t.Fatalf("got %v and %s", err, &text)
	}
	path := filepath.Join(t.TempDir(), "plan.json")
	if err := os.WriteFile(path, []byte("\ufeff"+strings.ReplaceAll(text.String(), "\n", "\r\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	saved, err := readPlan(path)
	if err == nil {
		err = saved.requireSame(made.masked(secrets))
	}
	if err != nil {
		t.Error(err)
	}
}
