package kube

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// Serving is the Task of approving kubelets' requests for serving certificates. It has each node's address by its name.
// They come from the cluster file, as a kubelet can write any address into its own Node.
type Serving struct {
	Nodes map[string]netip.Addr
	// Starting is true when the kubelets may not have asked yet.
	Starting bool
	Wait     time.Duration
}

var servingUsages = []certificatesv1.KeyUsage{certificatesv1.UsageDigitalSignature, certificatesv1.UsageKeyEncipherment, certificatesv1.UsageServerAuth}

// isHonest is true when a node asks for nothing but its own name and address.
func (s Serving) isHonest(asked certificatesv1.CertificateSigningRequestSpec) bool {
	name, isNode := strings.CutPrefix(asked.Username, "system:node:")
	address, known := s.Nodes[name]
	block, _ := pem.Decode(asked.Request)
	if !isNode || !known || block == nil || asked.SignerName != certificatesv1.KubeletServingSignerName || !slices.Contains(asked.Groups, "system:nodes") {
		return false
	}
	request, err := x509.ParseCertificateRequest(block.Bytes)
	return err == nil && request.Subject.CommonName == asked.Username && slices.Equal(request.Subject.Organization, []string{"system:nodes"}) &&
		len(request.EmailAddresses)+len(request.URIs) == 0 &&
		!slices.ContainsFunc(request.DNSNames, func(other string) bool { return other != name }) &&
		!slices.ContainsFunc(request.IPAddresses, func(other net.IP) bool { return !other.Equal(address.AsSlice()) }) &&
		!slices.ContainsFunc(asked.Usages, func(usage certificatesv1.KeyUsage) bool { return !slices.Contains(servingUsages, usage) })
}

func (s Serving) open(ctx context.Context, api *Reader) ([]certificatesv1.CertificateSigningRequest, error) {
	var list certificatesv1.CertificateSigningRequestList
	err := Retry(ctx, func(ctx context.Context) error {
		return api.List(ctx, &list, client.MatchingFields{"spec.signerName": certificatesv1.KubeletServingSignerName})
	})
	return slices.DeleteFunc(list.Items, func(r certificatesv1.CertificateSigningRequest) bool {
		return len(r.Status.Conditions) > 0 || !s.isHonest(r.Spec)
	}), err
}

// Pending implements Task.
func (s Serving) Pending(ctx context.Context, api *Reader) (changes []plan.Change, err error) {
	if api == nil || s.Starting {
		return []plan.Change{{Action: plan.Run, Subject: "approve each kubelet's request for a certificate with only its own name and address"}}, nil
	}
	requests, err := s.open(ctx, api)
	for _, request := range requests {
		changes = append(changes, plan.Change{Action: plan.Run, Subject: "approve " + request.Name + ", from " + request.Spec.Username})
	}
	return changes, err
}

// Apply implements Task. It goes on until every kubelet answers.
func (s Serving) Apply(ctx context.Context, api *Client) error {
	silent := slices.Sorted(maps.Keys(s.Nodes))
	return await.Until(ctx, s.Wait, func(ctx context.Context) error {
		requests, err := s.open(ctx, api.Reader)
		for _, request := range requests {
			request.Status.Conditions = []certificatesv1.CertificateSigningRequestCondition{{
				Type: certificatesv1.CertificateApproved, Status: corev1.ConditionTrue,
				Reason: "SlipwayApproved", Message: "Its name and address are those in the cluster file.",
			}}
			err = errors.Join(err, api.subresources.SubResource("approval").Update(ctx, &request))
		}
		for len(silent) > 0 && err == nil {
			if _, err := api.KubeletSettings(ctx, silent[0]); err != nil {
				return fmt.Errorf("the kubelet of %s does not answer: %w; "+
					"a request for other names than its own is not approved, so see 'kubectl describe csr'", silent[0], err)
			}
			silent = silent[1:]
		}
		return err
	})
}
