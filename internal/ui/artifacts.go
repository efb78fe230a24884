package ui

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/catalog"
)

// Bundle lists what a source holds.
func Bundle(w io.Writer, source *artifact.Source) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "COMPONENT\tPLATFORM\tSIZE\tFILE OR IMAGE")
	for _, component := range source.Components {
		title := strings.TrimSuffix(fmt.Sprint(component.Name, " ", component.Version), " 0.0.0")
		row := func(platform artifact.Platform, size int64, name string) {
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", Printable(title), Printable(cmp.Or(string(platform), "any")), Size(size), name)
		}
		for _, file := range component.Files {
			row(file.Platform, file.Size, file.Name)
		}
		for _, image := range component.Images {
			blobs, err := artifact.ImageBlobs(source, []artifact.Image{image})
			if err != nil {
				return err
			}
			var size int64
			for _, blob := range blobs {
				size += blob.Size
			}
			row(image.Platform, size, image.Reference)
		}
	}
	return table.Flush()
}

// Versions has a column for each minor release.
func Versions(w io.Writer, known catalog.Catalog, now time.Time) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	row := func(title string, cell func(catalog.Release) string) {
		for _, release := range known.Releases {
			title += "\t" + cell(release)
		}
		fmt.Fprintln(table, title)
	}
	row("kubernetes", func(r catalog.Release) string { return r.Kubernetes.String() })
	for _, component := range known.Components[1:] {
		row(string(component.Name), func(r catalog.Release) string {
			if r.Versions[component.Name].IsZero() {
				return "any"
			}
			return r.Versions[component.Name].String()
		})
	}
	row("end of life", func(r catalog.Release) string {
		if now.UTC().Format(time.DateOnly) > r.EndOfLife {
			return "past"
		}
		return r.EndOfLife
	})
	fmt.Fprintf(table, "\nA new cluster gets %s. Any patch release of these can be asked for, and any other component under 'versions'.\n", known.Default)
	return table.Flush()
}
