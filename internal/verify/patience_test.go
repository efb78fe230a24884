package verify

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestAPathGetsLongerAfterTheAPIServerHasStarted(t *testing.T) {
	for name, c := range map[string]struct {
		uptime, opensAfter, takes time.Duration
		unknown                   error
		want                      Result
	}{
		"a controller backs off twice": {uptime: 15 * time.Second, opensAfter: 2 * time.Minute, want: Passed},
		"the path stays shut":          {uptime: time.Minute, opensAfter: time.Hour, takes: 2 * time.Minute, want: Failed},
		"the start is long ago":        {uptime: time.Hour, opensAfter: time.Minute, takes: 45 * time.Second, want: Failed},
		"the host's clock is ahead":    {uptime: -time.Hour, opensAfter: time.Hour, takes: 3 * time.Minute, want: Failed},
		"the start is unknown":         {uptime: time.Hour, unknown: errors.New("forbidden"), opensAfter: 2 * time.Minute, want: Passed},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				begun := time.Now()
				target := Target{caughtUp: caughtUpAt(t.Context(), func(context.Context) (time.Time, error) { return begun.Add(-c.uptime), c.unknown })}
				got := target.check(t.Context(), "service", func(context.Context) (string, error) {
					if time.Since(begun) < c.opensAfter {
						return "", errors.New("no answer")
					}
					return "", nil
				})
				if took := time.Since(begun); got.Result != c.want || c.want == Failed && took != c.takes {
					t.Errorf("it ends after %s with %+v", took, got)
				}
			})
		})
	}
}
