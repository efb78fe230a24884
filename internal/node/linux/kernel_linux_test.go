package linux

import (
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/spec"
)

func writeFiles(t *testing.T, files map[string]string) (folder string) {
	folder = t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

func TestRHEL10GetsTheModulesOfItsRunningKernel(t *testing.T) {
	folder := writeFiles(t, map[string]string{"dnf": "#!/bin/sh\n" + standIns["dnf"], "uname": "#!/bin/sh\n[ $1 = -r ] && echo 6.12.0-55.el10.x86_64"})
	machine := host.New("one", tools{folder: folder}, slog.New(slog.DiscardHandler))
	found := facts.Host{Release: facts.Release{ID: "rocky", Version: "10.0", Like: "rhel"}}
	if changes, _ := ExtraModules(found).Pending(t.Context(), machine.Reader); len(changes) > 0 {
		t.Errorf("a host that has its modules gets %v", changes)
	}
	found.Features = map[string]facts.Feature{"br_netfilter": facts.Missing}
	err := ExtraModules(found).Apply(t.Context(), machine)
	if _, statErr := os.Stat(folder + "/has-kernel-modules-extra-6.12.0-55.el10.x86_64"); err != nil || statErr != nil {
		t.Error(err, statErr)
	}
}

func TestEveryProxyModeLoadsConntrack(t *testing.T) {
	if modules := Modules(spec.ProxyNFTables, nil); !slices.Contains(modules, "nf_conntrack") {
		t.Errorf("got %v", modules)
	}
}

func TestInotifyLimitsAreOnlyRaised(t *testing.T) {
	values := host.Texts{"/proc/sys/fs/inotify/max_user_instances": "128\n", "/proc/sys/fs/inotify/max_user_watches": "4000000\n"}
	chosen := Limits{UserSet: []string{"fs.inotify.max_user_instances"}}
	if got := fmt.Sprint(Limits{}.low(values), chosen.low(values)); got != "[{fs.inotify.max_user_instances 8192}] []" {
		t.Errorf("got %s", got)
	}
}

func TestADataFolderOnANetworkDiskMakesNoOrderingCycle(t *testing.T) {
	if _, err := exec.LookPath("systemd-analyze"); err != nil {
		t.Skip(err)
	}
	verify := func(mount string) string {
		folder := writeFiles(t, map[string]string{
			"var-lib-kubelet.mount": mount, "mnt-san.mount": "[Mount]\nWhat=san:/a\nWhere=/mnt/san\nType=nfs\n",
			"kubelet.service": "[Unit]\nRequires=var-lib-kubelet.mount\nWants=online.service\n[Service]\nExecStart=/bin/true\n",
			"online.service":  "[Unit]\nBefore=network-online.target\n[Service]\nExecStart=/bin/true\n",
		})
		command := exec.CommandContext(t.Context(), "systemd-analyze", "verify", "--man=no", folder+"/kubelet.service")
		output, _ := command.CombinedOutput() // its status does not tell of a cycle that it can break
		return string(output)
	}
	mount := DataMount("/mnt/san", "kubelet", []string{"kubelet.service"}, false).Files[0].Text
	if output := verify(strings.Replace(mount, "DefaultDependencies=no\nAfter=local-fs.target\n", "", 1)); !strings.Contains(output, "ordering cycle") {
		t.Fatalf("systemd finds no cycle in a plain mount:\n%s", output)
	}
	if output := verify(mount); strings.Contains(output, "ordering cycle") {
		t.Error(output)
	}
}
