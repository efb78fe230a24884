package spec

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// IsRemote is true for a chart that is downloaded, or comes from a bundle.
func (c Chart) IsRemote() bool { return c.Repository != "" || strings.HasPrefix(c.Chart, "oci://") }

// Origin says where a remote chart is published.
func (c Chart) Origin() string {
	return strings.TrimPrefix(strings.TrimSuffix(c.Repository, "/")+"/"+c.Chart, "/") + ":" + c.Version
}

// RemoteCharts are in the file's order.
func (c *Cluster) RemoteCharts() []Chart {
	return slices.DeleteFunc(slices.Clone(c.Charts), func(chart Chart) bool { return !chart.IsRemote() })
}

var (
	chartNameForm    = regexp.MustCompile(`^\w[\w.-]{0,99}$`)
	chartAddressForm = regexp.MustCompile(`^oci://[\w.-]+(:\d+)?(/[\w.-]+)+$`)
	chartVersionForm = regexp.MustCompile(`^v?\d+\.\d+\.\d+([-+][\w.+-]{1,80})?$`)
)

func (f *File) checkCharts() {
	for i, chart := range f.Charts {
		subject := fmt.Sprintf("charts[%d]", i)
		f.expect(isLabel(chart.Name) && len(chart.Name) <= 53, subject+".name", chart.Name,
			"Use at most 53 letters, digits and hyphens, with a letter or digit at each end.")
		f.expect(isLabel(chart.Namespace), subject+".namespace", chart.Namespace, dnsFix)
		if chart.Name != "" && slices.ContainsFunc(f.Charts[:i], func(other Chart) bool { return other.Name == chart.Name }) {
			f.invalid(subject+".name", fmt.Sprintf("Two charts are named %s.", quote(chart.Name)), "Rename one.")
		}
		repository := parseWebURL(chart.Repository)
		f.expect(repository != nil && repository.User == nil, subject+".repository", chart.Repository,
			"Write an http:// or https:// URL. An oci:// address goes under chart, and a login under registries.")
		switch {
		case chart.Repository != "":
			f.expect(chartNameForm.MatchString(chart.Chart), subject+".chart", chart.Chart, "With a repository, write only the chart's name.")
		case strings.Contains(chart.Chart, "://"):
			f.expect(chartAddressForm.MatchString(chart.Chart), subject+".chart", chart.Chart,
				"Write oci://REGISTRY/PATH. A repository's URL and the version have fields of their own.")
		default:
			f.expect(chart.Chart != "", subject+".chart", chart.Chart, "Name a folder or an archive.")
		}
		f.expect(chartVersionForm.MatchString(chart.Version), subject+".version", chart.Version, "Write one exact version, such as 1.2.3.")
		if given := f.Has(subject + ".version"); chart.IsRemote() && !given {
			f.invalid(subject, "A chart that is downloaded needs a version, so that every run installs the same.", "Add version.")
		} else if !chart.IsRemote() && given && !strings.Contains(chart.Chart, "://") {
			f.invalid(subject+".version", "A chart on this machine has the version in its Chart.yaml.", "Remove version, or add the chart's repository.")
		}
	}
}
