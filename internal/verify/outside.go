package verify

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// whyNoAddress is empty when a pool has an address to spare.
func whyNoAddress(pools []spec.Pool, services []corev1.Service) skip {
	if len(pools) == 0 {
		return "the file has no pool"
	}
	taken := map[netip.Addr]bool{}
	for _, service := range services {
		for _, given := range service.Status.LoadBalancer.Ingress {
			if address, err := netip.ParseAddr(given.IP); err == nil {
				taken[address] = true
			}
		}
	}
	for _, pool := range pools {
		for _, addresses := range pool.Addresses {
			for address := addresses.First; addresses.Contains(address); address = address.Next() {
				if !taken[address] {
					return ""
				}
			}
		}
	}
	return "every address of the pools is in use"
}

// fetchMark asks for this run's mark from outside the pod network. An empty name leaves the Host header as the address.
func (p *probes) fetchMark(ctx context.Context, route Route, address, name string) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/mark", nil)
	if err != nil {
		return err
	}
	request.Host = name
	transport := &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return route.Dial(ctx, address) }}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, 1024))
	if err == nil && strings.TrimSpace(string(body)) != p.mark {
		err = fmt.Errorf("something other than the probe answered, with %s", response.Status)
	}
	return err
}

func (p *probes) loadBalancer(ctx context.Context) (string, error) {
	if p.noAddress != "" {
		return "", p.noAddress
	}
	service, err := p.liveService(ctx)
	if err != nil {
		return "", err
	}
	given, err := addon.PoolAddress(service)
	if err != nil {
		return "", err
	}
	address := net.JoinHostPort(given, "80")
	route := p.RouteTo(address)
	if err := p.fetchMark(ctx, route, address, ""); err != nil {
		return "", fmt.Errorf("%s does not answer from %s: %w; check that the pool is on the nodes' LAN and that no other machine uses it", given, route.From, err)
	}
	return given + " answers from " + route.From, nil
}

func (p *probes) ingress(ctx context.Context) (string, error) {
	if p.Ingress.Controller == spec.IngressNone {
		return "", skip("the file has no ingress controller")
	}
	address, err := addon.IngressAddress(ctx, p.API.Reader)
	if err != nil {
		return "", err
	}
	if len(p.classes) == 0 {
		return "", errors.New("the ingress controller has no IngressClass; run apply")
	}
	route := p.RouteTo(address)
	for _, class := range p.classes {
		if err := p.fetchMark(ctx, route, address, hostOf(class)); err != nil {
			return "", fmt.Errorf("%s does not serve an Ingress of class %s from %s: %w; read the ingress controller's log", address, class, route.From, err)
		}
	}
	return fmt.Sprintf("%s serves the classes %s from %s", address, strings.Join(p.classes, " and "), route.From), nil
}
