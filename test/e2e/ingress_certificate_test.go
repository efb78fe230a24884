//go:build e2e && linux

package e2e

import (
	"fmt"
	"strings"
	"time"

	"k8s.io/client-go/util/cert"
)

// findsIngressCertificates plants two Secrets with an expired certificate, of which an Ingress names one.
func (s site) findsIngressCertificates(host string) {
	// It is valid from an hour ago.
	certificate, key, err := cert.GenerateSelfSignedCertKeyWithOptions(cert.SelfSignedCertKeyOptions{Host: "old.test", MaxAge: time.Minute})
	s.check(err)
	for _, name := range []string{"served", "spare"} {
		const secret = `{apiVersion: v1, kind: Secret, metadata: {name: %s}, stringData: {tls.crt: %q, tls.key: %q}}`
		s.sh(host, kubectlApply(fmt.Sprintf(secret, name, certificate, key)))
	}
	s.sh(host, `kubectl create ingress old --class traefik --rule 'old.test/*=kubernetes:443,tls=served'`)
	defer s.sh(host, "kubectl delete ingress/old secret/served secret/spare")

	listed := s.slipway(0, "certs").stdout
	s.equal(strings.Join(strings.Fields(strings.Split(listed, "\n")[1])[:3], " "), "(ingress) Secret default/served")
	said := s.refused("ingress-cert-expiring", "doctor", "--no-probes")
	s.contains(said, `"old.test" expired at`)
	all := listed + s.slipway(0, "certs", "-o", "json").stdout
	if strings.Contains(all, "spare") || strings.Contains(all, strings.Split(string(key), "\n")[1]) {
		s.Errorf("certs shows a Secret that is not served, or a key:\n%s", all)
	}
}
