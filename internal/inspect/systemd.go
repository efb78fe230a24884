package inspect

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/host"
)

// programs are those whose units belong to a cluster, whatever the units are called. Each has its default configuration, if any.
var programs = map[string]string{
	"containerd": "/etc/containerd/config.toml", "crio": "", "cri-dockerd": "", "kubelet": "", "kube-proxy": "", "flanneld": "",
	"etcd": "", "kube-apiserver": "", "kube-controller-manager": "", "kube-scheduler": "", "keepalived": "/etc/keepalived/keepalived.conf",
	"haproxy": "", "k3s": "",
}

var (
	execStart       = regexp.MustCompile(`^\{ path=(\S+) ; argv\[\]=(.*?) ; ignore_errors=`)
	environmentFile = regexp.MustCompile(`(?m)^EnvironmentFiles=(.*) \(ignore_errors`)
	// etcd takes every flag as a variable too, which is how Kubespray sets it up.
	etcdVariable = regexp.MustCompile(`(?m)(?:^|^Environment="?|[ "])(ETCD_\w+)="?([^"\s]*)`)
	comment      = regexp.MustCompile(`(?m)^\s*[#;].*$`)
)

func services(ctx context.Context, machine host.Reader, units []facts.Unit) (components []Component, err error) {
	for _, unit := range units {
		start := execStart.FindStringSubmatch(unit.Get("ExecStart"))
		if start == nil {
			continue
		}
		name := path.Base(start[1])
		if _, known := programs[name]; !known {
			name = strings.TrimSuffix(unit.Get("Id"), ".service")
		}
		if _, known := programs[name]; known {
			component := Component{name, SystemdService, unit.Get("ActiveState") == "active", start[1], unit.Get("FragmentPath"), []Setting{}}
			if err := component.addUnit(ctx, machine, unit, strings.Fields(start[2])); err != nil {
				return components, err
			}
			components = append(components, component)
		}
	}
	slices.SortFunc(components, func(a, b Component) int { return strings.Compare(a.Name, b.Name) })
	return components, nil
}

// addUnit takes the flags from the running process, and finds the file that gives each.
func (c *Component) addUnit(ctx context.Context, machine host.Reader, unit facts.Unit, args []string) error {
	sources := append([]string{c.Definition}, strings.Fields(unit.Get("DropInPaths"))...)
	for _, match := range environmentFile.FindAllStringSubmatch(string(unit), -1) {
		sources = append(sources, match[1])
	}
	commandLine := "/proc/" + unit.Get("MainPID") + "/cmdline"
	texts, err := machine.Read(ctx, append(slices.Clone(sources), commandLine)...)
	if err != nil {
		return err
	}
	for _, source := range sources {
		texts[source] = comment.ReplaceAllString(texts[source], "")
	}
	if running := texts[commandLine]; running != "" {
		args = strings.Split(strings.TrimSuffix(running, "\x00"), "\x00")
	} else {
		args = expand(args, sources, texts)
	}
	c.addFlags(args, func(name, value string) string { return sourceOf(name, value, sources, texts) })
	for _, source := range sources {
		for _, match := range etcdVariable.FindAllStringSubmatch(texts[source], -1) {
			c.set(match[1], match[2], source)
		}
	}
	return c.addConfigs(ctx, machine, strings.Clone, strings.Fields(programs[c.Name])...)
}

// expand puts in the variables of a service that does not run.
func expand(args, sources []string, texts host.Texts) (expanded []string) {
	for _, arg := range args {
		if name, isVariable := strings.CutPrefix(arg, "$"); isVariable {
			assignment := regexp.MustCompile(`(?m)(?:^|[="])` + regexp.QuoteMeta(strings.Trim(name, "{}")) + `="?([^"]*?)("|$)`)
			arg = ""
			for _, source := range sources {
				for _, match := range assignment.FindAllStringSubmatch(texts[source], -1) {
					arg = match[1]
				}
			}
		}
		expanded = append(expanded, strings.Fields(arg)...)
	}
	return expanded
}

// sourceOf is the last file with the flag and its value, else the last with the flag, as a variable may give the value.
func sourceOf(name, value string, sources []string, texts host.Texts) string {
	flag := `(^|[\s"'=])` + regexp.QuoteMeta(name)
	for _, pattern := range []string{flag + `[= ]["']?` + regexp.QuoteMeta(strings.ToValidUTF8(value, "")) + `([\s"']|$)`, flag + `([=\s"']|$)`} {
		written := regexp.MustCompile(pattern)
		for _, source := range slices.Backward(sources) {
			if written.MatchString(texts[source]) {
				return source
			}
		}
	}
	return "the running process; no file has it now"
}
