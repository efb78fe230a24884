package inspect

import (
	"context"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/node/windows"
)

// windowsServices takes the command of a service that Slipway did not set up from Windows' own list.
func windowsServices(ctx context.Context, machine host.Reader, found []facts.WindowsService) (components []Component, err error) {
	for _, service := range found {
		definition := windows.DefinitionPath(service.Name)
		texts, err := machine.Read(ctx, definition)
		command := windows.CommandIn(texts[definition])
		if len(command) == 0 {
			definition, command = "the service "+service.Name, append(strings.Fields(service.Command), "")
		}
		component := Component{service.Name, WindowsService, service.Running, strings.Trim(command[0], `"`), definition, []Setting{}}
		component.addFlags(command, func(_, _ string) string { return definition })
		if err == nil {
			err = component.addConfigs(ctx, machine, func(path string) string { return strings.TrimPrefix(path, windows.Drive) })
		}
		if components = append(components, component); err != nil {
			return components, err
		}
	}
	slices.SortFunc(components, func(a, b Component) int { return strings.Compare(a.Name, b.Name) })
	return components, nil
}
