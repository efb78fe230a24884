// Package workflow decides what each command does. Its functions are pure: state and the file in, a graph of operations out.
package workflow

import (
	"errors"

	"github.com/slipway-k8s/slipway/internal/desired"
	"github.com/slipway-k8s/slipway/internal/operation"
	"github.com/slipway-k8s/slipway/internal/state"
)

// Func is a workflow. Its error refuses the command before anything has changed.
// It picks all its artifacts before it judges any, as the list of downloads comes from a run with placeholders.
type Func func(now state.Cluster, want desired.Cluster) (operation.Graph, error)

// ErrNeedsAPI is from a workflow that cannot do without the API, which is down. The look at that has the cause.
var ErrNeedsAPI = errors.New("the API does not answer")
