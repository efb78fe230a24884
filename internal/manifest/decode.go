package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/spec"
)

// Problem is a manifest that cannot be applied as it is written.
type Problem struct {
	UnknownField bool
	File         string
	Line         int
	Message, Fix string
}

func (p Problem) Error() string { return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Message) }

var (
	errorLine = regexp.MustCompile(`^yaml: line (\d+): `)
	// Parsers quote their input, which may be a Secret that was never read far enough to be masked.
	quotedInput = regexp.MustCompile("(?s)[\\[{].{8,}[\\]}]|`.*`|anchor '.*'|literal source .*,")
)

func explain(err error) string {
	return quotedInput.ReplaceAllString(errorLine.ReplaceAllString(err.Error(), ""), "…")
}

// Decode reads every object in content, which is YAML or JSON. file names it in the results.
func Decode(file string, content []byte) ([]Object, []Problem) {
	return decode(file, content, new(spec.Limits))
}

func pastLimit(file string, excess *spec.Problem) Problem {
	return Problem{File: file, Line: excess.Line, Message: excess.Message, Fix: excess.Fix}
}

func decode(file string, content []byte, limits *spec.Limits) ([]Object, []Problem) {
	var objects []Object
	var problems []Problem
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return objects, problems
		}
		if err != nil {
			problem := Problem{File: file, Message: "The manifest is not valid YAML: " + explain(err) + ".",
				Fix: "Check the indentation, brackets and quotes there."}
			if match := errorLine.FindStringSubmatch(err.Error()); match != nil {
				problem.Line, _ = strconv.Atoi(match[1]) // the pattern admits only digits
			}
			return objects, append(problems, problem)
		}
		root := document.Content[0]
		if root.Tag == "!!null" {
			continue
		}
		if excess := limits.Check(root); excess != nil {
			return objects, append(problems, pastLimit(file, excess))
		}
		items, err := decodeDocument(root)
		if err != nil {
			problems = append(problems, Problem{File: file, Line: root.Line, Message: "The document is not a Kubernetes object: " + explain(err) + ".",
				Fix: "Give it apiVersion, kind and metadata.name, or move it out of manifests."})
		}
		for _, item := range items {
			object := Object{Unstructured: item, File: file, Line: root.Line}
			if err := object.fillTyped(); err != nil {
				problems = append(problems, Problem{
					UnknownField: runtime.IsStrictDecodingError(err), File: file, Line: root.Line,
					Message: fmt.Sprintf("%s does not fit its kind: %s.", Title(item), strings.TrimPrefix(err.Error(), "strict decoding error: ")),
					Fix:     fmt.Sprintf("Compare it with 'kubectl explain %s --recursive'.", strings.ToLower(item.GetKind())),
				})
			}
			objects = append(objects, object)
		}
	}
}

func decodeDocument(root *yaml.Node) ([]*unstructured.Unstructured, error) {
	if !spec.FitsExpanded(root, MaxFileSize) {
		return nil, errors.New("it is past the limit of 200,000 values or 32 MiB")
	}
	// The first parser knows lines. The second reads values as kubectl does: yes is true, and 0644 is octal.
	text, err := yaml.Marshal(root)
	if err != nil {
		return nil, err
	}
	if text, err = kubeyaml.YAMLToJSONStrict(text); err != nil {
		return nil, err
	}
	decoded, err := runtime.Decode(unstructured.UnstructuredJSONScheme, text)
	if err != nil {
		return nil, errors.New("it has no kind")
	}
	var items []*unstructured.Unstructured
	switch decoded := decoded.(type) {
	case *unstructured.Unstructured:
		items = append(items, decoded)
	case *unstructured.UnstructuredList:
		for i := range decoded.Items {
			items = append(items, &decoded.Items[i])
		}
	}
	for _, item := range items {
		if item.GetAPIVersion() == "" || item.GetName() == "" {
			return nil, fmt.Errorf("its %s has no apiVersion or no metadata.name", item.GetKind())
		}
	}
	return items, nil
}

func (o *Object) fillTyped() error {
	if kind := o.GroupVersionKind(); !scheme.Scheme.Recognizes(kind) {
		// A later Kubernetes may have kinds that this one lacks, so only a near miss is a mistake.
		for known := range scheme.Scheme.KnownTypes(kind.GroupVersion()) {
			if len(kind.Kind) <= len(known)+1 && levenshtein.ComputeDistance(strings.ToLower(kind.Kind), strings.ToLower(known)) <= 1 {
				return fmt.Errorf("%s has no kind %s, and the nearest is %s", kind.GroupVersion(), kind.Kind, known)
			}
		}
		return nil
	}
	typed, err := scheme.Scheme.New(o.GroupVersionKind())
	if err != nil {
		return err
	}
	err = runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(o.Object, typed, true)
	if err == nil || runtime.IsStrictDecodingError(err) {
		o.Typed = typed
	}
	return err
}
