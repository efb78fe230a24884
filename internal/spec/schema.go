package spec

import (
	"embed"
	"encoding"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"net/netip"
	"reflect"
	"strings"

	"github.com/invopop/jsonschema"
)

// typeSources hold the doc comments of the fields.
//
//go:embed cluster.go dns.go ingress.go snapshots.go
var typeSources embed.FS

// Schema is the JSON Schema of the cluster file, for editors.
func Schema() ([]byte, error) {
	comments, err := fieldComments()
	if err != nil {
		return nil, err
	}
	reflector := jsonschema.Reflector{
		Anonymous:      true,
		ExpandedStruct: true,
		Mapper:         scalarSchema,
		LookupComment:  func(t reflect.Type, field string) string { return comments[t.Name()+"."+field] },
	}
	schema := reflector.Reflect(Cluster{})
	schema.Title = "Slipway cluster file"
	schema.Properties.Value("apiVersion").Const = APIVersion
	schema.Properties.Value("kind").Const = Kind
	schema.Properties.Value("versions").PropertyNames = scalarSchema(reflect.TypeFor[Component]())
	schema.Definitions["System"].Properties.Value("sysctls").AdditionalProperties = &jsonschema.Schema{
		AnyOf: []*jsonschema.Schema{{Type: "string"}, {Type: "integer"}},
	}
	text, err := json.MarshalIndent(schema, "", "  ")
	return append(text, '\n'), err
}

func scalarSchema(t reflect.Type) *jsonschema.Schema {
	switch value := reflect.New(t).Interface().(type) {
	case *Patch:
		return &jsonschema.Schema{Type: "object"}
	case *netip.Addr:
		return &jsonschema.Schema{Type: "string", Format: "ipv4"}
	case *Mode:
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "string"}, {Type: "integer"}}}
	case *Version:
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "string", Pattern: versionForm.String()}, {Type: "number"}}}
	case encoding.TextUnmarshaler:
		return &jsonschema.Schema{Type: "string"}
	case choice:
		schema := &jsonschema.Schema{Type: "string"}
		for _, name := range value.choices() {
			schema.Enum = append(schema.Enum, name)
		}
		return schema
	}
	return nil
}

// fieldComments is keyed by Type.Field.
func fieldComments() (map[string]string, error) {
	entries, err := typeSources.ReadDir(".")
	if err != nil {
		return nil, err
	}
	comments := map[string]string{}
	for _, entry := range entries {
		source, _ := typeSources.ReadFile(entry.Name()) // it was just listed
		file, err := parser.ParseFile(token.NewFileSet(), entry.Name(), source, parser.ParseComments)
		if err != nil {
			return nil, err
		}
		var typeName string
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.TypeSpec:
				typeName = node.Name.Name
			case *ast.Field:
				if node.Doc != nil {
					comments[typeName+"."+node.Names[0].Name] = strings.TrimSpace(node.Doc.Text())
				}
			}
		}
	}
	return comments, nil
}
