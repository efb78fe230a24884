package host

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/kevinburke/ssh_config"

	"github.com/slipway-k8s/slipway/internal/spec"
)

const userConfig = `Match exec "false"
  User wrong
Host rack1
  HostName 10.0.0.50
  Port 2200
Host behind
  ProxyJump bastion
Host one
  Port 2201
Host *
  User admin
  IdentityFile ~/.ssh/%r_key
`

func TestLogin(t *testing.T) {
	file, err := ssh_config.DecodeBytes(withoutMatchBlocks([]byte(userConfig)))
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		given     spec.SSH
		exclusive bool
		want      string
	}{
		{spec.SSH{}, false, "10.0.0.5:22 admin [/home/me/.ssh/admin_key]"},
		{spec.SSH{Address: "rack1"}, false, "10.0.0.50:2200 admin"},
		{spec.SSH{Address: "rack1", Port: 22, User: "ops", IdentityFile: "/key"}, false, "10.0.0.50:22 ops [/key /home/me/.ssh/ops_key]"},
		{spec.SSH{Address: "behind"}, false, "ProxyJump"},
		// The lab counts on this: nothing in the cluster file leads past the one configuration.
		{spec.SSH{Address: "rack1", Port: 22, IdentityFile: "/key"}, true, "10.0.0.5:2201 admin [/home/me/.ssh/admin_key]"},
	} {
		config := Config{[]*ssh_config.Config{file}, c.exclusive, "/home/me"}
		login, err := config.Login(spec.Host{Name: "one", Address: netip.MustParseAddr("10.0.0.5"), SSH: c.given})
		if got := fmt.Sprintln(login.Address, login.User, login.IdentityFiles, err); !strings.Contains(got, c.want) {
			t.Errorf("%+v gave %swant %s", c.given, got, c.want)
		}
	}
}
