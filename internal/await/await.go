// Package await waits on conditions, with a deadline.
package await

import (
	"context"
	"errors"
	"fmt"
	"time"
)

type final struct{ error }

func (f final) Unwrap() error { return f.error }

// Final marks an error that waiting will not cure.
func Final(err error) error { return final{err} }

const firstPause, longestPause = 50 * time.Millisecond, time.Second

// Until asks condition until it returns nil or a Final error. At the deadline it gives the last reason.
func Until(ctx context.Context, timeout time.Duration, condition func(context.Context) error) error {
	return Woken(ctx, timeout, nil, condition)
}

// Woken is Until that also asks at once after each signal on wake.
func Woken(ctx context.Context, timeout time.Duration, wake <-chan struct{}, condition func(context.Context) error) error {
	limited, cancel := Within(ctx, timeout)
	defer cancel()
	var reason error
	for pause := firstPause; ; pause = min(pause*3/2, longestPause) {
		err := condition(limited)
		if err == nil || errors.As(err, new(final)) {
			return err
		}
		// A try that the deadline cut short says less than the one before it.
		if deadline, _ := limited.Deadline(); reason == nil || time.Now().Before(deadline) {
			reason = err
		}
		select {
		case <-time.After(pause):
		case <-wake:
		case <-limited.Done():
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return fmt.Errorf("after %s: %w", Scaled(ctx, timeout), reason)
		}
	}
}
