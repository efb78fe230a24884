package host

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/slipway-k8s/slipway/internal/spec"
)

const userConfig = `Include conf.d/*.conf
Match exec "false"
  User wrong
Match host rack2,rack3
  User racks
Host behind # a comment
  ProxyJump outer,me@inner:2222
Host outer
  HostName 203.0.113.1
Host piped
  ProxyCommand nc %h %p
Host loop
  ProxyJump loop
Host one
  Port=2201
Host *
  User admin
  IdentityFile ~/.ssh/%r_key
`

func TestLogin(t *testing.T) {
	home := t.TempDir()
	if err := os.CopyFS(home, fstest.MapFS{".ssh/config": {Data: []byte(userConfig)},
		".ssh/conf.d/racks.conf": {Data: []byte("Host rack1\r\n\tHostName 10.0.0.50\r\n\tPort 2200\r\n")}}); err != nil {
		t.Fatal(err)
	}
	t.Setenv("HOME", home)
	for _, c := range []struct {
		given            spec.SSH
		local, exclusive bool
		want             string
	}{
		{want: ">admin@10.0.0.5:22 [~/.ssh/admin_key"},
		{given: spec.SSH{Address: "rack1"}, want: ">admin@10.0.0.50:2200"},
		{given: spec.SSH{Address: "rack3"}, want: ">racks@rack3:22"},
		{given: spec.SSH{Address: "rack1", Port: 22, User: "ops", IdentityFile: "/key"}, want: ">ops@10.0.0.50:22 [/key ~/.ssh/ops_key"},
		{given: spec.SSH{Address: "behind"}, want: ">admin@203.0.113.1:22>me@inner:2222>admin@behind:22"},
		{given: spec.SSH{Address: "behind", Jump: "gate"}, want: ">admin@gate:22>admin@behind:22"},
		{given: spec.SSH{Address: "piped", Port: 23}, want: "nc piped 23>admin@piped:23"},
		{given: spec.SSH{Address: "loop"}, want: "cannot be followed"},
		{local: true, want: "@this machine"},
		// The lab counts on this: nothing in the cluster file leads past the one configuration.
		{given: spec.SSH{Address: "piped", Port: 22, IdentityFile: "/key", Jump: "gate"}, local: true, exclusive: true,
			want: "|>admin@10.0.0.5:2201 [~/.ssh/admin_key]"},
	} {
		t.Setenv(ConfigVariable, map[bool]string{true: filepath.Join(home, ".ssh/config")}[c.exclusive])
		config, loadErr := LoadConfig()
		login, err := config.Login(spec.Host{Name: "one", Address: netip.MustParseAddr("10.0.0.5"), SSH: c.given, Local: c.local})
		if got := strings.ReplaceAll(fmt.Sprintln("|"+login.route(), login.IdentityFiles, loadErr, err), home, "~"); !strings.Contains(got, c.want) {
			t.Errorf("%+v gave %swant %s", c.given, got, c.want)
		}
	}
}
