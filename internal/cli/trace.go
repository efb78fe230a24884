package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/ui"
)

// openTrace comes before the run, so that a wrong path costs none. With no path it gives nil.
func openTrace(path string) (*os.File, error) {
	if path == "" {
		return nil, nil
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, fmt.Errorf("%w; name another file with --trace", err)
	}
	return file, nil
}

func (c *change) endPhase(title string, began time.Time) {
	c.phases = append(c.phases, plan.Span{Title: title, Began: began, Ended: time.Now()})
}

func (c *change) endTrace(file *os.File, graph *plan.Graph) error {
	ui.CriticalPath(c.news, slices.Concat(c.phases, graph.CriticalPath()))
	return errors.Join(ui.Trace(file, slices.Concat(c.phases, graph.Timeline())), file.Close())
}
