package draft

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/rules"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// Whatever the network, the file passes the rules that check has for it.
func TestDraftsPassCheck(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	pick := func(items ...string) string { return items[random.IntN(len(items))] }
	for range 100 {
		lan, count := pick("192.168.1", "10.244.0", "10.96.7"), 1+random.IntN(6)
		route := netip.MustParsePrefix(pick("10.0.0.0/8", "10.244.0.0/14", "10.96.0.0/11", "172.17.0.0/16"))
		file, found := &spec.Cluster{Name: "007"}, []facts.Host(nil)
		for i := range count {
			seen := facts.Plain(fmt.Sprint(i), netip.MustParsePrefix(fmt.Sprintf("%s.%d/24", lan, 250-7*i)))
			seen.Hostname, seen.CgroupV2 = pick("localhost", "Ubuntu.lan", "node2", "my_pc", "null"), random.IntN(4) > 0
			seen.Routes = []facts.Route{{To: netip.MustParsePrefix("0.0.0.0/0"), Gateway: netip.MustParseAddr(lan + ".252")}, {To: route, Interface: "tun0"}}
			file.Hosts, found = append(file.Hosts, entryOf(file, spec.SSH{Address: fmt.Sprint("rack", i), User: pick("", "ops", `corp\me`)}, seen, count)),
				append(found, seen)
		}
		answers := map[netip.Addr][]string{}
		cluster := model.New(file, spec.Version{}, found)
		text, err := write(cluster, slices.DeleteFunc(candidatesOf(cluster), func(address netip.Addr) bool {
			if random.IntN(5) == 0 {
				answers[address] = []string{"a stranger"}
			}
			return answers[address] != nil
		}))
		written := spec.Parse("cluster.yaml", []byte(text))
		input := rules.Input{File: written, Now: time.Now()}
		if findings := rules.OnFiles(input); err != nil || len(findings) > 0 || len(written.LoadBalancer.Pools) != 1 {
			t.Fatalf("%v %+v in:\n%s", err, findings, text)
		}
		site := rules.Site{Input: input, Cluster: model.New(&written.Cluster, spec.Version{Major: 1, Minor: 37}, found),
			Traffic: facts.Traffic{Answers: answers}}
		if findings := rules.OnSite(site).Findings; findings.HasError() {
			t.Fatalf("%+v in:\n%s", findings, text)
		}
	}
}
