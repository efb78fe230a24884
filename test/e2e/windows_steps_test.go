//go:build e2e && linux

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// heldByContainerd stands in for ctr. A file is a thing that containerd has, and one named stuck cannot be deleted.
const heldByContainerd = `#!/bin/sh
echo 'level=warning msg=DEPRECATION' >&2
case "$*" in
  "--namespace k8s.io $3 list --quiet") ls $3 ;;
  "--namespace k8s.io tasks delete --force $6") [ $6 != stuck ] && rm tasks/$6 ;;
  "--namespace k8s.io containers delete $5") [ ! -e tasks/$5 ] && rm containers/$5 ;;
  *) exit 2 ;;
esac
`

// TestWindowsSteps runs functions of the scripts with no lab. The site's folder is the drive, and has the stand-ins' state.
func TestWindowsSteps(t *testing.T) {
	s := newSite(t, "")
	root, err := filepath.Abs("../..")
	s.check(err)
	run := func(script string) string {
		s.write("step.ps1", `param($Root)
			$ErrorActionPreference = 'Stop'
			foreach ($path in 'host/windows/common', 'node/windows/teardown', 'node/windows/system') { . "$Root/internal/$path.ps1" }
			$standIns = Import-Module "$Root/test/windows/cmdlets.psm1" -DisableNameChecking -PassThru
			& $standIns { $script:State = "$PWD"; function script:Use-System { "$args" >>calls } }
			function Get-Process { 'containerd' }
			try { `+script+` } catch { $_.Exception.Message }`)
		return s.tool(s.folder, "env", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1", "POWERSHELL_TELEMETRY_OPTOUT=1",
			s.powerShell()+"/pwsh", "-NoProfile", "-File", "step.ps1", root)
	}
	for _, folder := range []string{"C:/k", "services"} {
		s.check(os.MkdirAll(filepath.Join(s.folder, folder), 0o755))
	}

	s.writeProgram("C:/k/ctr.exe", []byte(heldByContainerd))
	s.writeProgram("C:/k/crictl.exe", []byte("#!/bin/sh\necho 'failed to destroy network for sandbox' >&2; exit 1\n"))
	for _, held := range []string{"tasks/iis", "containers/iis", "containers/ended"} {
		s.write(held, "")
	}
	s.equal(run("Stop-Pods pipe"), "")
	s.equal(s.tool(s.folder, "find", "tasks", "containers", "-type", "f"), "")
	s.write("tasks/stuck", "")
	s.contains(run("Stop-Pods pipe"), "containerd still has the tasks stuck")

	s.contains(run("Install-Roles RemoteAccess RSAT-RemoteAccess-PowerShell Routing; Start-Routing"), "wait for a reboot")
	s.write("features", s.read("pending"))
	s.equal(run("Start-Routing; Start-Routing"), "")
	s.inOrder(s.read("calls"), "change Install-RemoteAccess", "systemctl enable RemoteAccess", "systemctl start RemoteAccess")
}

// TestWindowsResetWithoutAPI has a real containerd, whose network plugin then takes no pod off its network.
func TestWindowsResetWithoutAPI(t *testing.T) {
	long(t)
	t.Setenv("REGISTRY_PASSWORD", mark)
	s := newSite(t, strings.Replace(windowsFile, "  - {name: w1, address: 10.9.0.21, role: worker}\n", "", 1)).withWindowsPrograms().up()
	s.edit("cluster.yaml", windowsHost, "")
	s.slipway(0, "apply")
	s.disguise("win1")
	s.write("cluster.yaml", s.read("cluster.yaml")+strings.Replace(windowsHost, "}", declaredWindows+"}", 1))
	s.contains(s.slipway(0, "apply").stdout, "passed   windows")
	s.sh("win1", windowsState+`echo '{"metadata": {"name": "left", "namespace": "default", "uid": "left"}}' >pod.json
		systemctl stop kubelet; /opt/windows/linux/crictl --runtime-endpoint unix:///run/containerd/containerd.sock runp pod.json; touch plugin-needs-api`)
	s.slipway(0, "reset")
	s.equal(s.sh("win1", windowsState+"cat refusals; ls services; ls -d /etc/slipway /C:/k 2>/dev/null || true; "+
		"ps -eo stat,comm | grep -v ^Z | grep pause || true"), "")
}
