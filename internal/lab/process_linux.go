package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
)

// ProcessCommand is the hidden command line by which the lab starts its own processes. It must lead to RunProcess.
const ProcessCommand = "lab-process"

// A lab has one process that holds the LAN, and for each running twin a supervisor and its init, which for a VM is QEMU.
const (
	roleLAN        = "lan"
	roleSupervisor = "supervisor"
	roleInit       = "init"
)

const bootLog = "boot.log"

func groupOf(role string, host Host) string {
	if role == roleLAN {
		return roleLAN
	}
	return role + "-" + host.Name
}

// spawn starts one of the lab's processes. It does nothing until it is in its cgroups and prepare has passed,
// and it exits if we die before then, so no process can escape Down.
func (l *Lab) spawn(role string, host Host, namespaces uintptr, prepare func(pid int) error) (*exec.Cmd, error) {
	log, err := os.OpenFile(l.logOf(role, host), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	process := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{"slipway", ProcessCommand, role, l.Name, host.Name},
		Dir: "/", Env: []string{}, Stdout: log, Stderr: log,
		SysProcAttr: &syscall.SysProcAttr{Setsid: true, Cloneflags: namespaces},
	}
	release, err := process.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := process.Start(); err != nil {
		return nil, fmt.Errorf("start the lab's %s process, which needs CAP_SYS_ADMIN: %w", role, err)
	}
	err = l.place(process.Process.Pid, groupOf(role, host))
	if err == nil && prepare != nil {
		err = prepare(process.Process.Pid)
	}
	if err == nil {
		_, err = release.Write([]byte{1})
	}
	if err = errors.Join(err, release.Close()); err != nil {
		_ = process.Wait() // it exits because it was not released
		return nil, err
	}
	return process, nil
}

func (l *Lab) logOf(role string, host Host) string {
	if role == roleLAN {
		return l.path("lan.log")
	}
	return l.disk(host, bootLog)
}

// RunProcess is the body of a process that spawn started.
func RunProcess(ctx context.Context, role, labName, hostName string) error {
	if _, err := io.ReadFull(os.Stdin, make([]byte, 1)); err != nil {
		return errors.New("the command that started this process gave up")
	}
	lab, err := Open(labName)
	if err != nil {
		return err
	}
	if role == roleLAN {
		return lab.holdLAN(ctx)
	}
	hosts, err := lab.Select([]string{hostName})
	if err != nil {
		return err
	}
	if role == roleSupervisor {
		return lab.supervise(ctx, hosts[0])
	}
	if lab.IsVM(hosts[0]) {
		return lab.bootVM(hosts[0])
	}
	// Anywhere else, boot would rearrange the machine's own mounts.
	if os.Getpid() != 1 {
		return errors.New("a twin boots only in namespaces of its own")
	}
	return lab.boot(hosts[0])
}

// supervise is a twin's firmware: it boots it, and boots it again when it asks to reboot.
func (l *Lab) supervise(ctx context.Context, host Host) error {
	namespaces := uintptr(syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC | syscall.CLONE_NEWNET)
	plugIn := func(pid int) error { return l.plugIn(host, pid) }
	if l.IsVM(host) {
		namespaces, plugIn = 0, func(int) error { return l.plugInTap(host) }
	}
	for {
		init, err := l.spawn(roleInit, host, namespaces, plugIn)
		if err != nil {
			return err
		}
		ended := init.Wait()
		if err := errors.Join(l.unplug(host), l.clear(ctx, groupOf(roleInit, host))); err != nil {
			return err
		}
		// reboot(2) in a PID namespace ends its init with SIGHUP.
		if status, ok := init.ProcessState.Sys().(syscall.WaitStatus); !ok || status.Signal() != syscall.SIGHUP {
			return ended
		}
	}
}
