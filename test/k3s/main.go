//go:build e2e && linux

// Command k3s stands in for k3s in tests. It runs the kit's etcd, Kubernetes, containerd and flannel in k3s's folders,
// and refuses every key, flag and order that k3s's documentation and source do not allow. Where k3s only warns, it refuses too.
package main

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/klauspost/compress/zstd"
)

// version is set when it is built.
var version string

const (
	data            = "/var/lib/rancher/k3s"
	adminKubeconfig = "/etc/rancher/k3s/k3s.yaml"
	socket          = "/run/k3s/containerd/containerd.sock"
	// refusals is for the test, which wants it empty.
	refusals = "/var/log/k3s-refusals"
)

var bin = data + "/data/" + version + "/bin"

func main() {
	log.SetFlags(0)
	must(os.Setenv("PATH", bin+":"+os.Getenv("PATH")))
	switch command := strings.Join(os.Args[1:], " "); {
	case command == "--version":
		fmt.Printf("k3s version %s (stand-in)\n", version)
	case command == "certificate rotate":
		rotate()
	case os.Args[1] == "kubectl" || os.Args[1] == "crictl":
		unpack()
		must(syscall.Exec(bin+"/"+os.Args[1], os.Args[1:], append(os.Environ(), "KUBECONFIG="+adminKubeconfig, "CONTAINER_RUNTIME_ENDPOINT=unix://"+socket)))
	case os.Args[1] == "server" || os.Args[1] == "agent":
		c := configure(os.Args[1], os.Args[2:])
		unpack()
		if c.role == "server" {
			startServer(c)
		}
		runAgent(c)
	default:
		refuse("k3s has no command %q", command)
	}
}

func refuse(format string, args ...any) {
	write(refusals, read(refusals)+fmt.Sprintf(format+"\n", args...))
	log.Fatalf(format, args...)
}

func must(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// read is empty for a file that is not there.
func read(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

func write(path, text string) {
	must(os.MkdirAll(filepath.Dir(path), 0o755))
	must(os.WriteFile(path, []byte(text), 0o600))
}

// unpack takes the programs, which k3s has inside itself, out of the air-gap archive.
func unpack() {
	if exists(bin) {
		return
	}
	file, err := os.Open(data + "/agent/images/k3s-airgap-images.tar.zst")
	if err != nil {
		refuse("k3s would pull its images, as %v", err)
	}
	plain, err := zstd.NewReader(file)
	must(err)
	must(os.MkdirAll(filepath.Dir(bin), 0o755))
	partial, err := os.MkdirTemp(filepath.Dir(bin), "partial")
	must(err)
	for archive := tar.NewReader(plain); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		must(err)
		program, err := os.OpenFile(partial+"/"+filepath.Base(header.Name), os.O_CREATE|os.O_WRONLY, 0o755)
		must(err)
		_, err = io.CopyN(program, archive, header.Size)
		must(errors.Join(err, program.Close()))
	}
	if made := read(partial + "/VERSION"); made != version {
		refuse("k3s %s has the images of %s", version, made)
	}
	if os.Rename(partial, bin) != nil {
		must(os.RemoveAll(partial)) // another was first
	}
}

// keep runs a program for as long as this one lives, and no longer.
func keep(args ...string) {
	command := exec.Command(args[0], args[1:]...)
	output, err := os.OpenFile("/var/log/k3s-"+args[0], os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	command.Stdout, command.Stderr, command.SysProcAttr = output, output, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	command.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "NOTIFY_SOCKET=") })
	must(err)
	earlier := len(read(output.Name()))
	must(command.Start())
	go func() {
		err := command.Wait()
		said := read(output.Name())[earlier:]
		if args[0] == "etcd" && strings.Contains(said, "member has been permanently removed") {
			write(etcdFolder+"/tombstone", "")
		}
		log.Fatalf("%s has ended with %v:\n%s", args[0], err, said[max(0, len(said)-1500):])
	}()
}

func run(input string, args ...string) (string, error) {
	var stderr strings.Builder
	command := exec.Command(args[0], args[1:]...)
	command.Stdin, command.Stderr = strings.NewReader(input), &stderr
	output, err := command.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w: %s", args[0], err, &stderr)
	}
	return strings.TrimSpace(string(output)), err
}

// until tries for a quarter of an hour.
func until(try func() (string, error)) string {
	ticks := time.Tick(time.Second)
	for range 900 {
		output, err := try()
		if err == nil {
			return output
		}
		log.Printf("waiting: %.300s", err)
		<-ticks
	}
	panic("it waited too long")
}

func succeed(input string, args ...string) string {
	return until(func() (string, error) { return run(input, args...) })
}

func notifyReady() {
	systemd, err := net.Dial("unixgram", os.Getenv("NOTIFY_SOCKET"))
	must(err)
	_, err = systemd.Write([]byte("READY=1\n"))
	must(err)
}
