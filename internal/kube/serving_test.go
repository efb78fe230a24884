package kube

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"testing"

	certificatesv1 "k8s.io/api/certificates/v1"
)

func TestOnlyANodesOwnNamesAreApproved(t *testing.T) {
	type asked = certificatesv1.CertificateSigningRequestSpec
	task := Serving{Nodes: map[string]netip.Addr{"w1": netip.MustParseAddr("10.0.0.21"), "cp1": netip.MustParseAddr("10.0.0.11")}}
	_, key, _ := ed25519.GenerateKey(nil)
	for name, change := range map[string]func(*asked, *x509.CertificateRequest){
		"honest":       func(*asked, *x509.CertificateRequest) {},
		"another name": func(_ *asked, r *x509.CertificateRequest) { r.DNSNames = append(r.DNSNames, "kubernetes.default") },
		"another address": func(_ *asked, r *x509.CertificateRequest) {
			r.IPAddresses = append(r.IPAddresses, net.ParseIP("10.0.0.11"))
		},
		"a URI":           func(_ *asked, r *x509.CertificateRequest) { r.URIs = []*url.URL{{Scheme: "spiffe", Host: "w1"}} },
		"another subject": func(_ *asked, r *x509.CertificateRequest) { r.Subject.CommonName = "system:node:cp1" },
		"another group": func(_ *asked, r *x509.CertificateRequest) {
			r.Subject.Organization = []string{"system:nodes", "system:masters"}
		},
		"from another node": func(a *asked, _ *x509.CertificateRequest) { a.Username = "system:node:cp1" },
		"from no node":      func(a *asked, _ *x509.CertificateRequest) { a.Groups = nil },
		"for logging in": func(a *asked, _ *x509.CertificateRequest) {
			a.Usages = append(a.Usages, certificatesv1.UsageClientAuth)
		},
		"another signer": func(a *asked, _ *x509.CertificateRequest) {
			a.SignerName = certificatesv1.KubeAPIServerClientSignerName
		},
		"not in the file": func(a *asked, r *x509.CertificateRequest) {
			a.Username, r.Subject.CommonName, r.DNSNames, r.IPAddresses = "system:node:w9", "system:node:w9", []string{"w9"}, nil
		},
	} {
		request := asked{Username: "system:node:w1", Groups: []string{"system:nodes"}, SignerName: certificatesv1.KubeletServingSignerName,
			Usages: slices.Clone(servingUsages)}
		content := x509.CertificateRequest{Subject: pkix.Name{CommonName: request.Username, Organization: request.Groups}, DNSNames: []string{"w1"},
			IPAddresses: []net.IP{net.ParseIP("10.0.0.21")}}
		change(&request, &content)
		encoded, err := x509.CreateCertificateRequest(rand.Reader, &content, key)
		request.Request = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: encoded})
		if got := task.isHonest(request); err != nil || got != (name == "honest") {
			t.Errorf("%s: approved is %t, %v", name, got, err)
		}
	}
}
