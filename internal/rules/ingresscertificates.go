package rules

import (
	"crypto/tls"
	"fmt"
	"strconv"
	"time"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/slicesx"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// onIngressCertificate looks only at the server's own certificate, as clients find their way round an old one in the chain.
func onIngressCertificate(file *spec.File, now time.Time) Findings {
	const subject, fix = "ingress.tls.certificate", "Put a current certificate and its key in those files."
	given := file.Ingress.TLS
	pair, err := tls.X509KeyPair([]byte(given.Certificate.Content), []byte(given.Key.Content))
	if err != nil {
		return nil // there is none, or the file's own check has reported it
	}
	say := func(severity Severity, what string, when time.Time, fix string) Findings {
		message := fmt.Sprintf("The certificate in %s %s %s.", given.Certificate.Path, what, when.UTC().Format(time.DateOnly))
		return Findings{At(file, severity, "cert-expiring", subject, message, fix)}
	}
	switch leaf := pair.Leaf; {
	case now.After(leaf.NotAfter):
		return say(Error, "expired on", leaf.NotAfter, fix)
	case now.Before(leaf.NotBefore):
		return say(Error, "is valid only from", leaf.NotBefore, "Check this machine's clock, or keep the earlier certificate until then.")
	case leaf.NotAfter.Sub(now) < 30*24*time.Hour:
		return say(Warning, "expires on", leaf.NotAfter, fix)
	}
	return nil
}

// ingressCertificateExpiring leaves the default one to the finding about the file, if there is one.
func ingressCertificateExpiring(s Site) (findings Findings) {
	for _, served := range s.Live.IngressCertificates {
		// An issuer such as cert-manager renews when a third of the lifetime is left, however short that is.
		margin := min(30*24*time.Hour, served.NotAfter.Sub(served.NotBefore)/4)
		if served.NotAfter.Sub(s.Now) >= margin || served.Default && len(onIngressCertificate(s.File, s.Now)) > 0 {
			continue
		}
		severity, verb := Warning, "expires"
		if s.Now.After(served.NotAfter) {
			severity, verb = Error, "expired"
		}
		message := fmt.Sprintf("The ingress's certificate for %s %s at %s UTC.", namesOn(served.Certificate), verb, served.NotAfter.UTC().Format(time.DateTime))
		findings = append(findings, place{subject: served.Path}.finding(severity, "ingress-cert-expiring", message, renewalOf(served)))
	}
	return findings
}

// namesOn quotes them, as anyone who may write a Secret chooses them.
func namesOn(certificate facts.Certificate) string {
	if len(certificate.Names) == 0 {
		return strconv.Quote(certificate.Subject)
	}
	return some(slicesx.Map(certificate.Names, strconv.Quote), 3)
}

func renewalOf(served facts.IngressCertificate) string {
	switch {
	case served.Default:
		return "Put a current certificate and its key in the files of ingress.tls, and run apply."
	case served.CertManager != "":
		return fmt.Sprintf("cert-manager has not renewed it. The status and events of the Certificate %q in that namespace say why.", served.CertManager)
	}
	return "Put a current certificate and its key in the Secret."
}
