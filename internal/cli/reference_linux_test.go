package cli

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/shlex"
	"github.com/invopop/jsonschema"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/slipway-k8s/slipway/internal/golden"
	"github.com/slipway-k8s/slipway/internal/spec"
)

const generated = "<!-- Made from the code by: go test ./internal/cli -update -->\n"

func commandsBelow(parent *cobra.Command) (all []*cobra.Command) {
	for _, command := range parent.Commands() {
		if !command.Hidden {
			all = append(append(all, command), commandsBelow(command)...)
		}
	}
	return all
}

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	for _, command := range commandsBelow(new(app).root()) {
		if command.Example == "" {
			t.Errorf("%s has no example", command.CommandPath())
		}
		for line := range strings.Lines(command.Example) {
			words, err := shlex.Split(line)
			start := slices.Index(words, "slipway")
			if err == nil && start < 0 {
				continue
			}
			if end := slices.IndexFunc(words, func(word string) bool { return strings.ContainsAny(word, ">|") }); end > start {
				words = words[:end]
			}
			found, args, err := new(app).root().Find(words[start+1:])
			if err == nil {
				err = found.ParseFlags(args)
			}
			if err == nil {
				err = found.ValidateArgs(found.Flags().Args())
			}
			if err != nil {
				t.Errorf("%s: %v", line, err)
			}
		}
	}
}

func TestFlagsPageIsCurrent(t *testing.T) {
	var page strings.Builder
	page.WriteString(generated + "# Flags\n\nEvery command also takes `-f FILE`, the cluster file. [Commands](commands.md) has the exit codes.\n")
	for _, command := range commandsBelow(new(app).root()) {
		if command.HasSubCommands() && !command.HasAvailableLocalFlags() {
			continue
		}
		fmt.Fprintf(&page, "\n## %s %s\n\n%s.\n\n```sh\n%s\n```\n",
			command.Parent().CommandPath(), command.Use, command.Short, strings.ReplaceAll(command.Example[2:], "\n  ", "\n"))
		heading := "\n| Flag | Meaning |\n|---|---|\n"
		command.LocalFlags().VisitAll(func(f *pflag.Flag) {
			kind, usage := pflag.UnquoteUsage(f)
			if !slices.Contains([]string{"", "[]", "false", "0", "0s"}, f.DefValue) {
				usage += " (default: " + f.DefValue + ")"
			}
			fmt.Fprintf(&page, "%s| `%s` | %s |\n", heading, strings.TrimSpace("--"+f.Name+" "+kind), usage)
			heading = ""
		})
	}
	golden.Expect(t, "../../docs/flags.md", page.String())
}

func TestFieldsPageIsCurrent(t *testing.T) {
	var schema jsonschema.Schema
	text, err := spec.Schema()
	if err == nil {
		err = json.Unmarshal(text, &schema)
	}
	if err != nil {
		t.Fatal(err)
	}
	var page strings.Builder
	page.WriteString(generated + "# Fields\n\nEvery field of [the cluster file](cluster-file.md). Those in bold are required where their parent is given.\n")
	types := []string{""}
	for i := 0; i < len(types); i++ {
		own := &schema
		if i > 0 {
			own = schema.Definitions[types[i]]
			fmt.Fprintf(&page, "\n## %s\n", types[i])
		}
		page.WriteString("\n| Field | Type | Meaning |\n|---|---|---|\n")
		for field := own.Properties.Oldest(); field != nil; field = field.Next() {
			name := "`" + field.Key + "`"
			if slices.Contains(own.Required, field.Key) {
				name = "**" + name + "**"
			}
			fmt.Fprintf(&page, "| %s | %s | %s |\n", name, typeOf(field.Value, &types), field.Value.Description)
		}
	}
	golden.Expect(t, "../../docs/fields.md", page.String())
}

// typeOf adds to types each one that it links to.
func typeOf(field *jsonschema.Schema, types *[]string) string {
	switch name := strings.TrimPrefix(field.Ref, "#/$defs/"); {
	case name != "":
		if !slices.Contains(*types, name) {
			*types = append(*types, name)
		}
		return fmt.Sprintf("[%s](#%s)", name, strings.ToLower(name))
	case field.Items != nil:
		return "list of " + typeOf(field.Items, types)
	case len(field.Enum) > 0:
		return "`" + strings.ReplaceAll(strings.TrimSpace(fmt.Sprintln(field.Enum...)), " ", "`, `") + "`"
	case field.Type == "object":
		return "mapping"
	case field.Type == "":
		return "string"
	}
	return field.Type
}
