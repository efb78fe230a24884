package ui

import (
	"strings"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/plan"
)

func TestTraceKeepsOverlappingStepsApart(t *testing.T) {
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	var got strings.Builder
	err := Trace(&got, []plan.Span{{Host: "a", Title: "third", Began: at(12), Ended: at(13)}, {Host: "a", Title: "first", Began: at(10), Ended: at(12)},
		{Host: "a", Title: "second", Began: at(11), Ended: at(14)}})
	const want = `{"traceEvents":[{"name":"process_name","ph":"M","ts":0,"dur":0,"pid":1,"tid":0,"args":{"name":"a"}},` +
		`{"name":"first","ph":"X","ts":0,"dur":2000000,"pid":1,"tid":100},{"name":"second","ph":"X","ts":1000000,"dur":3000000,"pid":1,"tid":101},` +
		`{"name":"third","ph":"X","ts":2000000,"dur":1000000,"pid":1,"tid":100}]}` + "\n"
	if err != nil || got.String() != want {
		t.Errorf("got %s, %v", &got, err)
	}
}
