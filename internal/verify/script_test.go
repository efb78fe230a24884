package verify

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"
)

func TestALateScriptBlamesThePortOnlyWhenTheKubeletIsSilent(t *testing.T) {
	for _, c := range []struct {
		asked  error
		says   string
		blames bool
	}{
		{nil, "--wait", false},
		{errors.New("remote error: tls: internal error"), "tls: internal error", false},
		{context.DeadlineExceeded, "no answer from its kubelet", true},
	} {
		got := lateScript("w1", time.Minute, c.asked).Error()
		if !strings.Contains(got, "on w1 did not end within 1m0s") || !strings.Contains(got, c.says) || strings.Contains(got, "10250") != c.blames {
			t.Errorf("after %v it says: %s", c.asked, got)
		}
	}
}
