package kubespray

import (
	"encoding"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/slipway-k8s/slipway/internal/importer"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// ledger knows of each part of a variable whether it went into the file, and if not, why.
type ledger struct {
	carried map[*yaml.Node]bool
	reasons map[*yaml.Node]string
}

// scope is the variables as one host sees them.
type scope struct {
	*ledger
	host   *entity
	groups map[*entity]bool
	// layers are the weakest first.
	layers []*variable
}

// value is a variable or a part of one. Its node is nil when it is not set.
type value struct {
	*scope
	node *yaml.Node
}

// get gives the strongest variable with one of the names. What it overrides needs no report.
func (s *scope) get(names ...string) value {
	found := value{scope: s}
	for _, layer := range s.layers {
		if slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, layer.name) }) {
			found.carry()
			found.node = layer.value
		}
	}
	return found
}

func (v value) carry() {
	if v.node != nil {
		v.carried[v.node] = true
	}
}

func (v value) leave(reason string) {
	if v.node != nil {
		v.reasons[v.node] = reason
	}
}

// entries are those of a mapping, or of a list, where they have no keys.
func (v value) entries() (keys []string, values []value) {
	if v.node == nil {
		return nil, nil
	}
	for _, entry := range pairs(v.node) {
		keys, values = append(keys, entry.key), append(values, value{v.scope, entry.value})
	}
	if v.node.Kind == yaml.SequenceNode {
		for _, item := range v.node.Content {
			values = append(values, value{v.scope, unalias(item)})
		}
	}
	return keys, values
}

// items takes a single value for a list of one.
func (v value) items() []value {
	if v.node != nil && v.node.Kind == yaml.ScalarNode {
		return []value{v}
	}
	_, values := v.entries()
	return values
}

func (v value) at(key string) value {
	keys, values := v.entries()
	for i, own := range slices.Backward(keys) {
		if own == key {
			return values[i]
		}
	}
	return value{scope: v.scope}
}

var (
	reference  = regexp.MustCompile(`\{\{\s*([A-Za-z_]\w*)\s*\}\}`)
	secretWord = regexp.MustCompile(`(?i)(_pass|passw(or)?d|passphrase|secret|token)(_|$)`)
	urlLogin   = regexp.MustCompile(`://[^/\s]*@`)
)

func isUnrendered(text string) bool {
	return slices.ContainsFunc([]string{"${", "%{", "{{", "{%"}, func(mark string) bool { return strings.Contains(text, mark) })
}

func isSecret(name string) bool { return secretWord.MatchString(name) || spec.IsSecretName(name) }

// Why a value is never copied.
const (
	whyVault    = "a vault value"
	whySecret   = "a password or key"
	whyTemplate = "a template, which is not evaluated"
	whyInvalid  = "its value is not one that Slipway takes"
)

// withheld says why a value may not be copied. It is empty when it may.
func withheld(node *yaml.Node, text string) string {
	switch {
	case node.Tag == "!vault" || strings.HasPrefix(text, "$ANSIBLE_VAULT"):
		return whyVault
	case urlLogin.MatchString(text):
		return whySecret
	case isUnrendered(text):
		return whyTemplate
	}
	return ""
}

// maxReferenced is longer than any setting that is imported, and keeps references from multiplying a large value.
const maxReferenced = 4 << 10

// resolved fills in plain references, as long as budget lasts. What it cannot fill in stays a template.
func (v value) resolved(budget *int) string {
	return reference.ReplaceAllStringFunc(v.node.Value, func(whole string) string {
		name := reference.FindStringSubmatch(whole)[1]
		if name == "inventory_hostname" {
			return v.host.name
		}
		if *budget--; *budget < 0 || isSecret(name) {
			return whole
		}
		if other := v.get(name); other.node != nil && other.node.Kind == yaml.ScalarNode && other.node.Tag != "!vault" &&
			len(other.node.Value) <= maxReferenced {
			return other.resolved(budget)
		}
		return whole
	})
}

// peek is text that does not count as carried over.
func (v value) peek() string {
	if v.node == nil || v.node.Kind != yaml.ScalarNode || v.node.Tag == "!!null" {
		return ""
	}
	text := strings.TrimSpace(v.resolved(new(32)))
	if reason := withheld(v.node, text); reason != "" {
		v.leave(reason)
		return ""
	}
	return text
}

// take carries the value over if use accepts it.
func (v value) take(use func(text string) bool) bool {
	text := v.peek()
	if text == "" {
		return false
	} else if !use(text) {
		v.leave(whyInvalid)
		return false
	}
	v.carry()
	return true
}

func (v value) text() (text string) {
	v.take(func(given string) bool { text = given; return true })
	return text
}

func (v value) into(target encoding.TextUnmarshaler) bool {
	return v.take(func(text string) bool { return target.UnmarshalText([]byte(text)) == nil })
}

func (v value) number() (number int) {
	v.take(func(text string) bool {
		number, _ = strconv.Atoi(text)
		return number > 0
	})
	return number
}

// oneOf is empty for a value that is none of the choices.
func (v value) oneOf(choices ...string) (chosen string) {
	v.take(func(text string) bool {
		if slices.Contains(choices, strings.ToLower(text)) {
			chosen = strings.ToLower(text)
		}
		return chosen != ""
	})
	return chosen
}

func (v value) isOn() bool {
	on := []string{"true", "yes", "on", "1"}
	return slices.Contains(on, v.oneOf(append(on, "false", "no", "off", "0")...))
}

func (l *ledger) touches(node *yaml.Node) bool {
	node = unalias(node)
	return l.carried[node] || l.reasons[node] != "" || slices.ContainsFunc(node.Content, l.touches)
}

// left names a variable as a whole when nothing of it was looked at, and else each part that was not carried over.
func (l *ledger) left(source, name string, node *yaml.Node) (left []importer.Left) {
	if l.carried[node] || node.Tag == "!!null" {
		return nil
	}
	if reason := l.reasons[node]; reason != "" || !l.touches(node) {
		if reason == "" && node.Tag != "!vault" && node.Tag != "!!bool" && isSecret(name) {
			reason = whySecret
		} else if reason == "" {
			reason = withheld(node, node.Value)
		}
		return []importer.Left{{Source: source, Setting: name, Reason: reason}}
	}
	keys, parts := value{node: node}.entries()
	for i, part := range parts {
		inner := name + "[" + strconv.Itoa(i) + "]"
		if keys != nil {
			inner = name + "." + keys[i]
		}
		left = append(left, l.left(source, inner, part.node)...)
	}
	return left
}
