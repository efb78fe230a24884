package kubespray

import (
	"cmp"
	"fmt"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/importer"
	"github.com/slipway-k8s/slipway/internal/spec"
)

type conversion struct {
	*importer.Draft
	inventory *inventory
}

// Import takes an inventory file, or the folder that has it. A fault that leaves nothing to write is a Mistake.
func Import(given string) (*importer.Draft, error) {
	file, err := locate(given)
	if err != nil {
		return nil, err
	}
	v, err := read(file)
	if err != nil {
		return nil, err
	}
	folder, _ := filepath.Abs(filepath.Dir(file)) // it only suggests a name
	c := &conversion{importer.New(filepath.Base(folder)), v}
	books, depth := &ledger{map[*yaml.Node]bool{}, map[*yaml.Node]string{}}, v.depths()
	var scopes []*scope
	for _, entry := range v.hosts {
		scopes = append(scopes, &scope{books, entry, ancestors(entry), v.layers(entry, depth)})
	}
	lead := c.takeHosts(scopes)
	if lead == nil {
		return nil, mistake("%s has no host in the group %s. Are its lines commented out?", filepath.Base(file), groupControl)
	}
	c.takeSettings(lead)
	c.ShareLogin()
	c.listLeft(books)
	return c.Draft, nil
}

func (c *conversion) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(c.Notes, text) {
		c.Notes = append(c.Notes, text)
	}
}

func (c *conversion) listLeft(books *ledger) {
	seen := map[importer.Left]bool{}
	for _, declared := range c.inventory.variables {
		for _, left := range books.left(declared.source, declared.name, declared.value) {
			if !seen[left] {
				seen[left], c.Left = true, append(c.Left, left)
			}
			if strings.HasPrefix(left.Setting, "ansible_") && isSecret(left.Setting) {
				c.note("Passwords are not copied. Slipway asks for them, or takes them from %s and %s.", host.PasswordVariable, host.SudoPasswordVariable)
			}
		}
	}
	for _, name := range c.inventory.vaults {
		c.Left = append(c.Left, importer.Left{Source: name, Setting: "the whole file", Reason: whyVault})
	}
}

func (c *conversion) isIn(s *scope, group string) bool { return s.groups[c.inventory.groups[group]] }

func (c *conversion) isBastion(s *scope) bool {
	return s.host.name == groupBastion || c.isIn(s, groupBastion)
}

// takeHosts gives the first control-plane host, whose variables are the cluster's.
func (c *conversion) takeHosts(scopes []*scope) (lead *scope) {
	var jump string
	if at := slices.IndexFunc(scopes, c.isBastion); at >= 0 {
		jump = bastionOf(scopes[at])
	}
	for _, s := range scopes {
		name, control, node := s.host.name, c.isIn(s, groupControl), c.isIn(s, groupNode)
		switch {
		case c.inventory.groups[groupName(name)] != nil && !c.isBastion(s) && len(s.host.inline)+len(s.host.filed) == 0:
			c.note("%s is a group, and is listed as a host too. That entry is left out: a group holds others under :children.", name)
		case control || node:
			c.takeHost(s, control, jump)
			if control {
				lead = cmp.Or(lead, s)
			}
		case !c.isBastion(s) && !c.isIn(s, groupEtcd):
			c.note("%s is in neither %s nor %s, and is left out.", name, groupControl, groupNode)
		}
		if c.isIn(s, groupEtcd) && !control && c.inventory.groups[groupName(name)] == nil {
			c.note("%s runs etcd apart from the control plane. Separate etcd machines are unsupported: Slipway neither builds nor backs them up.", name)
		}
	}
	return lead
}

func (c *conversion) takeHost(s *scope, control bool, jump string) {
	entry := spec.Host{Name: strings.ToLower(cmp.Or(s.get("kube_override_hostname").text(), s.host.name)), Role: spec.RoleWorker, SSH: loginOf(s)}
	if control {
		entry.Role = spec.RoleControlPlane
	}
	entry.SSH.Jump = cmp.Or(jumpOf(s), jump)
	s.get("ansible_become").oneOf("true", "yes")
	entry.Local = s.get("ansible_connection").oneOf("local", "ssh", "smart") == "local"
	given := s.get("ip")
	if given.node == nil || given.node.Tag == "!!null" {
		entry.Address, _ = netip.ParseAddr(entry.SSH.Address) // it may be a name
	} else {
		given.into(&entry.Address)
	}
	s.get("access_ip").oneOf(entry.Address.String())
	switch twin := slices.IndexFunc(c.Hosts, func(h spec.Host) bool { return h.Address == entry.Address }); {
	case !entry.Address.Is4() || !entry.Address.IsGlobalUnicast():
		entry.Address = netip.Addr{}
		c.Mistakes = append(c.Mistakes, s.host.name+" has no IPv4 address for the cluster in ip or ansible_host, "+
			"only a name, a loopback address or a template. Write its address into the file.")
	case twin >= 0:
		c.Mistakes = append(c.Mistakes, fmt.Sprintf("%s and %s share the address %s. Give each its own.", c.Hosts[twin].Name, entry.Name, entry.Address))
	}
	if entry.Local {
		entry.SSH = spec.SSH{}
	} else if entry.SSH.Address == entry.Address.String() {
		entry.SSH.Address = ""
	}
	takeMarks(s, &entry)
	c.Hosts = append(c.Hosts, entry)
}

func takeMarks(s *scope, entry *spec.Host) {
	if keys, values := s.get("node_labels").entries(); len(keys) > 0 {
		entry.Labels = map[string]string{}
		for i, key := range keys {
			if text := values[i].text(); text != "" || values[i].node.Value == "" {
				entry.Labels[key] = text
				values[i].carry()
			}
		}
	}
	for _, item := range s.get("node_taints").items() {
		if taint := new(spec.Taint); item.into(taint) {
			entry.Taints = append(entry.Taints, *taint)
		}
	}
}
