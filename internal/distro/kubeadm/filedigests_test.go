package kubeadm

import (
	"fmt"
	"testing"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/model/modeltest"
)

func TestAnEditedFileRestartsWhatReadsIt(t *testing.T) {
	const file = `kubernetes:
  patches:
    kubeadm:
      apiServer:
        extraEnvs: [{name: GOGC, value: "50"}]
        extraVolumes: [{name: audit, hostPath: /etc/audit/, mountPath: /audit}]
      scheduler:
        extraArgs: [{name: config, value: /etc/scheduler.yaml}]
system:
  files: [{path: /etc/audit/policy.yaml, content: %s}, {path: /etc/scheduler.yaml, content: %s}, {path: /etc/audit-notes, content: %s}]
`
	settingsOf := func(policy, scheduler, other string) clusterConfig {
		_, cluster := modeltest.New(t, fmt.Sprintf(file, policy, scheduler, other))
		made, err := Distribution{}.Installer(cluster, new(artifact.Picker), nil)
		if err != nil {
			t.Fatal(err)
		}
		return made.(*installer).wanted
	}
	before := settingsOf("a", "a", "a")
	for _, c := range []struct {
		after                clusterConfig
		apiServer, scheduler bool
	}{{settingsOf("b", "a", "a"), true, false}, {settingsOf("a", "b", "a"), false, true}, {settingsOf("a", "a", "b"), false, false}} {
		if before.differ(c.after, "apiServer") != c.apiServer || before.differ(c.after, "scheduler") != c.scheduler || before.kubelet != c.after.kubelet {
			t.Errorf("want a restart of the API server: %t, of the scheduler: %t, in:\n%s", c.apiServer, c.scheduler, c.after.controlText)
		}
	}
}
