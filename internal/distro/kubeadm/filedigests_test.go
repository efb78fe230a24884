package kubeadm

import (
	"fmt"
	"strings"
	"testing"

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
		return installerFor(t, cluster).wanted
	}
	before := settingsOf("a", "a", "a")
	for _, c := range []struct {
		after                clusterConfig
		apiServer, scheduler bool
	}{{settingsOf("b", "a", "a"), true, false}, {settingsOf("a", "b", "a"), false, true}, {settingsOf("a", "a", "b"), false, false}} {
		if before.differs(c.after, "apiServer") != c.apiServer || before.differs(c.after, "scheduler") != c.scheduler || before.kubelet != c.after.kubelet {
			t.Errorf("want a restart of the API server: %t, of the scheduler: %t, in:\n%s", c.apiServer, c.scheduler, c.after)
		}
	}
}

func TestAnAdoptedClusterStaysAdoptedWithFiles(t *testing.T) {
	_, cluster := modeltest.New(t, "system: {files: [{path: /etc/audit.yaml, content: a}]}")
	cluster.Settings = adoptedMark + "apiServer: {extraArgs: [{name: audit-policy-file, value: /etc/audit.yaml}]}\n---\nmaxPods: 7\n---\nmode: iptables\n"
	stored := installerFor(t, cluster).wanted.String()
	if !(Distribution{}).Outline(stored).Adopted || !strings.Contains(stored, "SLIPWAY_FILES") || !strings.Contains(stored, "maxPods: 7") {
		t.Errorf("want it adopted, with the digest and its own kubelet:\n%s", stored)
	}
	if cluster.Settings = stored; installerFor(t, cluster).wanted.String() != stored {
		t.Errorf("a second run changes it to:\n%s", installerFor(t, cluster).wanted)
	}
}
