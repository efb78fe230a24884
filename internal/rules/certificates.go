package rules

import (
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/model"
)

const (
	renewFix = "Run 'slipway certs renew'. On a cluster that Slipway did not make, run 'kubeadm certs renew all' on each control-plane host, " +
		"then restart the control plane's pods. A kubelet renews its own while it runs."
	nameFix = "On a cluster of Slipway's, run apply. Else add it to certSANs in the ConfigMap kubeadm-config. On each control-plane host, " +
		"move pki/apiserver.crt and .key away, run 'kubeadm init phase certs apiserver' with that configuration, and restart the API server."
)

// expiry is the verdict on the certificates that expire soon.
func expiry(certificates []facts.Certificate, now time.Time) verdict {
	expiring := slices.DeleteFunc(slices.Clone(certificates), func(c facts.Certificate) bool {
		return c.NotAfter.IsZero() || c.NotAfter.Sub(now) > 30*24*time.Hour
	})
	if len(expiring) == 0 {
		return verdict{}
	}
	slices.SortStableFunc(expiring, func(a, b facts.Certificate) int { return a.NotAfter.Compare(b.NotAfter) })
	var paths []string
	for _, certificate := range expiring {
		paths = append(paths, certificate.Path)
	}
	first := expiring[0].NotAfter.UTC().Format(time.DateOnly)
	if now.After(expiring[0].NotAfter) {
		return fault(renewFix, "certificates expired from %s on: %s", first, some(paths, 3))
	}
	return fault(renewFix, "certificates expire from %s on: %s", first, some(paths, 3)).mild()
}

func certExpiring(s Site, n model.Node) verdict {
	if !n.Joined {
		return verdict{}
	}
	return expiry(n.Facts.Certificates, s.Now)
}

func certMissingName(s Site, n model.Node) verdict {
	name := s.Cluster.ControlPlane.Endpoint.Host
	for _, certificate := range n.Facts.Certificates {
		if n.Joined && !s.Applying && strings.HasSuffix(certificate.Path, "/apiserver.crt") && !certificate.Covers(name) {
			return fault(nameFix, "the API server's certificate lacks the endpoint %s", name)
		}
	}
	return verdict{}
}

// servedCertificate is for when the hosts' own files were not seen.
func servedCertificate(s Site) (findings Findings) {
	if s.Path != "" || s.Live.Served.NotAfter.IsZero() {
		return nil
	}
	findings = OnCertificate(s.Live.Served, s.Now)
	if name := s.Live.Endpoint.Host; name != "" && !s.Live.Served.Covers(name) {
		findings = append(findings, place{subject: s.Live.Served.Path}.finding(Error, "cert-missing-name",
			fmt.Sprintf("It lacks the endpoint %s, and has %s.", name, some(s.Live.Served.Names, 8)), nameFix))
	}
	return findings
}

// OnCertificate judges one that is on no host.
func OnCertificate(certificate facts.Certificate, now time.Time) Findings {
	v := expiry([]facts.Certificate{certificate}, now)
	if v.says == "" {
		return nil
	}
	finding := place{subject: certificate.Path}.finding(Error, "cert-expiring", "It expired on "+certificate.NotAfter.UTC().Format(time.DateOnly)+".", renewFix)
	if v.warning {
		finding.Severity, finding.Message = Warning, strings.Replace(finding.Message, "expired", "expires", 1)
	}
	return Findings{finding}
}

// OnSilentAPI names the cause when all that is known is the error of a request to server.
func OnSilentAPI(server string, err error, now time.Time) Finding {
	at := place{subject: server}
	if wrong, ok := errors.AsType[x509.HostnameError](err); ok {
		return at.finding(Error, "cert-missing-name",
			fmt.Sprintf("The API server's certificate lacks %s, and has %s.", wrong.Host, some(facts.Describe("", wrong.Certificate).Names, 8)), nameFix)
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		if now.Before(invalid.Cert.NotBefore) {
			return at.finding(Error, "clock-skew", "The API server's certificate is valid only from "+invalid.Cert.NotBefore.UTC().Format(time.DateTime)+
				" UTC, which this machine's clock has not reached.", clockFix)
		}
		return at.finding(Error, "cert-expiring", "The API server's certificate expired on "+invalid.Cert.NotAfter.UTC().Format(time.DateOnly)+".", renewFix)
	}
	return at.finding(Error, "api-unreachable", fmt.Sprintf("The API does not answer: %v.", err),
		"Run doctor with a cluster file, so that it finds the cause over SSH. 'slipway init' writes one.")
}
