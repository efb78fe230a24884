package host

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/kevinburke/ssh_config"
)

// ConfigVariable names an ssh_config file that alone says how each host is reached, by its name in the cluster file.
const ConfigVariable = "SLIPWAY_SSH_CONFIG"

const systemConfig = "/etc/ssh/ssh_config"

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
		text, err := config.flatten(path, filepath.Dir(path), "Host *", new(0))
		if errors.Is(err, fs.ErrNotExist) && !config.exclusive {
			continue
		}
		var file *ssh_config.Config
		if err == nil {
			file, err = ssh_config.DecodeBytes([]byte(text))
		}
		if err != nil {
			return Config{}, fmt.Errorf("read %s: %w; correct it, or name a simpler file in %s", path, err, ConfigVariable)
		}
		config.files = append(config.files, file)
	}
	return config, nil
}

var (
	setting     = regexp.MustCompile(`^[^\w#]*(\w+)[\s=]+(.*?)\s*$`)
	words       = regexp.MustCompile(`"[^"]*"|\S+`)
	simpleMatch = regexp.MustCompile(`(?i)^(?:(?:final\s+)?all|(?:original)?host\s+(\S+))$`)
)

func configWords(value string) (list []string) {
	for _, word := range words.FindAllString(value, -1) {
		if strings.HasPrefix(word, "#") {
			break
		}
		list = append(list, strings.Trim(word, `"`))
	}
	return list
}

// flatten writes out each Include, because the parser refuses most Match lines, in included files too.
// A Match that asks more than the host's name applies to no host here: its condition may run a command.
func (c Config) flatten(path, folder, block string, opened *int) (flat string, _ error) {
	if *opened++; *opened > 1000 {
		return "", errors.New("it includes more than 1000 files, or itself")
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(string(text)) {
		parts := setting.FindStringSubmatch(strings.TrimSpace(line))
		if parts == nil {
			continue
		}
		switch line = parts[1] + " " + parts[2]; strings.ToLower(parts[1]) {
		case "host":
			block = "Host " + strings.Join(configWords(parts[2]), " ")
			line = block
		case "match":
			block = "Host !*"
			if match := simpleMatch.FindStringSubmatch(parts[2]); match != nil {
				block = "Host " + strings.ReplaceAll(cmp.Or(match[1], "*"), ",", " ")
			}
			line = block
		case "include":
			for _, name := range c.included(folder, parts[2]) {
				inner, err := c.flatten(name, folder, block, opened)
				if err != nil && !errors.As(err, new(*fs.PathError)) {
					return "", err
				}
				flat += inner + block + "\n"
			}
			continue
		}
		flat += line + "\n"
	}
	return flat, nil
}

func (c Config) included(folder, patterns string) (names []string) {
	for _, pattern := range configWords(patterns) {
		if rest, ok := strings.CutPrefix(pattern, "~/"); ok {
			pattern = filepath.Join(c.home, rest)
		} else if !filepath.IsAbs(pattern) {
			pattern = filepath.Join(folder, pattern)
		}
		found, _ := filepath.Glob(pattern) // one that is no pattern matches nothing
		names = append(names, found...)
	}
	return names
}

// all gives every value of a keyword, the strongest first.
func (c Config) all(alias, keyword string) []string {
	var values []string
	for _, file := range c.files {
		found, _ := file.GetAll(alias, keyword) // it fails only on Match, and those are gone
		values = append(values, found...)
	}
	return values
}
