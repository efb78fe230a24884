package inspect

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Difference is a setting that is not the same everywhere.
type Difference struct {
	Component string  `json:"component"`
	Setting   string  `json:"setting"`
	Values    []Value `json:"values"`
}

// Value is one of a setting's values, and who has it.
type Value struct {
	Value string   `json:"value"`
	Hosts []string `json:"hosts"`
}

const notSet, absent = "(not set)", "(absent)"

type settingKey struct{ component, setting string }

// valuesOf has the host's own name and address as placeholders, as those are meant to differ.
func valuesOf(h Host) map[settingKey]string {
	own := regexp.MustCompile(`(^|[^\w.-])(` + regexp.QuoteMeta(h.Address) + `|` + regexp.QuoteMeta(h.Name) + `)($|[^\w-])`)
	values := map[settingKey]string{}
	for _, component := range h.Components {
		values[settingKey{component.Name, "started as"}], values[settingKey{component.Name, "program"}] = component.StartedAs, component.Program
		values[settingKey{component.Name, "running"}] = map[bool]string{true: "yes", false: "no"}[component.Running]
		for _, setting := range component.Settings {
			if !perMember.MatchString(setting.Name) {
				values[settingKey{component.Name, setting.Name}] = own.ReplaceAllString(setting.Value, "${1}<this host>${3}")
			}
		}
	}
	return values
}

// perMember are lists of the other members, which each host has its own of.
var perMember = regexp.MustCompile(`(?i)initial[-_]cluster([-_]state)?$|/unicast_peer/`)

// Differences compares the hosts that have a component with each other.
func Differences(hosts []Host) []Difference {
	return differences(hosts, func(h Host) string { return h.Name }, valuesOf, false)
}

// differences also counts a component that only some have, if asked to.
func differences(hosts []Host, label func(Host) string, values func(Host) map[settingKey]string, presence bool) []Difference {
	all, each := map[settingKey]string{}, make([]map[settingKey]string, len(hosts))
	for i, h := range hosts {
		each[i] = values(h)
		maps.Copy(all, each[i])
	}
	list := []Difference{}
	for _, key := range slices.SortedFunc(maps.Keys(all), func(a, b settingKey) int {
		return cmp.Or(cmp.Compare(a.component, b.component), cmp.Compare(a.setting, b.setting))
	}) {
		difference := Difference{Component: key.component, Setting: key.setting}
		for i, h := range hosts {
			value, isSet := each[i][key]
			switch _, has := each[i][settingKey{key.component, "started as"}]; {
			case isSet:
			case has || key.component == certificates:
				value = notSet
			case presence && key.setting == "started as":
				value = absent
			default:
				continue
			}
			index := slices.IndexFunc(difference.Values, func(v Value) bool { return v.Value == value })
			if index < 0 {
				index, difference.Values = len(difference.Values), append(difference.Values, Value{Value: value})
			}
			difference.Values[index].Hosts = append(difference.Values[index].Hosts, label(h))
		}
		if len(difference.Values) > 1 {
			list = append(list, difference)
		}
	}
	return list
}

// Side is what stands in one column of a comparison: one host, or all of a report's.
type Side struct {
	Title string
	Hosts []Host
}

// Comparison is two sides, and the rows in which they differ.
type Comparison struct {
	Left  string `json:"left"`
	Right string `json:"right"`
	Rows  []Row  `json:"rows"`
}

// Row is one setting. Host is set when whole reports are compared.
type Row struct {
	Host      string `json:"host,omitempty"`
	Component string `json:"component"`
	Setting   string `json:"setting"`
	Left      string `json:"left"`
	Right     string `json:"right"`
}

const certificates = "certificates"

// withCertificates is for one host at two times, where a new date means a renewal.
func withCertificates(h Host) map[settingKey]string {
	values := valuesOf(h)
	for _, certificate := range h.Certificates {
		values[settingKey{certificates, certificate.Path}] = strings.TrimSpace("until " + certificate.NotAfter.Format(time.DateTime) + " " + certificate.Server)
	}
	return values
}

// Compare pairs hosts by name, unless each side is one host.
func Compare(left, right Side) Comparison {
	comparison := Comparison{left.Title, right.Title, []Row{}}
	add := func(name string, a, b Host) {
		values := valuesOf
		if a.Name == b.Name {
			values = withCertificates
		}
		for _, d := range differences([]Host{a, b}, func(Host) string { return "" }, values, true) {
			comparison.Rows = append(comparison.Rows, Row{name, d.Component, d.Setting, d.Values[0].Value, d.Values[1].Value})
		}
	}
	if len(left.Hosts) == 1 && len(right.Hosts) == 1 {
		add("", left.Hosts[0], right.Hosts[0])
		return comparison
	}
	rest := slices.Clone(right.Hosts)
	for _, a := range left.Hosts {
		if index := slices.IndexFunc(rest, func(b Host) bool { return b.Name == a.Name }); index >= 0 {
			add(a.Name, a, rest[index])
			rest = slices.Delete(rest, index, index+1)
		} else {
			comparison.Rows = append(comparison.Rows, Row{a.Name, "host", "address", a.Address, absent})
		}
	}
	for _, b := range rest {
		comparison.Rows = append(comparison.Rows, Row{b.Name, "host", "address", absent, b.Address})
	}
	return comparison
}
