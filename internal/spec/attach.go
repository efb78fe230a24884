package spec

import (
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxAttachment = 1 << 20

// Attachment is a file on this machine that the cluster file names. Its Content is empty until Attach.
type Attachment struct{ Path, Content string }

// UnmarshalText implements encoding.TextUnmarshaler.
func (a *Attachment) UnmarshalText(text []byte) error {
	a.Path = string(text)
	return nil
}

// MarshalText implements encoding.TextMarshaler.
func (a Attachment) MarshalText() ([]byte, error) { return []byte(a.Path), nil }

// Text is Content as UTF-8, with no byte order mark.
func (a Attachment) Text() string {
	text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), a.Content) // what does not decode fails where it is parsed
	return text
}

// Attach reads the attachments. Commands that use none do without, so that the cluster file alone is enough for them.
func (f *File) Attach() {
	for i := range f.Registries {
		subject, ca := fmt.Sprintf("registries[%d].ca", i), &f.Registries[i].CA
		if f.attach(subject, ca) && (!x509.NewCertPool().AppendCertsFromPEM([]byte(ca.Content)) || privateKey.MatchString(ca.Content)) {
			f.invalid(subject, quote(ca.Path)+" is not a file of certificates.", "Name a PEM file that holds the CA's certificate, and no key.")
		}
	}
	f.attachKeyPair("ingress.tls", &f.Ingress.TLS)
	var limits Limits
	for i, chart := range f.Charts {
		for j := range chart.ValuesFiles {
			subject, values := fmt.Sprintf("charts[%d].valuesFiles[%d]", i, j), &chart.ValuesFiles[j]
			f.attach(subject, values)
			if problem := limits.CheckText([]byte(values.Text())); problem != nil {
				f.invalid(subject, fmt.Sprintf("%s, line %d: %s", quote(values.Path), problem.Line, problem.Message), problem.Fix)
				values.Content = ""
			}
		}
	}
	for subject, system := range f.systems() {
		for i := range system.Files {
			f.attach(fmt.Sprintf("%s.files[%d].from", subject, i), &system.Files[i].From)
		}
	}
}

func (f *File) attach(subject string, attachment *Attachment) bool {
	if attachment.Path == "" {
		return false
	}
	source, err := os.Open(f.Resolve(attachment.Path))
	var content []byte
	if err == nil {
		content, err = io.ReadAll(io.LimitReader(source, maxAttachment+1))
		_ = source.Close() // it was only read
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		f.invalid(subject, fmt.Sprintf("%s cannot be read: %v.", quote(attachment.Path), cause.Err), "Paths are relative to the cluster file.")
	} else if len(content) > maxAttachment {
		f.invalid(subject, quote(attachment.Path)+" is larger than the limit of 1 MiB.", "Put it on the hosts by other means.")
	} else {
		attachment.Content = string(content)
		f.attached = append(f.attached, attachment.Content)
	}
	return attachment.Content != ""
}

// Attached is the content of each file that Attach has read.
func (f *File) Attached() []string { return f.attached }

// Password is empty for a registry with no login, and when its variable is not set.
func (r Registry) Password() string { return os.Getenv(r.PasswordEnv) }
