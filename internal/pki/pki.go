// Package pki signs certificates with a cluster's CA, which needs no API.
package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// Pair is a certificate and its key, in PEM.
type Pair struct{ Certificate, Key []byte }

// Expiry is when the certificate expires.
func (ca Pair) Expiry() (time.Time, error) {
	parsed, err := cert.ParseCertsPEM(ca.Certificate)
	if err != nil {
		return time.Time{}, fmt.Errorf("read the cluster's CA: %w", err)
	}
	return parsed[0].NotAfter, nil
}

// Issue makes credentials for a user in a group. The receiver is the CA, with which they expire at the latest.
func (ca Pair) Issue(user, group string, until time.Time) (Pair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Pair{}, err
	}
	certificate, signErr := ca.sign(&x509.Certificate{
		Subject: pkix.Name{CommonName: user, Organization: []string{group}}, PublicKey: key.Public(), NotAfter: until,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
	keyText, err := keyutil.MarshalPrivateKeyToPEM(key)
	return Pair{certificate, keyText}, errors.Join(signErr, err)
}

// Rename gives a server's certificate other names and addresses. Its key and its expiry stay.
func (ca Pair) Rename(certificate []byte, names []string) ([]byte, error) {
	parsed, err := cert.ParseCertsPEM(certificate)
	if err != nil {
		return nil, err
	}
	old := parsed[0]
	renamed := &x509.Certificate{Subject: old.Subject, PublicKey: old.PublicKey, NotAfter: old.NotAfter, KeyUsage: old.KeyUsage, ExtKeyUsage: old.ExtKeyUsage}
	for _, name := range names {
		if address := net.ParseIP(name); address != nil {
			renamed.IPAddresses = append(renamed.IPAddresses, address)
		} else {
			renamed.DNSNames = append(renamed.DNSNames, name)
		}
	}
	return ca.sign(renamed)
}

func (ca Pair) sign(template *x509.Certificate) ([]byte, error) {
	signer, err := tls.X509KeyPair(ca.Certificate, ca.Key)
	if err != nil {
		return nil, fmt.Errorf("use the cluster's CA: %w", err)
	}
	// The hosts' clocks may be a little behind.
	template.NotBefore, template.BasicConstraintsValid = time.Now().Add(-5*time.Minute), true
	if template.NotAfter.After(signer.Leaf.NotAfter) {
		template.NotAfter = signer.Leaf.NotAfter
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, template.PublicKey, signer.PrivateKey)
	return pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: signed}), err
}
