package host

import (
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"time"
)

// startProxy runs a ProxyCommand, whose input and output are the connection.
func startProxy(line string) (net.Conn, error) {
	command := exec.Command("/bin/sh", "-c", "exec "+line)
	if runtime.GOOS == "windows" {
		command = exec.Command("cmd", "/c", line)
	}
	ours, theirs := net.Pipe()
	command.Env, command.Stdout, command.Stderr, command.WaitDelay = childEnvironment(), theirs, os.Stderr, time.Second
	stdin, err := command.StdinPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return nil, err
	}
	go func() {
		_, _ = io.Copy(stdin, theirs) // it ends when either side does
		_ = command.Process.Kill()
	}()
	go func() {
		_ = command.Wait() // it has said what went wrong
		_ = theirs.Close()
	}()
	return ours, nil
}
