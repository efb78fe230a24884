// Package entries is the catalogue as text. It stands below spec, so that a component's entry is also what lets a cluster file name it.
package entries

import (
	_ "embed" // for the data
	"sync"

	"go.yaml.in/yaml/v3"
)

// Text is catalog.yaml.
//
//go:embed catalog.yaml
var Text []byte

// Names are the components', in the catalogue's order.
type Names struct{ All, Addons, Networks []string }

// Get gives the names. The caller must not change them.
var Get = sync.OnceValue(func() (names Names) {
	var catalog struct {
		Components []struct {
			Name     string
			ChosenBy string `yaml:"chosenBy"`
		}
	}
	if err := yaml.Unmarshal(Text, &catalog); err != nil {
		panic(err)
	}
	for _, component := range catalog.Components {
		switch names.All = append(names.All, component.Name); component.ChosenBy {
		case "addons":
			names.Addons = append(names.Addons, component.Name)
		case "network.cni":
			names.Networks = append(names.Networks, component.Name)
		}
	}
	return names
})
