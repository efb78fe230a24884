package facts

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

// DefaultTLS is the Secret with the certificate for names that have none of their own.
const DefaultTLS = "slipway-default-tls"

// IngressCertificate is the first certificate in a Secret that the ingress serves. Its Path is the Secret's title.
type IngressCertificate struct {
	Certificate
	// Default is true for the one of ingress.tls.
	Default bool `json:"default,omitempty"`
	// CertManager names the Certificate by which cert-manager renews it.
	CertManager string `json:"certManager,omitempty"`
}

// IngressCertificates reads, of the Secrets among objects, only the default one and those that an Ingress names. The soonest to expire is first.
func IngressCertificates(ctx context.Context, api client.Reader, objects []manifest.Object) ([]IngressCertificate, error) {
	keys := servedSecrets(objects)
	found := make([]IngressCertificate, len(keys))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for i, key := range keys {
		group.Go(func() error {
			var secret corev1.Secret
			err := api.Get(ctx, key, &secret)
			found[i] = IngressCertificate{
				Certificate: CertificateOf(fmt.Sprint("Secret ", key), secret.Data[corev1.TLSCertKey]),
				Default:     key.Name == DefaultTLS, CertManager: secret.Annotations["cert-manager.io/certificate-name"],
			}
			return client.IgnoreNotFound(err)
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	found = slices.DeleteFunc(found, func(c IngressCertificate) bool { return c.NotAfter.IsZero() })
	slices.SortStableFunc(found, func(a, b IngressCertificate) int { return a.NotAfter.Compare(b.NotAfter) })
	return found, nil
}

func servedSecrets(objects []manifest.Object) (keys []client.ObjectKey) {
	named := map[client.ObjectKey]bool{}
	for _, ingress := range Typed[*networkingv1.Ingress](objects) {
		for _, tls := range ingress.Spec.TLS {
			named[client.ObjectKey{Namespace: ingress.Namespace, Name: tls.SecretName}] = true
		}
	}
	for _, object := range objects {
		if key := client.ObjectKeyFromObject(object); object.GetKind() == "Secret" && (named[key] || key.Name == DefaultTLS) {
			keys = append(keys, key)
		}
	}
	return keys
}

// ReadIngressCertificates adds them to a survey.
func (c *Cluster) ReadIngressCertificates(ctx context.Context, api client.Reader) {
	var err error
	if c.IngressCertificates, err = IngressCertificates(ctx, api, c.Objects); err != nil {
		c.Unread[ServedSecrets] = WhyNot(err)
	}
}
