//go:build e2e

package page

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/slipway-k8s/slipway/internal/inspect"
	"github.com/slipway-k8s/slipway/internal/rules"
	"github.com/slipway-k8s/slipway/internal/spec"
)

const hostile = `"></text></svg><script>window.ran = true</script><img src="/fetched" onerror="window.ran = true">`

func hostileReport() inspect.Report {
	report := inspect.Report{
		Cluster: hostile, Endpoint: "10.0.0.10:6443", Pools: []inspect.Pool{{Name: "lan", Ranges: []string{"192.168.100.100-192.168.100.200"}}},
		Routes: []inspect.Route{
			{Pool: "lan", Ingress: "Ingress web/shop", Paths: []string{hostile}, Service: "Service web/shop", Exists: true,
				Selector: []string{"label=" + hostile}},
			{Pool: "lan", Service: "Service web/" + strings.Repeat("W", 60), Exists: true, Pods: []inspect.Pod{{Node: "host1", Ready: true}}},
		},
		Differences: []inspect.Difference{{Setting: hostile, Values: []inspect.Value{{Value: hostile}}}},
		Report: rules.Report{Findings: rules.Findings{
			{Rule: "swap-enabled", Severity: rules.Warning, Hosts: []string{"host99"}},
			{Rule: "selector-matches-nothing", Severity: rules.Error, Subject: "Service web/shop", Message: hostile, Command: hostile,
				Symptoms: []string{hostile}},
		}},
	}
	for i := range 100 {
		report.Hosts = append(report.Hosts,
			inspect.Host{Name: fmt.Sprint("host", i), Role: map[bool]spec.Role{true: spec.RoleControlPlane, false: spec.RoleWorker}[i < 3], HoldsVIP: i == 1,
				Components: []inspect.Component{{Name: "kubelet", Settings: []inspect.Setting{{Name: "--node-labels", Value: hostile}}}}})
	}
	return report
}

func TestInABrowser(t *testing.T) {
	var others atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/" {
			if err := Write(w, hostileReport()); err != nil {
				t.Error(err)
			}
		} else if r.URL.Path != "/favicon.ico" {
			others.Add(1)
		}
	}))
	defer server.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	ctx, cancel = chromedp.NewExecAllocator(ctx,
		append(chromedp.DefaultExecAllocatorOptions[:], chromedp.WSURLReadTimeout(time.Minute), chromedp.WindowSize(1200, 900),
			chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
			chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	defer cancel()
	ctx, cancel = chromedp.NewContext(ctx)
	defer cancel()
	// The page's own policy would also stop a script, and the escaping has to hold without it.
	_, err := chromedp.Call(ctx, page.SetBypassCSP, page.SetBypassCSPParams{Enabled: true})
	if err == nil {
		err = chromedp.Do(ctx, chromedp.Navigate(server.URL))
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, claim := range []string{
		`window.ran === undefined && !document.querySelector("script, img")`,
		fmt.Sprintf(`document.querySelector("h1").textContent === %q`, hostile),
		fmt.Sprintf(`[...document.querySelectorAll("svg title")].some(tip => tip.textContent.endsWith("label=" + %q))`, hostile),
		// Every line stays in its box, and no box lies on another.
		`[...document.querySelectorAll(".box")].every(box => [...box.querySelectorAll(":scope > text")].every(line => line.getBBox().x + ` +
			`line.getBBox().width <= box.querySelector("rect").getBBox().width))`,
		`new Set([...document.querySelectorAll(".box")].map(box => box.getAttribute("transform"))).size === document.querySelectorAll(".box").length`,
		`document.documentElement.scrollWidth <= window.innerWidth`,
		// A host with a finding is drawn, although it is past the limit, and a mark leads to its finding.
		`document.querySelector(".box.warning .name").textContent === "host99"`,
		`document.querySelector(".box.error a").dispatchEvent(new MouseEvent("click", {bubbles: true})), ` +
			`document.querySelector(":target").textContent.includes("selector-matches-nothing")`,
	} {
		if holds, err := chromedp.Run(ctx, chromedp.Evaluate[bool](claim)); err != nil || !holds {
			t.Errorf("this does not hold (%v): %s", err, claim)
		}
	}
	if others.Load() > 0 {
		t.Error("the page fetched something")
	}
}
