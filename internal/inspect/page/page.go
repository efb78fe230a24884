// Package page writes a report as one HTML page that needs no script and no other file.
package page

import (
	_ "embed" // for the template
	"html/template"
	"io"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/inspect"
)

//go:embed page.html
var source string

var layout = template.Must(template.New("page").Funcs(template.FuncMap{
	"join": strings.Join,
	"next": func(index int) int { return index + 1 },
	"date": func(at time.Time) string { return at.UTC().Format(time.DateOnly) },
}).Parse(source))

// Write makes the page.
func Write(w io.Writer, report inspect.Report) error {
	return layout.Execute(w, struct {
		inspect.Report
		Picture             *picture
		BoxWidth, BoxHeight int
	}{report, draw(report), boxWidth, boxHeight})
}
