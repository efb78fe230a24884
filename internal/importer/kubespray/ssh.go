package kubespray

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/google/shlex"

	"github.com/slipway-k8s/slipway/internal/spec"
)

// loginOf has the host's name for an address when the inventory gives none, as Ansible does.
func loginOf(s *scope) spec.SSH {
	return spec.SSH{
		Address:      cmp.Or(s.get("ansible_host", "ansible_ssh_host").text(), s.host.name),
		Port:         s.get("ansible_port", "ansible_ssh_port").number(),
		User:         s.get("ansible_user", "ansible_ssh_user").text(),
		IdentityFile: s.get("ansible_ssh_private_key_file", "ansible_private_key_file").text(),
	}
}

func target(user, address, port string) string {
	return strings.TrimSuffix(strings.TrimPrefix(user+"@"+address, "@")+":"+port, ":")
}

func bastionOf(s *scope) string {
	login, port := loginOf(s), ""
	if login.Port != 0 {
		port = fmt.Sprint(login.Port)
	}
	return target(login.User, login.Address, port)
}

// jumpOf finds a bastion among ssh's options. The variable counts as carried over only if it says nothing else.
func jumpOf(s *scope) (jump string) {
	for _, name := range []string{"ansible_ssh_common_args", "ansible_ssh_extra_args"} {
		given := s.get(name)
		line := parseSSH(given.peek())
		found, whole := cmp.Or(line.options["J"], line.options["proxyjump"]), len(line.options) == 1
		if command := line.options["proxycommand"]; command != "" {
			proxy := parseSSH(command)
			if len(proxy.words) == 2 && path.Base(proxy.words[0]) == "ssh" && proxy.options["W"] == "%h:%p" {
				found = target(proxy.options["l"], proxy.words[1], proxy.options["p"])
			}
			whole = whole && proxy.options["i"] == "" && proxy.options["F"] == ""
		}
		if _, err := spec.ParseJumps(found); err != nil || found == "" {
			continue
		}
		if jump = found; whole {
			given.carry()
		} else {
			given.leave("all but the bastion; put the rest in ~/.ssh/config")
		}
	}
	return jump
}

// sshLine is a command line of ssh. options are by their letter, and those of -o by their name in lower case.
type sshLine struct {
	options map[string]string
	words   []string
}

func parseSSH(text string) sshLine {
	line := sshLine{options: map[string]string{}}
	rest, _ := shlex.Split(text) // what does not split is reported as not carried over
	for ; len(rest) > 0; rest = rest[1:] {
		if len(rest[0]) < 2 || rest[0][0] != '-' {
			line.words = append(line.words, rest[0])
			continue
		}
		name, argument := rest[0][1:2], rest[0][2:]
		if argument == "" && len(rest) > 1 && slices.Contains(strings.Split("BbcDEeFIiJLlmOoPpQRSWw", ""), name) {
			rest, argument = rest[1:], rest[1]
		}
		if at := strings.IndexAny(argument, "= "); name == "o" && at > 0 {
			name, argument = strings.ToLower(argument[:at]), strings.TrimLeft(argument[at:], "= ")
		}
		line.options[name] = argument
	}
	return line
}
