package spec

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"net/netip"
	"time"
)

// Ingress chooses the ingress controller.
type Ingress struct {
	// Controller defaults to traefik when the file has a pool, and to none otherwise.
	Controller IngressController `json:"controller,omitempty"`
	// Address is the one of a pool's addresses on which it answers. By default it keeps the one that it has, or takes a free one.
	Address netip.Addr `json:"address,omitzero"`
	// Gateway installs the Gateway API, with a Gateway that Traefik serves.
	Gateway bool `json:"gateway,omitempty"`
	// TLS is served for the names that have no certificate of their own.
	TLS KeyPair `json:"tls,omitzero"`
	// Replicas runs that many pods of the controller. By default there is one on every node that takes its traffic.
	Replicas int `json:"replicas,omitempty"`
	// Redirect has Traefik send all plain HTTP to HTTPS. Without it, only an Ingress with tls is redirected.
	Redirect bool `json:"redirect,omitempty"`
	// AccessLog has Traefik write a line for each request to its pod's log.
	AccessLog bool `json:"accessLog,omitempty"`
	// Timeouts are Traefik's.
	Timeouts IngressTimeouts `json:"timeouts,omitzero"`

	unchosen bool
}

// IngressTimeouts are times such as 90s or 2h.
type IngressTimeouts struct {
	// Read is how long a client may take to send one request, such as an upload. It defaults to 1h.
	Read Duration `json:"read,omitzero"`
	// Backend is how long a backend may be silent during a request. It defaults to 1h.
	Backend Duration `json:"backend,omitzero"`
	// Idle is how long a client's connection is kept between requests. It defaults to 3m.
	Idle Duration `json:"idle,omitzero"`
	// Shutdown is how long a pod that is replaced waits for the requests under way. It defaults to 4m.
	Shutdown Duration `json:"shutdown,omitzero"`
}

// OrDefaults fills in those that the file leaves out.
func (t IngressTimeouts) OrDefaults() IngressTimeouts {
	return IngressTimeouts{
		Read: cmp.Or(t.Read, Duration{time.Hour}), Backend: cmp.Or(t.Backend, Duration{time.Hour}),
		Idle: cmp.Or(t.Idle, Duration{3 * time.Minute}), Shutdown: cmp.Or(t.Shutdown, Duration{4 * time.Minute}),
	}
}

// KeyPair is a certificate and its key.
type KeyPair struct {
	// Certificate is a PEM file with the whole chain, relative to this file.
	Certificate Attachment `json:"certificate"`
	// Key is a PEM file, relative to this file.
	Key Attachment `json:"key"`
}

func (f *File) defaultIngress() {
	if len(f.LoadBalancer.Pools) > 0 || f.Ingress.Gateway || f.Has("ingress.tls") || f.Ingress.Replicas > 0 || len(f.Ingress.traefikSettings()) > 0 {
		f.Ingress.Controller = cmp.Or(f.Ingress.Controller, IngressTraefik)
	}
	f.Ingress.unchosen = f.Ingress.Controller == ""
	f.Ingress.Controller = cmp.Or(f.Ingress.Controller, IngressNone)
}

func (f *File) checkIngress() {
	controller := f.Ingress.Controller
	if f.Ingress.Gateway && controller != "" && controller != IngressTraefik {
		f.invalid("ingress.gateway", "Only Traefik serves the Gateway API here.", "Use 'controller: traefik', or remove gateway.")
	}
	if f.Has("ingress.tls") && controller == IngressNone {
		f.invalid("ingress.tls", "There is no ingress controller to serve the certificate.", "Choose one, or remove tls.")
	}
	if f.Ingress.Replicas > 0 && controller == IngressNone {
		f.invalid("ingress.replicas", "There is no ingress controller to run.", "Choose one, or remove replicas.")
	}
	if address := f.Ingress.Address; address.IsValid() && controller == IngressNone {
		f.invalid("ingress.address", "There is no ingress controller to answer on it.", "Choose one, or remove address.")
	} else if address.IsValid() && !f.LoadBalancer.Has(address) {
		f.invalid("ingress.address", "No pool has the address "+address.String()+".", "Choose one of a pool's, or add it to loadBalancer.pools.")
	}
	f.expect(f.Ingress.Replicas > 0 && f.Ingress.Replicas <= 500, "ingress.replicas", fmt.Sprint(f.Ingress.Replicas), "Use a number from 1 to 500.")
	if controller != "" && controller != IngressTraefik {
		for _, field := range f.Ingress.traefikSettings() {
			f.invalid("ingress."+field, "Only Traefik takes this setting.", "Use 'controller: traefik', or remove "+field+".")
		}
	}
}

// traefikSettings names the fields that are set and that no other controller takes.
func (i Ingress) traefikSettings() (fields []string) {
	if i.Redirect {
		fields = append(fields, "redirect")
	}
	if i.AccessLog {
		fields = append(fields, "accessLog")
	}
	if i.Timeouts != (IngressTimeouts{}) {
		fields = append(fields, "timeouts")
	}
	return fields
}

func (f *File) attachKeyPair(subject string, pair *KeyPair) {
	hasCertificate, hasKey := f.attach(subject+".certificate", &pair.Certificate), f.attach(subject+".key", &pair.Key)
	if !hasCertificate || !hasKey {
		return
	}
	pair.Certificate.Content, pair.Key.Content = pair.Certificate.Text(), pair.Key.Text()
	if _, err := tls.X509KeyPair([]byte(pair.Certificate.Content), []byte(pair.Key.Content)); err != nil {
		f.invalid(subject, fmt.Sprintf("The certificate and the key are no pair: %v.", err),
			"Name two PEM files: the chain with the server's own certificate first, and its key with no passphrase.")
	}
}

// Unchosen is true when the controller is none only because nothing in the file calls for one.
func (i Ingress) Unchosen() bool { return i.unchosen }
