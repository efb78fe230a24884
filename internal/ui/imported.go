package ui

import (
	"fmt"
	"io"

	"github.com/slipway-k8s/slipway/internal/importer"
)

// Imported says what a draft lacks, the most urgent last.
func Imported(w io.Writer, draft *importer.Draft) {
	source := ""
	for _, left := range draft.Left {
		if left.Source != source {
			source = left.Source
			fmt.Fprintf(w, "Not carried over from %s:\n", Printable(source))
		}
		if left.Reason != "" {
			left.Setting += " (" + left.Reason + ")"
		}
		fmt.Fprintf(w, "  %s\n", Printable(left.Setting))
	}
	for _, note := range draft.Notes {
		fmt.Fprintln(w, "warning:", Printable(note))
	}
	for _, mistake := range draft.Mistakes {
		fmt.Fprintln(w, "error:", Printable(mistake))
	}
}
