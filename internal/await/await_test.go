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
