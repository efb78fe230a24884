package lab

import (
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Exec replaces this process with a command on the lab's LAN. It returns only on failure.
// Twins have the real hosts' addresses, so every way that the caller has to a host is replaced by the lab's.
func (l *Lab) Exec(command []string) error {
	program, err := exec.LookPath(command[0])
	if err != nil {
		return err
	}
	lan, err := l.lanProcess()
	if err != nil {
		return err
	}
	runtime.LockOSThread()
	var m mounter
	m.do("join the lab's LAN", func() error { return enterNetwork(lan) })
	m.do("make a mount namespace", func() error { return unix.Unshare(unix.CLONE_NEWNS) })
	m.mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, "")
	covers := map[string]string{"/etc/ssh/ssh_config": "ssh_config", "/etc/hosts": "etc_hosts"}
	// ssh takes the home folder from the account, not from HOME.
	if account, err := user.LookupId("0"); err == nil {
		covers[filepath.Join(account.HomeDir, ".ssh/config")] = "ssh_config"
	}
	for target, source := range covers {
		if _, err := os.Stat(target); err == nil {
			m.mount(l.path(source), target, "", unix.MS_BIND, "")
			m.mount("", target, "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY, "")
		}
	}
	if m.err != nil {
		return m.err
	}
	environment := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(entry), "=")
		return slices.Contains([]string{"SSH_AUTH_SOCK", "KUBECONFIG", "SLIPWAY_SSH_CONFIG", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"}, name)
	})
	environment = append(environment, "SLIPWAY_SSH_CONFIG="+l.path("ssh_config"), "KUBECONFIG="+l.path("kubeconfig"))
	return fmt.Errorf("run %s: %w", command[0], unix.Exec(program, command, environment))
}
