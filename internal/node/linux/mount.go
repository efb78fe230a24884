package linux

import (
	"fmt"
	"strings"

	"github.com/slipway-k8s/slipway/internal/node"
)

// The services do not start without it, as they would fill the first disk with new, empty data.
// By default a mount comes before local-fs.target, which is a cycle where the disk needs the network.
const mountUnit = `[Unit]
Description=%[2]s's data on another disk
DefaultDependencies=no
After=local-fs.target
Before=%[3]s umount.target
Conflicts=umount.target
RequiresMountsFor=%[1]s

[Mount]
What=%[1]s/%[2]s
Where=/var/lib/%[2]s
Type=none
Options=bind

[Install]
RequiredBy=%[3]s
`

// DataMount binds a folder of another disk over one in /var/lib, so that every program still finds its usual path. users are the units that need it.
// Until it is in use, it replaces a mount that is there. That one would else take the data, and the next boot would hide it.
func DataMount(folder, name string, users []string, inUse bool) node.Service {
	unit := "var-lib-" + name + ".mount"
	text := fmt.Sprintf(mountUnit, folder, name, strings.Join(users, " "))
	return node.Service{Unit: unit, NextBoot: inUse, Files: node.Files{node.Config("/etc/systemd/system/"+unit, text)}}
}
