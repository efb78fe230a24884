package rules

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/facts"
)

func TestAnIngressCertificateIsReportedOnceItsRenewalIsLate(t *testing.T) {
	const day = 24 * time.Hour
	for _, c := range []struct {
		life, left time.Duration
		served     facts.IngressCertificate
		want       string
	}{
		{life: 365 * day, left: 31 * day},
		{life: 365 * day, left: 29 * day, want: "warning: Put a current certificate and its key in the Secret"},
		{life: 365 * day, left: -time.Second, served: facts.IngressCertificate{Default: true},
			want: "error: Put a current certificate and its key in the files"},
		{life: 90 * day, left: 29 * day},
		{life: 90 * day, left: 22 * day, served: facts.IngressCertificate{CertManager: "shop"}, want: "warning: cert-manager has not renewed it"},
		{life: 6 * day, left: 2 * day},
		{life: 6 * day, left: day, want: "warning"},
	} {
		s := liveSite(3, 1)
		c.served.Certificate = facts.Certificate{Path: "Secret a/b", NotBefore: today.Add(c.left - c.life), NotAfter: today.Add(c.left)}
		s.Live.IngressCertificates = []facts.IngressCertificate{c.served}
		var got string
		for _, finding := range OnSite(s).Findings {
			if finding.Rule == "ingress-cert-expiring" {
				got += fmt.Sprint(finding.Severity, ": ", finding.Fix)
			}
		}
		if !strings.HasPrefix(got, c.want) || c.want == "" && got != "" {
			t.Errorf("with %s of %s left: %q, not %q", c.left, c.life, got, c.want)
		}
	}
}
