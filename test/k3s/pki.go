//go:build e2e && linux

package main

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const keys = data + "/server/tls"

type pair struct{ Certificate, Key string }

func pairAt(path string) pair { return pair{read(path + ".crt"), read(path + ".key")} }

func (p pair) save(path string) {
	write(path+".crt", p.Certificate)
	write(path+".key", p.Key)
}

func (p pair) parsed() tls.Certificate {
	parsed, err := tls.X509KeyPair([]byte(p.Certificate), []byte(p.Key))
	must(err)
	return parsed
}

// issue makes a CA when it is given none.
func issue(ca, user, group string, names ...string) pair {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(err)
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: user, Organization: strings.Fields(group)},
		NotBefore: time.Now().Add(-time.Minute), NotAfter: time.Now().AddDate(1, 0, 0),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth, x509.ExtKeyUsageServerAuth},
		BasicConstraintsValid: true,
	}
	for _, name := range names {
		if address := net.ParseIP(name); address != nil {
			template.IPAddresses = append(template.IPAddresses, address)
		} else {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	signer := tls.Certificate{Leaf: template, PrivateKey: key}
	if template.IsCA = ca == ""; template.IsCA {
		template.KeyUsage |= x509.KeyUsageCertSign
	} else {
		signer = pairAt(keys + "/" + ca).parsed()
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	private, keyErr := x509.MarshalECPrivateKey(key)
	must(cmp.Or(err, keyErr))
	return pair{string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})),
		string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: private}))}
}

// ensure gives the path of a server's certificate, less its ending.
func ensure(name, ca, user, group string, names ...string) string {
	if !exists(keys + "/" + name + ".crt") {
		issue(ca, user, group, names...).save(keys + "/" + name)
	}
	return keys + "/" + name
}

func kubeconfig(path, server, ca string, login pair) string {
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	write(path, fmt.Sprintf(`apiVersion: v1
kind: Config
clusters:
- name: default
  cluster:
    certificate-authority-data: %s
    server: %s
users:
- name: default
  user:
    client-certificate-data: %s
    client-key-data: %s
contexts: [{name: default, context: {cluster: default, user: default}}]
current-context: default
`, encode(ca), server, encode(login.Certificate), encode(login.Key)))
	return "--kubeconfig=" + path
}

func rotate() {
	if _, err := run("", "systemctl", "is-active", "k3s"); err == nil {
		refuse("certificates are rotated while k3s is stopped")
	}
	for _, pattern := range []string{"/*.crt", "/etcd/*.crt"} {
		paths, _ := filepath.Glob(keys + pattern) // the patterns are well formed
		for _, path := range paths {
			if !strings.HasSuffix(path, "-ca.crt") {
				must(os.Remove(path))
			}
		}
	}
}
