package rules

import "slices"

// Rule is what 'slipway explain' and the manual say of one kind of fault.
type Rule struct {
	Name string `json:"name"`
	// Seen has F for the file or manifests, H for hosts and L for the live cluster.
	Seen  string `json:"seen"`
	Fault string `json:"fault"`
	Fix   string `json:"fix"`
	// Required is true where a run cannot go on without what the rule asks for, so it cannot be waived.
	Required bool `json:"required,omitempty"`
	// Causes are the rules whose findings are folded under this one's, when both are about the same hosts.
	Causes []string `json:"causes,omitempty"`

	judges []judge
}

// Catalog is every rule, with causes before what they can cause.
var Catalog []Rule

var (
	ranks  = map[string]int{}
	judges = map[scope][]judge{}
)

// The judges look rules up, so these cannot be initializers.
func init() {
	Catalog = listed
	for rank, rule := range listed {
		ranks[rule.Name] = rank
		for _, j := range rule.judges {
			j.names = slices.Concat([]string{rule.Name}, j.names)
			judges[j.scope] = append(judges[j.scope], j)
		}
	}
}

// Names are the rules', in the catalog's order.
func Names() (names []string) {
	for _, rule := range Catalog {
		names = append(names, rule.Name)
	}
	return names
}

// Lookup finds a rule by name.
func Lookup(name string) (Rule, bool) {
	if rank, ok := ranks[name]; ok {
		return Catalog[rank], true
	}
	return Rule{}, false
}

func waivable(name string) bool {
	rule, ok := Lookup(name)
	return ok && !rule.Required
}

func causes(cause, effect string) bool {
	rule, _ := Lookup(cause)
	return slices.Contains(rule.Causes, effect)
}
