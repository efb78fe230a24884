package kube

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/slipway-k8s/slipway/internal/spec"
)

// leaf is one scalar of an object, as JSON.
type leaf struct {
	json             string
	isText, isNumber bool
}

// flatten names each scalar by its path.
func flatten(path string, value any, leaves map[string]leaf) {
	switch typed := value.(type) {
	case map[string]any:
		for key, inner := range typed {
			flatten(strings.TrimPrefix(path+"."+key, "."), inner, leaves)
		}
		if len(typed) == 0 {
			leaves[path] = leaf{json: "{}"}
		}
	case []any:
		for i, inner := range typed {
			flatten(fmt.Sprintf("%s[%d]", path, i), inner, leaves)
		}
	default:
		text, _ := json.Marshal(value) // it came from JSON
		_, isText := value.(string)
		_, isNumber := value.(int64)
		leaves[path] = leaf{string(text), isText, isNumber}
	}
}

func leavesOf(object *unstructured.Unstructured) map[string]leaf {
	object = object.DeepCopy()
	delete(object.Object, "status")
	for _, field := range []string{"managedFields", "resourceVersion", "generation"} {
		unstructured.RemoveNestedField(object.Object, "metadata", field)
	}
	leaves := map[string]leaf{}
	flatten("", object.Object, leaves)
	return leaves
}

var (
	// freeText has the fields of the built-in kinds whose meaning is the user's, so that any may hold a password.
	freeText = regexp.MustCompile(`^(data|binaryData|stringData)\.|(^|\.)(annotations|parameters|options|volumeAttributes)\.|` +
		`(^|\.)(args|command|mountOptions)\[|\.(env|httpHeaders)\[\d+]\.value$|\.(httpGet\.path|url|repository)$`)
	// nameField has the fields of other kinds that name things. Slipway knows nothing of their other text.
	nameField = regexp.MustCompile(`^metadata\.labels\.|` +
		`\.(image|host|hosts|hostname|hostnames|dnsNames|commonName|addresses|namespace|kind|secretName|sectionName|\w+ClassName)(\[\d+])?$|` +
		`Refs?(\[\d+])?\.name$`)
)

// mayBeSecret goes by the field alone, as nothing in a password says that it is one.
func mayBeSecret(object *unstructured.Unstructured, path string, value leaf) bool {
	if value.isNumber {
		return spec.IsSecretName(path)
	}
	return value.isText && (freeText.MatchString(path) || !scheme.Scheme.Recognizes(object.GroupVersionKind()) && !nameField.MatchString(path))
}

// diff lists the fields that differ. Of a Secret and of a private object it shows no value that may be secret.
func diff(live, wanted *unstructured.Unstructured, private bool) string {
	before, after := leavesOf(live), leavesOf(wanted)
	all := maps.Clone(before)
	maps.Copy(all, after)
	var lines strings.Builder
	for _, path := range slices.Sorted(maps.Keys(all)) {
		if before[path] == after[path] {
			continue
		}
		for _, side := range []struct {
			sign string
			leaf
		}{{"-", before[path]}, {"+", after[path]}} {
			if (private || wanted.GetKind() == "Secret") && mayBeSecret(wanted, path, side.leaf) {
				side.json = "(not shown)"
			}
			if side.json != "" {
				fmt.Fprintf(&lines, "%s%s: %s\n", side.sign, path, side.json)
			}
		}
	}
	return lines.String()
}
