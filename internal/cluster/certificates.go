package cluster

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/rules"
)

// Certificate is one on a host.
type Certificate struct {
	Host string `json:"host"`
	facts.Certificate
}

// Certificates are a cluster's, the soonest to expire first.
type Certificates struct {
	OnHosts []Certificate              `json:"certificates"`
	Ingress []facts.IngressCertificate `json:"ingress"`
	// IngressUnread says why those of the ingress are missing.
	IngressUnread string `json:"ingressUnread,omitempty"`
	// Findings name the hosts that do not answer.
	Findings rules.Findings `json:"findings"`
}

// Certificates needs the API only for those of the ingress.
func (s *Site) Certificates(ctx context.Context) (Certificates, error) {
	if err := s.now.RequireCluster(s.file); err != nil {
		return Certificates{}, err
	}
	all := Certificates{Ingress: []facts.IngressCertificate{}, Findings: s.now.Unreachable(s.file).Sorted()}
	for _, h := range s.now.Hosts {
		for _, found := range h.Facts.Certificates {
			if !found.NotAfter.IsZero() {
				all.OnHosts = append(all.OnHosts, Certificate{h.Name, found})
			}
		}
	}
	slices.SortStableFunc(all.OnHosts, func(a, b Certificate) int { return a.NotAfter.Compare(b.NotAfter) })
	served, err := s.ingressCertificates(ctx)
	if all.Ingress = append(all.Ingress, served...); err != nil {
		all.IngressUnread = err.Error()
	}
	return all, ctx.Err()
}

func (s *Site) ingressCertificates(ctx context.Context) ([]facts.IngressCertificate, error) {
	ctx, cancel := await.Within(ctx, time.Minute)
	defer cancel()
	if s.hosts.DownAPIServers(ctx, s.now.ControlPlane()); s.hosts.API() == nil {
		return nil, errors.New("no API server answers")
	}
	api := s.hosts.API()
	ingresses, err := api.All(ctx, networkingv1.SchemeGroupVersion.WithKind("Ingress"))
	if err != nil {
		return nil, err
	}
	secrets, err := api.All(ctx, corev1.SchemeGroupVersion.WithKind("Secret"))
	if err != nil {
		return nil, err
	}
	return facts.IngressCertificates(ctx, api, append(ingresses, secrets...))
}
