package host

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-k8s/slipway/internal/spec"
)

// Login is everything needed to reach one host.
type Login struct {
	// Local is the machine on which Slipway runs, which needs only User.
	Local, Windows bool
	// Address is host:port, and KnownAs is the same as known_hosts has it.
	Address, KnownAs, User string
	// Jump is the last bastion on the way. It is nil with none, and with a ProxyCommand.
	Jump         *Login
	ProxyCommand string

	IdentityFiles, CertificateFiles []string
	// RequiredIdentity is the key that the cluster file names. The others may be missing.
	RequiredIdentity string
	IdentitiesOnly   bool
	// Agent is the path of the agent's socket.
	Agent string

	// KnownHostsFiles has first the one to which new keys are added. Strictness is StrictHostKeyChecking.
	KnownHostsFiles []string
	Strictness      string
	HashNames       bool
}

// route is the same for logins that can share a connection.
func (l *Login) route() string {
	if l == nil {
		return ""
	}
	return l.Jump.route() + l.ProxyCommand + ">" + l.User + "@" + l.Address
}

// Login resolves a host as 'ssh ADDRESS' would, with the cluster file's settings on top.
func (c Config) Login(host spec.Host) (Login, error) {
	given := host.SSH
	given.Address = cmp.Or(given.Address, host.Address.String())
	switch {
	case c.exclusive:
		// Nothing in the cluster file leads past the one configuration.
		if given = (spec.SSH{Address: host.Name, User: host.SSH.User}); len(c.all(host.Name, "HostName")) == 0 && host.Address.IsValid() {
			return c.resolve(given, host.Address.String(), 0)
		}
	case host.Local:
		return Login{Local: true, Address: "this machine", User: localUser()}, nil
	}
	return c.resolve(given, given.Address, 0)
}

// resolve takes the settings of given.Address. name is where that leads unless they have a HostName.
func (c Config) resolve(given spec.SSH, name string, depth int) (Login, error) {
	alias := given.Address
	first := func(keyword string) string { return cmp.Or(c.all(alias, keyword)...) }
	name, port := strings.ReplaceAll(cmp.Or(first("HostName"), name), "%h", alias), cmp.Or(first("Port"), "22")
	if given.Port != 0 {
		port = strconv.Itoa(given.Port)
	}
	login := Login{
		Address: net.JoinHostPort(name, port), KnownAs: net.JoinHostPort(strings.ToLower(name), port), User: cmp.Or(given.User, first("User"), localUser()),
		IdentityFiles:    c.all(alias, "IdentityFile"),
		CertificateFiles: c.all(alias, "CertificateFile"), IdentitiesOnly: strings.EqualFold(first("IdentitiesOnly"), "yes"),
		KnownHostsFiles: configWords(cmp.Or(first("UserKnownHostsFile"), "~/.ssh/known_hosts") + " " +
			cmp.Or(first("GlobalKnownHostsFile"), "/etc/ssh/ssh_known_hosts")),
		Strictness: strings.ToLower(first("StrictHostKeyChecking")), HashNames: strings.EqualFold(first("HashKnownHosts"), "yes"),
	}
	if other := first("HostKeyAlias"); other != "" {
		login.KnownAs = net.JoinHostPort(other, "22")
	}
	if len(login.IdentityFiles) == 0 && given.IdentityFile == "" {
		login.IdentityFiles = []string{"~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa"}
	}
	tokens := []string{"%d", c.home, "%h", name, "%n", alias, "%p", port, "%r", login.User, "%u", localUser(), "%%", "%"}
	inPath := strings.NewReplacer(append(tokens, "~/", c.home+"/")...).Replace
	for _, paths := range [][]string{login.IdentityFiles, login.CertificateFiles, login.KnownHostsFiles} {
		for i := range paths {
			paths[i] = inPath(paths[i])
		}
	}
	if login.Agent = os.ExpandEnv(inPath(first("IdentityAgent"))); login.Agent == "" || login.Agent == "SSH_AUTH_SOCK" {
		login.Agent = os.Getenv("SSH_AUTH_SOCK")
	}
	if given.IdentityFile != "" {
		login.RequiredIdentity = given.IdentityFile
		login.IdentityFiles = slices.Insert(login.IdentityFiles, 0, given.IdentityFile)
	}
	jumps := cmp.Or(given.Jump, first("ProxyJump"))
	if command := first("ProxyCommand"); jumps == "" && !strings.EqualFold(command, "none") {
		// A shell reads the line, and a login name may hold a backslash or a dollar sign.
		if tokens[9] = login.User; strings.ContainsAny(login.User, `\$`) {
			tokens[9] = "'" + login.User + "'"
		}
		login.ProxyCommand = strings.NewReplacer(tokens...).Replace(command)
	}
	return login, c.addJump(&login, jumps, given.IdentityFile, depth)
}

// addJump has the last bastion reached through those before it. As with ssh, only the first has a way of its own.
func (c Config) addJump(login *Login, jumps, identity string, depth int) error {
	hops, err := spec.ParseJumps(jumps)
	if err != nil || depth > 8 {
		return &ConnectError{fmt.Sprintf("The bastions %.100q cannot be followed.", jumps),
			"Write user@host:port, and keep the bastion itself out of the Host block that names it."}
	}
	if len(hops) == 0 {
		return nil
	}
	last := hops[len(hops)-1]
	last.Jump = jumps[:max(0, strings.LastIndex(jumps, ","))]
	jump, err := c.resolve(last, last.Address, depth+1)
	if login.Jump = &jump; identity != "" {
		jump.IdentityFiles = append(jump.IdentityFiles, identity)
	}
	return err
}

func localUser() string {
	if account, err := user.Current(); err == nil {
		return account.Username
	}
	return "root"
}
