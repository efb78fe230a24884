package facts

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"regexp"
	"strings"
	"time"
)

// Certificate is a certificate file, or a kubeconfig with the certificate that it logs in with.
type Certificate struct {
	Path string `json:"path"`
	// Server is set for a kubeconfig. The rest is empty for one that logs in with a token.
	Server    string    `json:"server,omitempty"`
	Subject   string    `json:"subject,omitempty"`
	Issuer    string    `json:"issuer,omitempty"`
	Names     []string  `json:"names,omitempty"`
	Authority bool      `json:"authority,omitempty"`
	NotBefore time.Time `json:"-"`
	NotAfter  time.Time `json:"notAfter,omitzero"`
	// From is the file that holds a kubeconfig's certificate, when that is not embedded.
	From string `json:"from,omitempty"`
}

// A line of base64 may start with a slash too, but it has no dot.
var pathLine = regexp.MustCompile(`(?m)^/.*\..*$`)

var yamlDressing = regexp.MustCompile(`(?m)^ +|"`)

// Certificates reads the answer to host.AskCertificates.
func Certificates(text string) (found []Certificate) {
	bodies := pathLine.Split(text, -1)[1:]
	for i, path := range pathLine.FindAllString(text, -1) {
		body := yamlDressing.ReplaceAllString(bodies[i], "")
		embedded, _ := base64.StdEncoding.DecodeString(field(body, "client-certificate-data:")) // a damaged one counts as none
		entry := CertificateOf(path, append(embedded, body...))
		if entry.Server, entry.From = field(body, "server:"), field(body, "client-certificate:"); entry.Server != "" || !entry.NotAfter.IsZero() {
			found = append(found, entry)
		}
	}
	return found
}

// CertificateOf reads the first certificate in PEM text. With none, only its Path is set.
func CertificateOf(path string, text []byte) Certificate {
	if block, _ := pem.Decode(text); block != nil {
		if parsed, err := x509.ParseCertificate(block.Bytes); err == nil {
			return Describe(path, parsed)
		}
	}
	return Certificate{Path: path}
}

// Describe keeps what rules and reports need of a certificate.
func Describe(path string, parsed *x509.Certificate) Certificate {
	entry := Certificate{Path: path, Subject: parsed.Subject.CommonName, Issuer: parsed.Issuer.CommonName, Names: parsed.DNSNames, Authority: parsed.IsCA,
		NotBefore: parsed.NotBefore, NotAfter: parsed.NotAfter}
	for _, address := range parsed.IPAddresses {
		entry.Names = append(entry.Names, address.String())
	}
	return entry
}

// Covers reports whether the certificate is valid for a name or address.
func (c Certificate) Covers(name string) bool {
	_, parent, _ := strings.Cut(name, ".")
	_, ok := find(c.Names, func(own string) bool { return strings.EqualFold(own, name) || strings.EqualFold(own, "*."+parent) })
	return ok
}
