package download

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/distribution/reference"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
)

// place is where an image's repository is, and how to log in there.
type place struct {
	name.Repository
	scheme string
	login  authn.Authenticator
}

// placeOf is upstream's own, or with a registry's URL the same path below that, which is where containerd looks in a mirror.
func (c *Client) placeOf(named reference.Named, registry string) (found place, err error) {
	if registry == "" {
		registry = reference.Domain(named)
	}
	if !strings.Contains(registry, "://") {
		registry = "https://" + registry
	}
	base, err := url.Parse(registry)
	if err != nil || base.User != nil || base.Scheme != "https" && base.Scheme != "http" {
		return found, errors.New("write the registry as registry.example.com:5000/prefix, after http:// if it has no TLS")
	}
	options := []name.Option{name.StrictValidation}
	if found.scheme = base.Scheme; base.Scheme == "http" {
		options = append(options, name.Insecure)
	}
	host, err := name.NewRegistry(base.Host, options...)
	if err != nil {
		return found, err
	}
	found.Repository = host.Repo(path.Join(strings.Trim(base.Path, "/"), reference.Path(named)))
	for _, entry := range c.file.Registries {
		if entry.Name == strings.ToLower(base.Host) && entry.Username != "" {
			found.login = &authn.Basic{Username: entry.Username, Password: entry.Password()}
			return found, nil
		}
	}
	// Public images need no login, and a credsStore often names a helper that has been uninstalled.
	if found.login, err = authn.DefaultKeychain.Resolve(found.Repository); err != nil {
		found.login = authn.Anonymous
		if _, told := c.anonymous.LoadOrStore(base.Host, true); !told {
			c.Progress.Note(fmt.Sprintf("Docker's login for %s cannot be read (%v), so none is used. "+
				"If it needs one, put that under registries in the cluster file", base.Host, err))
		}
	}
	return found, nil
}

// through keeps the registry client from falling back to plain HTTP, as it would for a private address.
func (p place) through(next http.RoundTripper) http.RoundTripper { return schemeKeeper{p, next} }

type schemeKeeper struct {
	place
	next http.RoundTripper
}

func (k schemeKeeper) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Host == k.RegistryStr() {
		request = request.Clone(request.Context())
		request.URL.Scheme = k.scheme
	}
	return k.next.RoundTrip(request)
}
