package verify

import (
	"context"
	"time"
)

const (
	// settle is how long a path may take to open, as its routes, rules and ARP entries spread.
	settle = 45 * time.Second
	// catchUp is how long controllers may lag once the API is back from an outage.
	// client-go backs off for up to a minute before it watches again, and once more before it lists.
	catchUp = 3 * time.Minute
)

// caughtUpAt is when no controller can still be backing off from the API server's start.
// A start that is unknown, or ahead of this machine's clock, counts as now.
func caughtUpAt(ctx context.Context, startTime func(context.Context) (time.Time, error)) time.Time {
	started, err := startTime(ctx)
	if now := time.Now(); err != nil || started.After(now) {
		started = now
	}
	return started.Add(catchUp)
}

// patience is how long a path that is tried now may take to open.
func (t Target) patience() time.Duration {
	return max(settle, time.Until(t.caughtUp).Round(time.Second))
}
