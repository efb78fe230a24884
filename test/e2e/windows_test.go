//go:build e2e && linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// TestWindowsScripts needs no lab.
func TestWindowsScripts(t *testing.T) {
	s := newSite(t, "")
	judge := func(paths ...string) string {
		return s.tool(".", append([]string{"env", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1", "POWERSHELL_TELEMETRY_OPTOUT=1", s.powerShell() + "/pwsh",
			"-NoProfile", "-File", "../windows/syntax.ps1"}, paths...)...)
	}
	scripts := strings.Fields(s.tool(".", "find", "../../internal", "-name", "*.ps1"))
	s.contains(strings.Join(scripts, " "), "enter.ps1", "teardown.ps1")
	s.equal(judge(scripts...), "")

	later := []string{"$a ? 1 : 2", "$a ?? 1", "${a}?.b", "Out-Null && Out-Null", "Out-Null &", `"` + "`e" + `"`, "'é'", "1u", "$IsWindows",
		"[IO.File]::Move(1, 2, $true)", "ConvertFrom-Json -AsHashtable", "Join-String", "New-Service -SecurityDescriptorSddl x"}
	s.write("later.ps1", strings.Join(later, "\n"))
	faults := judge(filepath.Join(s.folder, "later.ps1"))
	for i := range later {
		s.contains(faults, fmt.Sprintf("later.ps1:%d: ", i+1))
	}
}

const windowsHost = "  - {name: win1, address: 10.9.0.31, role: worker}\n"

const windowsFile = `name: e2e-windows
kubernetes:
  version: 1.33.4
  patches:
    kubeadm:
      apiServer:
        extraArgs:
          - {name: feature-gates, value: MutatingAdmissionPolicy=true}
          - {name: runtime-config, value: "admissionregistration.k8s.io/v1alpha1=true,admissionregistration.k8s.io/v1beta1=true"}
registries: [{name: "registry.example.test:5000", mirrors: ["http://10.9.0.1:5000"], username: me, passwordEnv: REGISTRY_PASSWORD}]
ingress: {controller: none}
hosts:
  - {name: cp1, address: 10.9.0.11, role: control-plane}
  - {name: w1, address: 10.9.0.21, role: worker}
` + windowsHost

const declaredWindows = ", os: windows, ssh: {user: Administrator}"

// disguise has both the cluster and the host pass it off as Windows.
func (s site) disguise(host string) {
	policy, err := os.ReadFile("../windows/disguise.yaml")
	s.check(err)
	s.sh("cp1", "kubectl apply -f - <<'END'\n"+string(policy)+"END")
	s.becomeWindows(host)
}

const windowsState = "cd /var/lib/windows; "

func (s site) windowsIsWhole() {
	s.Helper()
	s.equal(s.sh("win1", windowsState+"cat refusals; : >changes"), "")
	s.slipway(0, "plan", "--exit-code")
}

// TestWindows takes a Windows worker through its life, with the stand-in of test/windows.
func TestWindows(t *testing.T) {
	long(t)
	t.Setenv("REGISTRY_PASSWORD", mark)
	s := newSite(t, windowsFile).withWindowsPrograms().up()
	commandLines := watchCommandLines()
	defer commandLines()
	s.edit("cluster.yaml", windowsHost, "")
	linuxOnly := s.read("cluster.yaml")

	s.step("a cluster starts on flannel's own values", func(s site) {
		s.slipway(0, "apply")
		s.contains(s.sh("w1", "ip -details link show flannel.1"), "dstport 8472")
		s.disguise("win1")
	})
	s.step("doctor names the traps of a node that joined by hand", plantsWindowsNode)
	s.write("cluster.yaml", linuxOnly+strings.Replace(windowsHost, "}", declaredWindows+"}", 1))
	s.step("check names an unfit host", func(s site) {
		undo := s.edit("cluster.yaml", declaredWindows, "")
		s.contains(s.refused("host-unreachable", "check"), "'os: windows'")
		undo()
		s.sh("win1", windowsState+"echo 8192 >integrity")
		s.contains(s.refused("host-unreachable", "check"), "is no administrator")
		s.sh("win1", windowsState+"echo 12288 >integrity; echo 17763 >build")
		s.contains(s.refused("windows-unsupported", "check"), "데이터 센터", "17763")
		s.sh("win1", windowsState+"echo 20348 >build")
		s.contains(s.slipway(0, "check").stdout, "windows-feature-missing")
		s.contains(s.slipway(0, "plan").stdout, "Pod traffic between nodes will pause", "remove flannel.1", "win1: Reboot", "+  criSocket: npipe:")
		s.equal(s.sh("win1", windowsState+"cat changes; ls /C:"), "Windows\netc\nvar")
	})
	s.step("apply moves the network, reboots the host, joins it and outlives the switch", func(s site) {
		s.contains(s.slipway(0, "apply").stdout, "passed   windows")
		s.windowsIsWhole()
		s.contains(s.sh("w1", "ip -details link show flannel.4096; test ! -e /sys/class/net/flannel.1"), "dstport 4789")
		s.equal(s.sh("cp1",
			`kubectl get node win1 -o jsonpath='{.spec.taints[*].value}'; echo; kubectl get pods -A --field-selector spec.nodeName=win1 -o name`), "windows")
		s.contains(s.sh("win1", "cat /etc/cni/net.d/* /etc/containerd/certs.d/registry.example.test5000/hosts.toml"), `.3"}]]`, "10.9.0.1:5000")
	})
	s.step("a second run changes nothing, and looking finds nothing wrong", func(s site) {
		s.contains(s.slipway(0, "apply").stdout, "No changes")
		s.equal(fmt.Sprint(s.diagnose("doctor").unusual()), "[]")
		s.contains(s.slipway(0, "inspect").stdout, "Windows service", "C:/k/flanneld.exe", "/etc/slipway/services/kubelet.conf")
		s.equal(s.sh("win1", windowsState+"cat changes"), "")
	})
	s.step("no secret shows", func(s site) {
		shown := s.transcript.String() + s.read("apply.log") + commandLines()
		for secret := range strings.FieldsSeq(s.sh("win1", "sed -n 's/^ *token: //p' /etc/kubernetes/{flanneld,kube-proxy}.conf; echo "+mark)) {
			if strings.Contains(shown, secret) {
				s.Errorf("%s shows", secret)
			}
		}
	})
	s.step("a stopped service and a revoked token are named and mended", func(s site) {
		s.sh("win1", "systemctl stop kube-proxy")
		s.firstIs(fault{rule: "windows-networking-missing", says: "kube-proxy does not run"}, "doctor")
		s.sh("win1", "systemctl start kube-proxy")
		s.sh("cp1", "kubectl -n kube-flannel delete secret --selector slipway/node=win1")
		s.firstIs(fault{rule: "windows-networking-missing", says: "flanneld has no token", settles: true}, "doctor")
		revoked := s.sh("win1", "sha256sum /etc/kubernetes/flanneld.conf")
		if s.slipway(0, "apply"); s.sh("win1", "sha256sum /etc/kubernetes/flanneld.conf") == revoked {
			s.Error("the revoked token is back")
		}
		s.windowsIsWhole()
	})
	s.step("it is upgraded, and its services come back from a reboot", func(s site) {
		s.edit("cluster.yaml", "1.33.4", "1.34.3")
		s.inOrder(s.slipway(0, "apply").stdout, "cp1: Update the control plane done", "win1: Update the kubelet done",
			"win1: Start kube-proxy done", "passed   windows")
		s.equal(s.sh("cp1", nodeVersions), "cp1 v1.34.3 w1 v1.34.3 win1 v1.34.3")
		s.slipway(0, "reboot", "win1")
		s.contains(s.slipway(0, "verify").stdout, "passed   windows")
		s.windowsIsWhole()
	})
	s.step("reset takes all back, and the tokens with it", func(s site) {
		s.slipway(0, "reset", "win1")
		s.equal(s.sh("win1", windowsState+"cat refusals; ls services; "+
			"ls -d rule-* /C:/{k,opt,run} /etc/{slipway,kubernetes,cni,containerd} /var/lib/kubelet /sys/class/net/flannel* 2>/dev/null || true"), "")
		s.awaitOn("cp1", "! kubectl get secrets -A | grep on-win1")
	})
	s.step("with PowerShell as its shell and another adapter, a failure at each step is named and outlived", func(s site) {
		s.sh("win1", windowsState+`echo 이더넷 >adapter; : >features; sed -i s/cmd.exe/shell.exe/ /etc/passwd`)
		for _, broken := range [][2]string{
			{"icacls", "Close the folders"}, {"Enable-WindowsOptionalFeature", "Turn on the features"}, {"Restart-Computer", "Reboot"},
			{"New-NetFirewallRule", "Open the firewall"},
			{"csc", "Build the keeper"}, {"sc", "Install containerd"}, {"ctr", "Load images"}, {"kubeadm", "Join the cluster"},
			{"Start-Service-flanneld", "Start flanneld"}, {"Start-Service-kube-proxy", "Start kube-proxy"},
		} {
			s.sh("win1", windowsState+"touch fail-"+broken[0])
			s.contains(s.slipway(1, "apply").stderr, "win1: "+broken[1], broken[0]+" 실패")
		}
		s.contains(s.slipway(0, "apply").stdout, "passed   windows")
		s.windowsIsWhole()
	})
	s.step("a host that leaves the file is wiped, and the network moves back", func(s site) {
		s.write("cluster.yaml", strings.Replace(linuxOnly, "1.33.4", "1.34.3", 1))
		s.contains(s.slipway(0, "apply", "--prune").stdout, "win1: Remove what Slipway put there done", "remove flannel.4096")
		s.sh("win1", "test ! -e /etc/slipway")
	})
}

const plantedNode = `kubectl create -f - <<'END'
{apiVersion: v1, kind: Node, metadata: {name: byhand, labels: {kubernetes.io/os: windows}}, status: {addresses: [{type: InternalIP, address: 10.9.0.99}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: iis}, spec: {nodeName: byhand, tolerations: [{operator: Exists}], containers: [{name: iis, image: iis}]}}
END
kubectl patch pod iis --subresource=status --patch '{"status": {"phase": "Running", "podIP": "172.22.5.9", "podIPs": [{"ip": "172.22.5.9"}]}}'`

func plantsWindowsNode(s site) {
	s.sh("cp1", plantedNode)
	defer s.sh("cp1", "kubectl delete pod iis --force; kubectl delete node byhand")
	s.saveKubeconfig()
	s.inOrder(s.slipway(3, "doctor", "--kubeconfig", "kubeconfig", "--no-probes").stdout,
		"windows-vxlan", "VNI 1 and UDP port 8472", "windows-networking-missing", "flannel has never run and no pod runs kube-proxy", "windows-pod-range",
		"default/iis has 172.22.5.9")
}
