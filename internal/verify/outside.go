package verify

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// whyNoAddress is empty when a pool has an address to spare.
func whyNoAddress(pools []manifest.Pool, services []*corev1.Service) skip {
	if _, free := manifest.FreeAddress(pools, services); free {
		return ""
	}
	if len(pools) == 0 {
		return "the cluster has no pool"
	}
	return "every address of the pools is in use"
}

// routeTo is for a host:port on the cluster's LAN. With no file, that is out of reach unless a node's own port answers from here.
func (p *probes) routeTo(ctx context.Context, address string) (Route, error) {
	if p.RouteTo != nil {
		return p.RouteTo(address), nil
	}
	service, err := p.liveService(ctx)
	if err != nil {
		return Direct, err
	}
	node := fmt.Sprint(p.pods[0].Status.HostIP, ":", service.Spec.Ports[0].NodePort)
	// Only the probe's own mark shows that this address is the node's, and not that of some machine nearby.
	if await.Until(ctx, 10*time.Second, func(ctx context.Context) error { return p.fetchMark(ctx, Direct, node, "") }) != nil {
		return Direct, skip("this machine does not reach the nodes' network")
	}
	return Direct, nil
}

// errRedirected is an answer that sends the client to HTTPS.
var errRedirected = errors.New("it redirects to HTTPS")

// fetchMark asks for this run's mark from outside the pod network. An empty name leaves the Host header as the address.
func (p *probes) fetchMark(ctx context.Context, route Route, address, name string) error {
	return p.fetchMarkOver(ctx, "http", route, address, name)
}

func (p *probes) fetchMarkOver(ctx context.Context, scheme string, route Route, address, name string) error {
	ctx, cancel := await.Within(ctx, requestLimit)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, scheme+"://"+address+"/mark", nil)
	if err != nil {
		return err
	}
	request.Host = name
	transport := &http.Transport{
		DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return route.Dial(ctx, address) },
		// No certificate has the probe's name. Nothing secret is sent, and the mark shows who answered.
		TLSClientConfig: &tls.Config{ServerName: name, InsecureSkipVerify: true},
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if strings.HasPrefix(response.Header.Get("Location"), "https:") {
		return errRedirected
	}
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
	route, err := p.routeTo(ctx, address)
	if err != nil {
		return "", err
	}
	if err := p.fetchMark(ctx, route, address, ""); err != nil {
		return "", fmt.Errorf("%s does not answer from %s: %w; check that the pool is on the nodes' LAN and that no other machine uses it",
			given, route.From, err)
	}
	return given + " answers from " + route.From, nil
}

func (p *probes) ingress(ctx context.Context) (string, error) {
	wanted := p.File != nil && p.File.Ingress.Controller != spec.IngressNone
	if len(p.classes) == 0 && wanted {
		return "", errors.New("the ingress controller has no IngressClass; run apply")
	} else if len(p.classes) == 0 {
		return "", skip("the cluster has no ingress controller")
	}
	var names, addresses []string
	var route Route
	for _, class := range p.classes {
		address, err := p.addressOf(ctx, class)
		if err == nil {
			route, err = p.routeTo(ctx, address)
		}
		if err != nil {
			return "", err
		}
		err = p.fetchMark(ctx, route, address, hostOf(class.Name))
		if errors.Is(err, errRedirected) && class.Labels[addon.IngressLabel] != "" {
			if address, err = addon.IngressPort(ctx, p.API.Reader, 443); err == nil {
				err = p.fetchMarkOver(ctx, "https", route, address, hostOf(class.Name))
			}
		}
		if err != nil {
			return "", fmt.Errorf("%s does not serve an Ingress of class %s from %s: %w; read the ingress controller's log",
				address, class.Name, route.From, err)
		}
		names, addresses = append(names, class.Name), append(addresses, address)
	}
	if err := p.protections(ctx); err != nil {
		return "", err
	}
	classes := strings.Replace(strings.Join(names, " and "), " and ", ", ", max(0, len(names)-2))
	return fmt.Sprintf("%s serves the classes %s from %s", strings.Join(slices.Compact(addresses), " and "), classes, route.From), nil
}

// protections fails when Slipway's controller would serve an Ingress without a protection that it asks for, be it new or stored.
func (p *probes) protections(ctx context.Context) error {
	var classes []*networkingv1.IngressClass
	for _, class := range p.classes {
		classes = append(classes, &class)
	}
	if !slices.ContainsFunc(classes, func(class *networkingv1.IngressClass) bool { return class.Labels[addon.IngressLabel] != "" }) {
		return nil
	}
	// Both controllers have this class, and both would ignore this annotation in it.
	open := p.route(addon.ClassNginx)
	open.Name, open.Annotations = "unprotected", map[string]string{addon.TraefikPrefix + "router.middlewares": "password"}
	open.Spec.Rules[0].Host = hostOf(open.Name)
	if err := p.API.Create(ctx, open, client.DryRunAll); err == nil {
		return errors.New("the API accepts an Ingress whose protection would be ignored; run apply")
	} else if !strings.Contains(err.Error(), addon.PolicyName) {
		return err
	}
	objects, err := p.API.All(ctx, networkingv1.SchemeGroupVersion.WithKind("Ingress"))
	if err != nil {
		return err
	}
	var faults []string
	for ingress, refusals := range addon.JudgeStored(classes, facts.Typed[*networkingv1.Ingress](objects)) {
		for _, refusal := range refusals {
			faults = append(faults, fmt.Sprintf("Ingress %s/%s: %s %s", ingress.Namespace, ingress.Name, refusal.Why, refusal.Fix))
		}
	}
	if len(faults) == 0 {
		return nil
	}
	slices.Sort(faults)
	return await.Final(asError(faults, "each is served without a protection that it asks for, until you change or delete it"))
}

// addressOf asks a controller that is not Slipway's by the address that it gives the probe's Ingress.
func (p *probes) addressOf(ctx context.Context, class networkingv1.IngressClass) (string, error) {
	if class.Labels[addon.IngressLabel] != "" {
		return addon.IngressAddress(ctx, p.API.Reader)
	}
	var route networkingv1.Ingress
	err := await.Until(ctx, settle/2, func(ctx context.Context) error {
		err := p.API.Get(ctx, client.ObjectKey{Namespace: p.namespace, Name: class.Name}, &route)
		if given := route.Status.LoadBalancer.Ingress; err == nil && (len(given) == 0 || given[0].IP == "") {
			return skip("the controller of the class " + class.Name + " does not say at which address it serves")
		}
		return err
	})
	if err != nil {
		return "", err
	}
	return net.JoinHostPort(route.Status.LoadBalancer.Ingress[0].IP, "80"), nil
}
