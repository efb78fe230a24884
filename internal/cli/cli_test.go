package cli

import (
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/crypto/ssh"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/host"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"slipway": func() { os.Exit(Main()) }})
}

// TestScripts runs the program as a user would. Every host's SSH address leads to a listener that only counts and hangs up.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata", Setup: setUp, RequireExplicitExec: true, Cmds: map[string]func(*testscript.TestScript, bool, []string){
		// exits CODE ARG... runs slipway.
		"exits": func(script *testscript.TestScript, _ bool, args []string) {
			got := "exit status 0"
			if err := script.Exec("slipway", args[1:]...); err != nil {
				got = err.Error()
			}
			if got != "exit status "+args[0] {
				script.Fatalf("got %s", got)
			}
		},
		// connections COUNT checks how many have been opened so far.
		"connections": func(script *testscript.TestScript, _ bool, args []string) {
			if got := fmt.Sprint(script.Value(connections{}).(*atomic.Int32).Load()); got != args[0] {
				script.Fatalf("got %s connections", got)
			}
		},
		// pad FILE BYTES makes a file longer by a comment.
		"pad": func(script *testscript.TestScript, _ bool, args []string) {
			size, err := strconv.Atoi(args[1])
			script.Check(err)
			script.Check(os.WriteFile(script.MkAbs(args[0]), []byte(script.ReadFile(args[0])+strings.Repeat("#", size)), 0o600))
		},
	}})
}

type connections struct{}

func setUp(env *testscript.Env) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	env.Defer(func() { _ = listener.Close() })
	count := new(atomic.Int32)
	env.Values[connections{}] = count
	go func() {
		for socket, err := listener.Accept(); err == nil; socket, err = listener.Accept() {
			count.Add(1)
			_ = socket.Close()
		}
	}()
	var bundle strings.Builder
	if err := artifact.NewWriter(&bundle).Finish(nil); err != nil {
		return err
	}
	block, err := ssh.MarshalPrivateKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), "")
	if err != nil {
		return err
	}
	env.Setenv("HOME", env.WorkDir)
	env.Setenv(host.ConfigVariable, filepath.Join(env.WorkDir, "ssh_config"))
	for name, content := range map[string]string{
		"empty.tar": bundle.String(), "key": string(pem.EncodeToMemory(block)),
		"ssh_config": fmt.Sprintf("Host *\n HostName 127.0.0.1\n Port %d\n IdentityFile ~/key\n", listener.Addr().(*net.TCPAddr).Port),
	} {
		if err := os.WriteFile(filepath.Join(env.WorkDir, name), []byte(content), 0o600); err != nil {
			return err
		}
	}
	return nil
}
