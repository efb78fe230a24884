package kube

import (
	"context"
	"errors"
	"regexp"
	"strconv"
	"time"

	"github.com/slipway-k8s/slipway/internal/await"
)

var startTimeMetric = regexp.MustCompile(`(?m)^process_start_time_seconds (\S+)$`)

// StartTime is when the API server's process started, by its host's clock. /metrics has that too, among megabytes of others.
func (r *Reader) StartTime(ctx context.Context) (time.Time, error) {
	text, err := bodyOf(ctx, r.core.RESTClient().Get().AbsPath("/metrics/slis").Timeout(await.Scaled(ctx, 10*time.Second)))
	if err != nil {
		return time.Time{}, err
	}
	match := startTimeMetric.FindSubmatch(text)
	if match == nil {
		return time.Time{}, errors.New("the API server's metrics have no start time")
	}
	seconds, err := strconv.ParseFloat(string(match[1]), 64)
	return time.Unix(int64(seconds), 0), err
}
