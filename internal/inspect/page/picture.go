package page

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/inspect"
	"github.com/slipway-k8s/slipway/internal/rules"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// The picture is a grid of boxes, in the units of its SVG.
const (
	columns                     = 4
	boxWidth, boxHeight         = 232, 58
	columnStep, rowStep, margin = 284, 76, 16
	// letters is how many of the monospaced font fit in a box.
	letters = 29
	// A picture of more than this shows nothing at a glance. What has findings comes first.
	hostLimit, routeLimit = 48, 40
)

type box struct {
	X, Y int
	// Lines are a kind, a name and a detail, cut to fit. Tip has them whole.
	Lines [3]string
	Tip   string
	Class string
	// Finding is the number of the first one about it, from 1, and Severity that finding's.
	Finding  int
	Severity rules.Severity
}

type edge struct {
	Path  string
	Class string
}

type caption struct {
	Y    int
	Text string
}

type picture struct {
	Width, Height int
	Boxes         []box
	Edges         []edge
	Captions      []caption

	findings rules.Findings
	// top is where the band that is being drawn begins.
	top int
}

func draw(report inspect.Report) *picture {
	p := &picture{Width: 2*margin + (columns-1)*columnStep + boxWidth, findings: report.Findings}
	p.drawHosts(report)
	p.drawRoutes(report)
	p.Height += margin
	return p
}

func (p *picture) band(text string, shown, all int) {
	if shown < all {
		text += fmt.Sprintf(" (%d of %d)", shown, all)
	}
	p.Captions = append(p.Captions, caption{p.Height + 28, text})
	p.top = p.Height + 44
}

// findingOf is the number of the first finding about any of some hosts or subjects, or 0.
func (p *picture) findingOf(names ...string) int {
	return 1 + slices.IndexFunc(p.findings, func(f rules.Finding) bool {
		return f.Severity != rules.Info && slices.ContainsFunc(names, func(name string) bool {
			return name != "" && (f.Subject == name || slices.Contains(f.Hosts, name))
		})
	})
}

func (p *picture) add(column, row int, class, kind, name, detail string, about ...string) box {
	b := box{X: margin + column*columnStep, Y: p.top + row*rowStep, Class: class, Tip: kind + " " + name + "\n" + detail, Finding: p.findingOf(about...)}
	for i, text := range []string{kind, name, detail} {
		if b.Lines[i] = text; len([]rune(text)) > letters {
			b.Lines[i] = string([]rune(text)[:letters-1]) + "…"
		}
	}
	if b.Finding > 0 {
		b.Severity = p.findings[b.Finding-1].Severity
	}
	p.Boxes, p.Height = append(p.Boxes, b), max(p.Height, b.Y+boxHeight)
	return b
}

func (p *picture) link(from, to box, class string) {
	x, y, toY := from.X+boxWidth, from.Y+boxHeight/2, to.Y+boxHeight/2
	bend := x + (columnStep-boxWidth)/2
	p.Edges = append(p.Edges, edge{fmt.Sprintf("M%d %d C%d %d %d %d %d %d H%d", x, y, bend, y, bend, toY, x+columnStep-boxWidth, toY, to.X), class})
}

// first keeps at most limit items, and all those with findings that fit.
func first[Item any](items []Item, limit int, finding func(Item) int) []Item {
	if len(items) <= limit {
		return items
	}
	return slices.SortedStableFunc(slices.Values(items), func(a, b Item) int { return min(1, finding(b)) - min(1, finding(a)) })[:limit]
}

func (p *picture) drawHosts(report inspect.Report) {
	hosts := first(report.Hosts, hostLimit, func(h inspect.Host) int { return p.findingOf(h.Name) })
	p.band("The API and the hosts", len(hosts), len(report.Hosts))
	kind, detail := "API endpoint", ""
	for _, h := range report.Hosts {
		if h.HoldsVIP {
			kind, detail = "VIP", "held by "+h.Name
		}
	}
	endpoint := p.add(0, 0, "address", kind, cmp.Or(report.Endpoint, "none"), detail, "controlPlane.endpoint", "the API's endpoint")
	planes, workers := 0, 0
	for _, h := range hosts {
		if h.Role != spec.RoleControlPlane {
			p.add(2+workers%2, workers/2, "host", string(h.Role), h.Name, h.Address, h.Name)
			workers++
			continue
		}
		class := ""
		if detail != "" && !h.HoldsVIP {
			class = "standby"
		}
		p.link(endpoint, p.add(1, planes, "host", string(h.Role), h.Name, h.Address, h.Name), class)
		planes++
	}
}

func subjectsOf(route inspect.Route) []string {
	subjects := []string{route.Ingress, route.Service}
	for _, pod := range route.Pods {
		subjects = append(subjects, pod.Workload)
	}
	return subjects
}

func (p *picture) drawRoutes(report inspect.Report) {
	if len(report.Pools)+len(report.Routes) == 0 {
		return
	}
	routes := first(report.Routes, routeLimit, func(r inspect.Route) int { return p.findingOf(subjectsOf(r)...) })
	p.band("From an address to the pods", len(routes), len(report.Routes))
	pools := map[string]box{}
	for row, pool := range first(report.Pools, routeLimit, func(pool inspect.Pool) int { return p.findingOf(pool.Title) }) {
		pools[pool.Name] = p.add(0, row, "address", "Pool", pool.Name, strings.Join(pool.Ranges, ", "), pool.Title)
	}
	nameIn := func(title string) string { return title[strings.Index(title, " ")+1:] }
	for row, route := range routes {
		kind, detail, class := "Service", strings.Join(route.Selector, ","), "object"
		if route.Ingress == "" {
			kind = "Service at " + cmp.Or(route.Address, "no address")
		}
		if !route.Exists {
			detail, class = "does not exist", "missing"
		}
		entry := p.add(2, row, class, kind, nameIn(route.Service), detail, route.Service)
		p.link(entry, p.addPods(row, route), "")
		if route.Ingress != "" {
			ingress := p.add(1, row, "object", "Ingress at "+cmp.Or(route.Address, "no address"), nameIn(route.Ingress),
				strings.Join(route.Paths, " "), route.Ingress)
			p.link(ingress, entry, "")
			entry = ingress
		}
		if pool, ok := pools[route.Pool]; ok {
			p.link(pool, entry, "")
		}
	}
}

func (p *picture) addPods(row int, route inspect.Route) box {
	if len(route.Pods) == 0 {
		return p.add(3, row, "missing", "Pods", "none", "")
	}
	ready, nodes := 0, []string(nil)
	for _, pod := range route.Pods {
		if nodes = append(nodes, cmp.Or(pod.Node, "no node")); pod.Ready {
			ready++
		}
	}
	slices.Sort(nodes)
	return p.add(3, row, "pods", "Pods", fmt.Sprintf("%d of %d ready", ready, len(route.Pods)), "on "+strings.Join(slices.Compact(nodes), ", "),
		subjectsOf(route)[2:]...)
}
