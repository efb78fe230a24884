package spec

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
)

// decode fills target from node. Unlike a library's decoder it goes on after a fault,
// and it records the line of every value for the rules.
func (f *File) decode(node *yaml.Node, target reflect.Value, subject string) {
	node = resolve(node)
	_, isText := target.Addr().Interface().(encoding.TextUnmarshaler)
	switch {
	case isNull(node):
	case target.Type() == reflect.TypeFor[Patch]():
		f.decodePatch(node, target, subject)
	case target.Kind() == reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		f.decode(node, target.Elem(), subject)
	case !isText && target.Kind() == reflect.Struct:
		f.decodeStruct(node, target, subject)
	case target.Kind() == reflect.Map:
		f.decodeMap(node, target, subject)
	case target.Kind() == reflect.Slice:
		f.decodeList(node, target, subject)
	case node.Kind != yaml.ScalarNode:
		f.invalid(subject, subject+" takes a single value.", "Remove the list or mapping, or put the value in quotes.")
	case target.Type() == reflect.TypeFor[Text]():
		target.SetString(node.Value)
	default:
		if err := setScalar(target, strings.TrimSpace(node.Value)); err != nil {
			f.invalid(subject, fmt.Sprintf("%s cannot be %s.", subject, quote(node.Value)), sentence(err.Error()))
		}
	}
}

func setScalar(target reflect.Value, text string) (err error) {
	switch value := target.Addr().Interface().(type) {
	case *netip.Addr:
		*value, err = parseAddress(text)
	case *netip.Prefix:
		*value, err = parsePrefix(text)
	case encoding.TextUnmarshaler:
		err = value.UnmarshalText([]byte(text))
	case choice:
		if !slices.Contains(value.choices(), strings.ToLower(text)) {
			return errors.New("use one of " + strings.Join(value.choices(), ", "))
		}
		target.SetString(strings.ToLower(text))
	case *bool:
		if err := yaml.Unmarshal([]byte(strings.ToLower(text)), value); err != nil {
			return errors.New("write true or false")
		}
	case *int, *int64:
		number, parseErr := strconv.ParseUint(text, 10, 32)
		if parseErr != nil || number == 0 {
			return errors.New("write a whole number from 1 to 4294967295")
		}
		target.SetInt(int64(number))
	default:
		target.SetString(text)
	}
	return err
}

func (f *File) decodeStruct(node *yaml.Node, target reflect.Value, subject string) {
	if !f.expectMapping(node, subject) {
		return
	}
	var keys, required []string
	for field := range target.Type().Fields() {
		// Those that Slipway derives come last.
		if !field.IsExported() || field.Tag.Get("json") == "-" {
			break
		}
		key, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		keys = append(keys, key)
		if options == "" {
			required = append(required, key)
		}
	}
	// A mistyped key is one fault, not also a missing key.
	var mistyped []string
	for _, entry := range f.entries(node, subject, strings.ToLower) {
		index := slices.IndexFunc(keys, func(key string) bool { return strings.EqualFold(key, entry.key) })
		if index < 0 {
			nearest := Nearest(entry.key, keys)
			mistyped = append(mistyped, nearest)
			f.Problems = append(f.Problems, Problem{
				UnknownField: true, Subject: child(subject, clip(entry.key)), Line: entry.line,
				Message: fmt.Sprintf("%s has no field %s. The nearest is %q.", cmp.Or(subject, "The file"), quote(entry.key), nearest),
				Fix:     fmt.Sprintf("Write %s, or another of: %s.", nearest, strings.Join(keys, ", ")),
			})
			continue
		}
		if !isNull(resolve(entry.value)) {
			f.lines[child(subject, keys[index])] = entry.line
		}
		f.decode(entry.value, target.Field(index), child(subject, keys[index]))
	}
	for _, key := range required {
		if !f.Has(child(subject, key)) && !slices.Contains(mistyped, key) {
			f.invalid(child(subject, key), fmt.Sprintf("%s has no %s.", cmp.Or(subject, "The file"), key), fmt.Sprintf("Add %s.", key))
		}
	}
}

func (f *File) decodeMap(node *yaml.Node, target reflect.Value, subject string) {
	if !f.expectMapping(node, subject) {
		return
	}
	target.Set(reflect.MakeMap(target.Type()))
	for _, entry := range f.entries(node, subject, strings.TrimSpace) {
		path := child(subject, clip(entry.key))
		f.lines[path] = entry.line
		key, value := reflect.New(target.Type().Key()).Elem(), reflect.New(target.Type().Elem()).Elem()
		if err := setScalar(key, entry.key); err != nil {
			f.Problems = append(f.Problems, Problem{
				UnknownField: true, Subject: path, Line: entry.line,
				Message: fmt.Sprintf("%s has no field %s.", subject, quote(entry.key)), Fix: sentence(err.Error()),
			})
			continue
		}
		f.decode(entry.value, value, path)
		target.SetMapIndex(key, value)
	}
}

func (f *File) decodeList(node *yaml.Node, target reflect.Value, subject string) {
	if node.Kind != yaml.SequenceNode {
		f.invalid(subject, subject+" takes a list.", "Put the items in [brackets], or start each with a dash.")
		return
	}
	target.Set(reflect.MakeSlice(target.Type(), len(node.Content), len(node.Content)))
	for i, item := range node.Content {
		path := fmt.Sprintf("%s[%d]", subject, i)
		f.lines[path] = item.Line
		if isNull(resolve(item)) {
			f.invalid(path, path+" is empty.", "Fill it in or remove it.")
		}
		f.decode(item, target.Index(i), path)
	}
}

func (f *File) decodePatch(node *yaml.Node, target reflect.Value, subject string) {
	if !f.expectMapping(node, subject) {
		return
	}
	// Going through plain values writes out aliases, whose anchors may stand elsewhere in the file.
	var content map[string]any
	if err := node.Decode(&content); err != nil {
		f.invalid(subject, subject+" has a key twice, or a key that is not text.", "Give each key once.")
		return
	}
	text, _ := yaml.Marshal(content) // it was just decoded from YAML
	target.SetString(string(text))
	if !strings.HasPrefix(subject, "charts[") {
		f.recordLines(node, subject, patchDepth)
	}
}

// patchDepth is that of the deepest field of upstream's configurations.
const patchDepth = 8

// recordLines notes where the keys and items of a patch stand.
func (f *File) recordLines(node *yaml.Node, subject string, depth int) {
	switch node = resolve(node); {
	case depth == 0:
	case node.Kind == yaml.MappingNode:
		// The patch has been decoded, so what entries finds wrong is no fault here.
		for _, entry := range new(File).entries(node, subject, strings.Clone) {
			f.lines[child(subject, clip(entry.key))] = entry.line
			f.recordLines(entry.value, child(subject, clip(entry.key)), depth-1)
		}
	case node.Kind == yaml.SequenceNode:
		for i, item := range node.Content {
			path := fmt.Sprintf("%s[%d]", subject, i)
			f.lines[path] = item.Line
			f.recordLines(item, path, depth-1)
		}
	}
}

func (f *File) expectMapping(node *yaml.Node, subject string) bool {
	if node.Kind != yaml.MappingNode {
		f.invalid(subject, subject+" takes keys and values.", "Write it as {key: value}, with a space after each colon.")
	}
	return node.Kind == yaml.MappingNode
}

type entry struct {
	key   string
	line  int
	value *yaml.Node
}

// entries lists a mapping's own entries, then those that << merges in. Keys that fold alike are the same key.
func (f *File) entries(node *yaml.Node, subject string, fold func(string) string) []entry {
	var list, merged []entry
	lines := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		if pair[0].Tag == "!!merge" {
			sources := []*yaml.Node{pair[1]}
			if pair[1].Kind == yaml.SequenceNode {
				sources = pair[1].Content
			}
			for _, source := range sources {
				if f.expectMapping(resolve(source), child(subject, "<<")) {
					merged = append(merged, f.entries(resolve(source), subject, fold)...)
				}
			}
			continue
		}
		key := strings.TrimSpace(resolve(pair[0]).Value)
		if first, twice := lines[fold(key)]; twice {
			f.Problems = append(f.Problems, Problem{
				Subject: child(subject, clip(key)), Line: pair[0].Line,
				Message: fmt.Sprintf("%s is given twice, first on line %d.", quote(key), first), Fix: "Keep one of them.",
			})
			continue
		}
		lines[fold(key)] = pair[0].Line
		list = append(list, entry{key, pair[0].Line, pair[1]})
	}
	for _, entry := range merged {
		if _, taken := lines[fold(entry.key)]; !taken {
			lines[fold(entry.key)] = entry.line
			list = append(list, entry)
		}
	}
	return list
}

// Nearest is the candidate that the fewest edits turn word into.
func Nearest(word string, candidates []string) string {
	word = strings.ToLower(clip(word))
	return slices.MinFunc(candidates, func(a, b string) int {
		return levenshtein.ComputeDistance(word, strings.ToLower(a)) - levenshtein.ComputeDistance(word, strings.ToLower(b))
	})
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.Tag == "!!null" }

func child(subject, key string) string { return strings.TrimPrefix(subject+"."+key, ".") }

// clip keeps a runaway value from filling the report.
func clip(text string) string { return fmt.Sprintf("%.100s", text) }

// quote shows a value from the file, except for what may be a URL's user and password.
func quote(text string) string {
	if at := strings.LastIndex(text, "@"); at >= 0 && strings.Contains(text[:at], ":") {
		text = "…" + text[at:]
	}
	return strconv.Quote(clip(text))
}

func sentence(text string) string { return strings.ToUpper(text[:1]) + text[1:] + "." }
