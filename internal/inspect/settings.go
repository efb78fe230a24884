package inspect

import (
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/redact"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// set replaces an earlier value, as the last one counts.
func (c *Component) set(name, value, source string) {
	c.Settings = append(slices.DeleteFunc(c.Settings, func(s Setting) bool { return s.Name == name }), Setting{name, value, source})
}

func (c *Component) get(name string) string {
	if index := slices.IndexFunc(c.Settings, func(s Setting) bool { return s.Name == name }); index >= 0 {
		return c.Settings[index].Value
	}
	return ""
}

// addFlags takes --name=value, --name value and --name. A flag that is given again keeps both values.
func (c *Component) addFlags(args []string, sourceOf func(name, value string) string) {
	for i, arg := range args {
		name, value, joined := strings.Cut(arg, "=")
		if !flagName.MatchString(name) {
			continue
		}
		if !joined {
			if value = "true"; i+1 < len(args) && !strings.HasPrefix(args[i+1], "-") {
				value = args[i+1]
			}
		}
		source := sourceOf(name, value)
		if earlier := c.get(name); earlier != "" {
			value = earlier + ", then " + value
		}
		c.set(name, value, source)
	}
}

var flagName = regexp.MustCompile(`^--?[a-zA-Z][\w.-]*$`)

// configFlags name a program's configuration. Files that hold keys, such as a kubeconfig or the encryption's, are never read.
var configFlags = []string{"--config", "--config-file", "--use-file"}

// addConfigs reads the files that the flags name. onHost turns the program's own path into the host's, or into nothing.
func (c *Component) addConfigs(ctx context.Context, machine host.Reader, onHost func(string) string, paths ...string) (err error) {
	for _, flag := range configFlags {
		if named := onHost(c.get(flag)); path.IsAbs(named) {
			paths = []string{named}
		}
	}
	if folder := onHost(c.get("--config-dir")); path.IsAbs(folder) {
		dropIns, err := machine.List(ctx, folder)
		if err != nil {
			return err
		}
		paths = append(paths, slices.DeleteFunc(dropIns, func(name string) bool { return path.Ext(name) != ".conf" })...)
	}
	if len(paths) == 0 {
		return nil
	}
	texts, err := machine.Read(ctx, paths...)
	for _, name := range paths {
		flatten(name, texts[name], func(key, value string) { c.set(key, value, name) })
	}
	return err
}

// flatten gives each value of a configuration, by its path. It reads TOML, YAML, JSON, and blocks in braces as CoreDNS and keepalived have them.
func flatten(name, text string, emit func(key, value string)) {
	var tree map[string]any
	switch {
	case path.Ext(name) == ".toml":
		_ = toml.Unmarshal([]byte(text), &tree) // the program's own log names a broken one
	case yaml.Unmarshal([]byte(text), &tree) != nil:
		flattenBlocks(text, emit)
	}
	delete(tree, "apiVersion")
	delete(tree, "kind")
	walk("", tree, emit)
}

func walk(key string, value any, emit func(key, value string)) {
	switch typed := value.(type) {
	case nil:
	case map[string]any:
		for _, inner := range slices.Sorted(maps.Keys(typed)) {
			// As in {name: token, value: x}, where only the name says that the value is a secret.
			if name, ok := typed["name"].(string); ok && inner == "value" {
				walk(key+"."+name, typed[inner], emit)
			} else {
				walk(strings.TrimPrefix(key+"."+inner, "."), typed[inner], emit)
			}
		}
	case []any:
		for i, inner := range typed {
			walk(fmt.Sprintf("%s[%d]", key, i), inner, emit)
		}
	case float64:
		emit(key, strings.TrimSuffix(strings.TrimRight(fmt.Sprintf("%f", typed), "0"), "."))
	default:
		emit(key, fmt.Sprint(typed))
	}
}

func flattenBlocks(text string, emit func(key, value string)) {
	var blocks []string
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		head, opens := strings.CutSuffix(line, "{")
		switch word, rest, _ := strings.Cut(line, " "); {
		case opens:
			blocks = append(blocks, strings.TrimSpace(head))
		case line == "}" && len(blocks) > 0:
			blocks = blocks[:len(blocks)-1]
		case len(blocks) > 0 && line != "" && !strings.ContainsAny(line[:1], "#!"):
			emit(strings.Join(append(slices.Clone(blocks), word), "/"), strings.TrimSpace(rest))
		}
	}
}

var (
	moreSecretNames = regexp.MustCompile(`(?i)(pass|key-data|secretkey|apikey)$`)
	listIndex       = regexp.MustCompile(`(\[\d+\])+$`)
	// A path says where a secret is, and is none.
	harmless = regexp.MustCompile(`^(true|false|(/[\w.-]+){2,}|)$`)
)

func mask(settings []Setting, secrets *redact.Set) {
	for i, setting := range settings {
		name := listIndex.ReplaceAllString(setting.Name, "")
		if (spec.IsSecretName(name) || moreSecretNames.MatchString(name) || strings.HasSuffix(name, ".auth")) && !harmless.MatchString(setting.Value) {
			settings[i].Value = redact.Mask
		} else {
			settings[i].Value = secrets.String(setting.Value)
		}
	}
}
