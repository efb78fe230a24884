package verify

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/model"
)

// fromEveryPod runs a script in each probe, and returns what each printed.
func (p *probes) fromEveryPod(ctx context.Context, script string, args func(index int) []string) ([]string, error) {
	outputs := make([]string, len(p.pods))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(32)
	for i := range p.pods {
		group.Go(func() (err error) {
			outputs[i], err = p.runScript(ctx, &p.pods[i], script, args(i)...)
			return err
		})
	}
	return outputs, group.Wait()
}

// pairScript prints, for each address, whether nothing, only a small answer, or also a large one arrives.
const pairScript = `size=$1; shift; for ip; do (
  if ! timeout $limit wget -q -O /dev/null "http://$ip:8080/mark"; then echo "$ip none"
  elif [ "$(timeout $((limit * 4 / 3)) wget -q -O - "http://$ip:8080/large" | wc -c)" -ne "$size" ]; then echo "$ip small"
  else echo "$ip large"; fi) & done; wait`

// tryPairs fills in the matrix.
func (p *probes) tryPairs(ctx context.Context) error {
	outputs, err := p.fromEveryPod(ctx, pairScript, func(index int) []string {
		args := []string{strconv.Itoa(largeSize)}
		for _, peer := range model.PeersOf(index, len(p.pods)) {
			args = append(args, p.pods[peer].Status.PodIP)
		}
		return args
	})
	if p.matrix = nil; err != nil {
		return err
	}
	for i, output := range outputs {
		answers := strings.Split(output, "\n")
		for _, peer := range model.PeersOf(i, len(p.pods)) {
			address := p.pods[peer].Status.PodIP
			path := Path{p.pods[i].Spec.NodeName, p.pods[peer].Spec.NodeName, Failed, slices.Contains(answers, address+" small")}
			if slices.Contains(answers, address+" large") {
				path.Result = Passed
			}
			p.matrix = append(p.matrix, path)
		}
	}
	return nil
}

func (p *probes) podToPod(ctx context.Context) (string, error) {
	if len(p.pods) == 1 {
		return "", skip("the cluster has one node")
	}
	if err := p.tryPairs(ctx); err != nil {
		return "", err
	}
	var faults []string
	for _, path := range p.matrix {
		if path.SmallOnly {
			faults = append(faults, fmt.Sprintf("pods on %s get small packets from pods on %s, and no full-size ones; compare the MTUs between them",
				path.From, path.To))
		} else if path.Result == Failed {
			faults = append(faults, fmt.Sprintf("pods on %s cannot reach pods on %s", path.From, path.To))
		}
	}
	return fmt.Sprintf("full-size packets pass on %d paths between %d nodes", len(p.matrix), len(p.pods)),
		asError(faults, "Check that no firewall between those nodes drops "+p.traffic()+".")
}

func (p *probes) traffic() string { return cmp.Or(p.PodTraffic, "the pod network's traffic") }

// nodePort has each pod ask the next node, so that every node serves once.
func (p *probes) nodePort(ctx context.Context) (string, error) {
	service, err := p.liveService(ctx)
	if err != nil {
		return "", err
	}
	port := service.Spec.Ports[0].NodePort
	next := func(index int) *corev1.Pod { return &p.pods[(index+1)%len(p.pods)] }
	outputs, err := p.fromEveryPod(ctx, fetchScript+"; true", func(index int) []string { return []string{fmt.Sprint(next(index).Status.HostIP, ":", port)} })
	if err != nil {
		return "", err
	}
	var faults []string
	for i, output := range outputs {
		if strings.TrimSpace(output) != p.mark {
			faults = append(faults, fmt.Sprintf("%s does not serve port %d to pods on %s", next(i).Spec.NodeName, port, p.pods[i].Spec.NodeName))
		}
	}
	return fmt.Sprintf("port %d answers on %s", port, p.everyNode()), blameService(ctx, p.API, p.namespace, asError(faults, ""),
		"Check the firewalls for the NodePort range, and the log of kube-proxy there.")
}

const fetchScript = `timeout $limit wget -q -O - "http://$1/mark"`

func (p *probes) liveService(ctx context.Context) (*corev1.Service, error) {
	service := new(corev1.Service)
	return service, p.API.Get(ctx, client.ObjectKey{Namespace: p.namespace, Name: probeName}, service)
}

// podsWithout gives a fault for each node on which a script does not print the word.
func (p *probes) podsWithout(ctx context.Context, word, script, argument, fault string) (faults []string, _ error) {
	outputs, err := p.fromEveryPod(ctx, script+"; true", func(int) []string { return []string{argument} })
	if err != nil {
		return nil, err
	}
	for i, output := range outputs {
		if !slices.Contains(strings.Fields(output), word) {
			faults = append(faults, "pods on "+p.pods[i].Spec.NodeName+" "+fault)
		}
	}
	return faults, nil
}

func (p *probes) service(ctx context.Context) (string, error) {
	service, err := p.liveService(ctx)
	if err != nil {
		return "", err
	}
	address := service.Spec.ClusterIP
	faults, err := p.podsWithout(ctx, p.mark, fetchScript, address, "cannot reach the Service at "+address)
	if err != nil {
		return "", err
	}
	return address + " answers pods on " + p.everyNode(),
		blameService(ctx, p.API, p.namespace, asError(faults, ""), "Read the log of kube-proxy on those nodes; --wait gives a slow one more time.")
}

func (p *probes) dns(ctx context.Context) (string, error) {
	service, err := p.liveService(ctx)
	if err != nil {
		return "", err
	}
	// A pod's first search domain is its own namespace's, whatever the cluster's domain is.
	const lookup = `nslookup -type=a -timeout=$limit "$1.$(awk '/^search/ {print $2}' /etc/resolv.conf)"`
	faults, err := p.podsWithout(ctx, service.Spec.ClusterIP, lookup, probeName, "cannot resolve a Service's name")
	if err != nil {
		return "", err
	}
	return "a Service's name resolves on " + p.everyNode(), asError(faults, "Read the logs of the CoreDNS pods in kube-system.")
}
