package patch

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/slipway-k8s/slipway/internal/spec"
)

// directive is the key with which a patch replaces or deletes a mapping, in place of merging it.
const directive = "$patch"

// maxProblems keeps the report short when a patch is some other document altogether.
const maxProblems = 100

func isNull(value json.RawMessage) bool { return string(value) == "null" }

// checkType goes on after a fault, unlike a strict decoder, and knows the path of each.
func (c *checker) checkType(path string, value json.RawMessage, upstream reflect.Type) {
	if upstream.Kind() == reflect.Pointer {
		upstream = upstream.Elem()
	}
	target := reflect.New(upstream).Interface()
	_, parsesItself := target.(json.Unmarshaler)
	var items []json.RawMessage
	var entries map[string]json.RawMessage
	switch kind := upstream.Kind(); {
	case isNull(value):
	case !parsesItself && (kind == reflect.Struct || kind == reflect.Map):
		if json.Unmarshal(value, &entries) != nil {
			c.invalid(path, "takes keys and values", "Write it as {key: value}, with a space after each colon.")
			return
		}
	case kind == reflect.Slice:
		if json.Unmarshal(value, &items) != nil {
			c.invalid(path, "takes a list", listFix(upstream))
			return
		}
	case parsesItself && hugeExponent.Match(value), json.Unmarshal(value, target) != nil:
		c.wrongScalar(path, value, upstream)
		return
	}
	c.given[path] = value
	for i, item := range items {
		c.checkType(fmt.Sprintf("%s[%d]", path, i), item, upstream.Elem())
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if len(c.problems) < maxProblems {
			c.checkEntry(path, key, entries[key], upstream)
		}
	}
}

func (c *checker) checkEntry(parent, key string, value json.RawMessage, upstream reflect.Type) {
	path := fmt.Sprintf("%s.%.100s", parent, key)
	if key == directive {
		c.checkType(path, value, reflect.TypeFor[string]())
		return
	}
	if upstream.Kind() == reflect.Map {
		c.checkType(path, value, upstream.Elem())
		return
	}
	fields := fieldsOf(upstream)
	if field, known := fields[key]; known {
		c.checkType(path, value, field)
		return
	}
	nearest := spec.Nearest(key, slices.Sorted(maps.Keys(fields)))
	c.problems = append(c.problems, spec.Problem{
		UnknownField: true, Subject: c.prefix + path, Line: c.file.Line(c.prefix + path),
		Message: fmt.Sprintf("%s%s has no field %.100q. The nearest is %q.", c.prefix, parent, key, nearest),
		Fix:     fmt.Sprintf("Write %s, or another field of upstream's configuration. Letter case counts in a patch.", nearest),
	})
}

// fieldsOf is keyed by the names in YAML, and has those of embedded structs too.
func fieldsOf(upstream reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	for _, field := range reflect.VisibleFields(upstream) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			fields[name] = field.Type
		}
	}
	return fields
}

func listFix(upstream reflect.Type) string {
	if upstream.Elem() == reflect.TypeFor[argument]() {
		return "Write each flag as an item, as in [{name: event-ttl, value: 2h}]."
	}
	return "Put the items in [brackets], or start each with a dash."
}

func (c *checker) wrongScalar(path string, value json.RawMessage, upstream reflect.Type) {
	var fix string
	switch zero := reflect.Zero(upstream); {
	case zero.Kind() == reflect.String:
		// It may be a password, so it is not repeated.
		c.invalid(path, "takes text", "Write one value, and put it in quotes if it looks like a number, true or false.")
		return
	case zero.Kind() == reflect.Bool:
		fix = "Write true or false, without quotes."
	case zero.CanInt() || zero.CanUint():
		fix = fmt.Sprintf("Write a whole number that fits %s, without quotes.", zero.Kind())
	case zero.CanFloat():
		fix = "Write a number, without quotes."
	case upstream == reflect.TypeFor[resource.Quantity]() || upstream == reflect.TypeFor[resource.QuantityValue]():
		fix = quantityFix
	default:
		fix = durationFix
	}
	c.invalid(path, fmt.Sprintf("cannot be %.100s", value), fix)
}
