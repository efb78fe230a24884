package host

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kevinburke/ssh_config"

	"github.com/slipway-k8s/slipway/internal/spec"
)

// ConfigVariable names an ssh_config file that alone says how each host is reached, by its name in the cluster file.
const ConfigVariable = "SLIPWAY_SSH_CONFIG"

const systemConfig = "/etc/ssh/ssh_config"

// Login is everything needed to reach one host.
type Login struct {
	// Address is host:port.
	Address, User string
	IdentityFiles []string
	// RequiredIdentity is the key that the cluster file names. The others may be missing.
	RequiredIdentity string
	IdentitiesOnly   bool
	KnownHostsFiles  []string
}

// Config is the user's ssh_config files, the strongest first.
type Config struct {
	files []*ssh_config.Config
	// exclusive is true when the files win over the cluster file.
	exclusive bool
	home      string
}

// LoadConfig reads ~/.ssh/config and the system's file, or only the file that ConfigVariable names.
func LoadConfig() (Config, error) {
	home, _ := os.UserHomeDir() // with no home there are no files in it
	config := Config{home: home}
	paths := []string{filepath.Join(home, ".ssh", "config"), systemConfig}
	if only := os.Getenv(ConfigVariable); only != "" {
		paths, config.exclusive = []string{only}, true
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) && !config.exclusive {
			continue
		}
		var file *ssh_config.Config
		if err == nil {
			file, err = ssh_config.DecodeBytes(withoutMatchBlocks(text))
		}
		// On the Red Hat family it includes files with Match lines that the parser refuses.
		if err != nil && path == systemConfig {
			continue
		}
		if err != nil {
			return Config{}, fmt.Errorf("read %s: %w; correct it, or name a simpler file in %s", path, err, ConfigVariable)
		}
		config.files = append(config.files, file)
	}
	return config, nil
}

// withoutMatchBlocks makes each Match block apply to no host. Their conditions can run commands, and the parser refuses most.
func withoutMatchBlocks(text []byte) []byte {
	return matchLine.ReplaceAll(text, []byte("Host !*"))
}

var matchLine = regexp.MustCompile(`(?im)^[ \t]*Match[ \t=].*$`)

// all gives every value of a keyword, the strongest first.
func (c Config) all(alias, keyword string) []string {
	var values []string
	for _, file := range c.files {
		found, _ := file.GetAll(alias, keyword) // it fails only on Match, and those are gone
		values = append(values, found...)
	}
	return values
}

// Login resolves a host as 'ssh ADDRESS' would, with the cluster file's settings on top.
func (c Config) Login(host spec.Host) (Login, error) {
	given, alias := host.SSH, cmp.Or(host.SSH.Address, host.Address.String())
	if c.exclusive {
		given, alias = spec.SSH{User: host.SSH.User}, host.Name
	}
	first := func(keyword string) string { return cmp.Or(c.all(alias, keyword)...) }
	for _, keyword := range []string{"ProxyJump", "ProxyCommand"} {
		if value := first(keyword); value != "" && !strings.EqualFold(value, "none") {
			return Login{}, &ConnectError{fmt.Sprintf("Your SSH configuration reaches %s with %s, which this Slipway cannot follow.", alias, keyword),
				"Run Slipway on a machine that reaches the hosts directly."}
		}
	}
	name := strings.ReplaceAll(cmp.Or(first("HostName"), alias), "%h", alias)
	if c.exclusive && first("HostName") == "" && host.Address.IsValid() {
		name = host.Address.String()
	}
	port := cmp.Or(first("Port"), "22")
	if given.Port != 0 {
		port = strconv.Itoa(given.Port)
	}
	login := Login{
		Address: net.JoinHostPort(name, port), User: cmp.Or(given.User, first("User"), localUser()),
		IdentityFiles: c.all(alias, "IdentityFile"), IdentitiesOnly: strings.EqualFold(first("IdentitiesOnly"), "yes"),
		KnownHostsFiles: slices.Concat(
			strings.Fields(cmp.Or(first("UserKnownHostsFile"), "~/.ssh/known_hosts")),
			strings.Fields(cmp.Or(first("GlobalKnownHostsFile"), "/etc/ssh/ssh_known_hosts"))),
	}
	if len(login.IdentityFiles) == 0 && given.IdentityFile == "" {
		login.IdentityFiles = []string{"~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa"}
	}
	tokens := strings.NewReplacer("~/", c.home+"/", "%d", c.home, "%h", name, "%r", login.User, "%%", "%")
	for _, paths := range [][]string{login.IdentityFiles, login.KnownHostsFiles} {
		for i := range paths {
			paths[i] = tokens.Replace(paths[i])
		}
	}
	if given.IdentityFile != "" {
		login.RequiredIdentity = given.IdentityFile
		login.IdentityFiles = slices.Insert(login.IdentityFiles, 0, given.IdentityFile)
	}
	return login, nil
}

func localUser() string {
	if account, err := user.Current(); err == nil {
		return account.Username
	}
	return "root"
}
