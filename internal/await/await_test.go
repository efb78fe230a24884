package await

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

var errNotYet = errors.New("not yet")

func TestEndsAtSuccessOrAFinalError(t *testing.T) {
	for _, last := range []error{nil, Final(errNotYet)} {
		synctest.Test(t, func(t *testing.T) {
			tries := 0
			err := Until(t.Context(), time.Minute, func(context.Context) error {
				if tries++; tries < 4 {
					return errors.New("early")
				}
				return last
			})
			if tries != 4 || !errors.Is(err, last) {
				t.Errorf("%d tries ended with %v, want 4 and %v", tries, err, last)
			}
		})
	}
}

func TestDeadlineGivesTheLastWholeReason(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tries := 0
		err := Until(t.Context(), time.Minute, func(ctx context.Context) error {
			if tries++; tries < 3 {
				return errNotYet
			}
			<-ctx.Done()
			return ctx.Err()
		})
		if err == nil || err.Error() != "after 1m0s: not yet" {
			t.Errorf("got %v", err)
		}
	})
}

func TestCancelIsNoTimeout(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	err := Until(ctx, time.Hour, func(context.Context) error {
		cancel()
		return errNotYet
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestScaleLengthensADeadlineAndNeverShortensIt(t *testing.T) {
	for factor, want := range map[float64]time.Duration{0.1: time.Minute, 1: time.Minute, 1.4: 84 * time.Second, 6: 6 * time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			ctx, begun := WithScale(t.Context(), factor), time.Now()
			err := Until(ctx, time.Minute, func(context.Context) error { return errNotYet })
			if took := time.Since(begun); took != want || err == nil || err.Error() != "after "+want.String()+": not yet" {
				t.Errorf("with the factor %v it ends after %s with %v, want %s", factor, took, err, want)
			}
		})
	}
}
