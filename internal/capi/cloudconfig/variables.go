package cloudconfig

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// Variables are what bootstrap data can ask of its host.
type Variables struct{ Name, Address, Interface, ProviderID, RouterID string }

// The variables that Slipway's own templates use. The first is BYOH's.
const (
	Interface = "{{ .DefaultNetworkInterfaceName }}"
	RouterID  = "{{ .VirtualRouterID }}"
	Name      = "{{ ds.meta_data.hostname }}"
)

var (
	ownVariable = regexp.MustCompile(`\{\{-?\s*\.(DefaultNetworkInterfaceName|VirtualRouterID)\s*-?\}\}`)
	// One that starts with a dot is Go's, as in a command's --format, and stays.
	jinjaVariable = regexp.MustCompile(`\{\{\s*([A-Za-z_][^{}\n]*?)\s*\}\}`)
	jinjaBlock    = regexp.MustCompile(`\{%.*%\}`)
	jinjaPrefix   = regexp.MustCompile(`^(ds\.meta_data\.|v1\.)`)
)

func (v Variables) fillOwn(text string) string {
	return ownVariable.ReplaceAllStringFunc(text, func(variable string) string {
		if strings.Contains(variable, "Router") {
			return v.RouterID
		}
		return v.Interface
	})
}

func (v Variables) fill(text string) (_ string, err error) {
	if jinjaBlock.MatchString(text) {
		return "", errors.New("has a block of Jinja, which the agent does not run; to keep it as it is, encode the file as base64")
	}
	text = jinjaVariable.ReplaceAllStringFunc(v.fillOwn(text), func(variable string) string {
		switch name := jinjaVariable.FindStringSubmatch(variable)[1]; jinjaPrefix.ReplaceAllString(name, "") {
		case "hostname", "local_hostname", "instance_id":
			return v.Name
		case "local_ipv4":
			return v.Address
		case "provider_id":
			return v.ProviderID
		default:
			err = cmp.Or(err, fmt.Errorf("has the variable %.60q, which the agent does not know; to keep it as it is, encode the file as base64", name))
			return variable
		}
	})
	return text, err
}
