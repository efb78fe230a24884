package download

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/slipway-k8s/slipway/internal/artifact"
)

// Tests shorten firstPause.
var firstPause = time.Second

const (
	// patience is how many tries in a row may bring nothing. mostTries bounds those that bring a little.
	patience, mostTries = 5, 200
	longestPause        = 5 * time.Minute
	stallLimit          = time.Minute
	// What has no known size is cut off at these.
	largestText, largestFile = 4 << 20, 4 << 30
)

// statusError is an answer that is not the content.
type statusError struct {
	code int
	// wait is from Retry-After.
	wait time.Duration
}

func (e statusError) Error() string {
	text := fmt.Sprintf("the server answered %d %s", e.code, http.StatusText(e.code))
	switch {
	case e.code == http.StatusNotFound:
		text += "; check that this version exists, and that the mirror has it if you use one"
	case e.code == http.StatusUnauthorized, e.code == http.StatusForbidden:
		text += "; check the login for it"
	case e.wait > longestPause:
		text += fmt.Sprintf(", and asks for a wait of %s; try again then, or use a login or a mirror", e.wait.Round(time.Second))
	}
	return text
}

func isBusy(code int) bool {
	return code == http.StatusTooManyRequests || code == http.StatusRequestTimeout || code >= 500 && code != http.StatusNotImplemented
}

// impatient turns a busy server's answer into an error, so that Retry-After is also heard through the registry client's own requests.
type impatient struct{ http.RoundTripper }

func (t impatient) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.RoundTripper.RoundTrip(request)
	if err != nil || !isBusy(response.StatusCode) {
		return response, err
	}
	defer response.Body.Close()
	busy, after := statusError{code: response.StatusCode}, response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(after, 10, 32); err == nil {
		busy.wait = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(after); err == nil {
		busy.wait = time.Until(date)
	}
	return nil, busy
}

var errCut = errors.New("the connection was cut")

// pauseAfter is 0 for what another try will not cure.
func pauseAfter(err error, failures int) time.Duration {
	pause := firstPause << failures
	if status, ok := errors.AsType[statusError](err); ok {
		if !isBusy(status.code) || status.wait > longestPause {
			return 0
		}
		return max(pause, status.wait)
	}
	// A network that cannot be dialled, or a certificate that is not trusted, is how this machine is set up.
	socket, lost := errors.AsType[*net.OpError](err)
	if errors.Is(err, errCut) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || lost && (socket.Op == "read" || socket.Op == "write") {
		return pause
	}
	return 0
}

// retry tries again after what is transient. A try that advanced does not count as a failure.
func (c *Client) retry(ctx context.Context, address string, try func() (advanced bool, err error)) error {
	for tries, failures := 1, 0; ; tries, failures = tries+1, failures+1 {
		advanced, err := try()
		if advanced {
			failures = 0
		}
		if err == nil || ctx.Err() != nil {
			return cmp.Or(ctx.Err(), err)
		}
		pause := pauseAfter(err, failures)
		if pause == 0 || failures+1 == patience || tries == mostTries {
			return explain(address, err)
		}
		c.Progress.Note(fmt.Sprintf("%v; trying again in %s", explain(address, err), pause.Round(time.Millisecond)))
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func explain(address string, err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		// Its URL may be a redirect's, with a signature.
		err = wrapper.Err
	}
	if parsed, parseErr := url.Parse(address); parseErr == nil {
		address = parsed.Redacted()
	}
	switch {
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return fmt.Errorf("get %s: %w; name its CA under registries", address, err)
	case errors.As(err, new(*net.OpError)):
		return fmt.Errorf("get %s: %w; check this machine's network and HTTPS_PROXY, or use downloads.mirror or --bundle", address, err)
	}
	return fmt.Errorf("get %s: %w", address, err)
}

// get gives use the answer, and ends a transfer that has stalled.
func get(ctx context.Context, client *http.Client, address string, header http.Header, use func(*http.Response, io.Reader) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(stallLimit, func() { cancel(fmt.Errorf("%w, as nothing came for %s", errCut, stallLimit)) })
	defer stall.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	request.Header = header
	response, err := client.Do(request)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK && response.StatusCode != http.StatusPartialContent {
		return statusError{code: response.StatusCode}
	}
	return use(response, watched{response.Body, stall})
}

type watched struct {
	body  io.Reader
	stall *time.Timer
}

func (w watched) Read(p []byte) (int, error) {
	n, err := w.body.Read(p)
	if w.stall.Reset(stallLimit); err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("%w: %w", errCut, err)
	}
	return n, err
}

// text fetches something small.
func (c *Client) text(ctx context.Context, client *http.Client, address string, accept ...string) ([]byte, http.Header, error) {
	return c.textUpTo(ctx, client, address, largestText, accept...)
}

func (c *Client) textUpTo(ctx context.Context, client *http.Client, address string, limit int64,
	accept ...string) (text []byte, header http.Header, err error) {
	err = c.retry(ctx, address, func() (bool, error) {
		return false, get(ctx, client, address, http.Header{"Accept": accept}, func(response *http.Response, body io.Reader) (err error) {
			header = response.Header
			text, err = io.ReadAll(http.MaxBytesReader(nil, io.NopCloser(body), limit))
			return err
		})
	})
	return text, header, err
}

// blob fetches into the cache what has a digest and at most limit bytes. It goes on from where any earlier try ended.
func (c *Client) blob(ctx context.Context, client *http.Client, address string, sum digest.Digest, limit int64) (artifact.Blob, error) {
	if sum.Validate() != nil || sum.Algorithm() != digest.SHA256 {
		return artifact.Blob{}, explain(address, fmt.Errorf("%.80q is no SHA-256 digest", sum))
	}
	unlock, err := c.cache.lock(ctx, sum.String())
	if err != nil {
		return artifact.Blob{}, err
	}
	defer unlock()
	if blob, found := c.cache.find(sum); found {
		return blob, nil
	}
	partial := c.cache.blobPath(sum) + ".partial"
	err = c.retry(ctx, address, func() (bool, error) { return c.resume(ctx, client, address, partial, sum, limit) })
	if err == nil {
		err = os.Rename(partial, c.cache.blobPath(sum))
	}
	blob, _ := c.cache.find(sum)
	return blob, err
}

func (c *Client) resume(ctx context.Context, client *http.Client, address, partial string, sum digest.Digest, limit int64) (advanced bool, err error) {
	file, err := os.OpenFile(partial, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return false, err
	}
	defer file.Close()
	digester := digest.SHA256.Digester()
	had, err := io.Copy(digester.Hash(), file)
	if err != nil || digester.Digest() == sum {
		return false, err
	}
	// Without identity, a server that calls a .tar.gz gzip-encoded would have it unpacked on the way.
	header, size := http.Header{"Accept-Encoding": {"identity"}}, had
	if had > 0 {
		header.Set("Range", fmt.Sprintf("bytes=%d-", had))
	}
	resumed := had > 0
	err = get(ctx, client, address, header, func(response *http.Response, body io.Reader) error {
		if response.StatusCode == http.StatusOK {
			size, resumed, digester = 0, false, digest.SHA256.Digester()
		}
		if err := file.Truncate(size); err != nil {
			return err
		}
		n, err := io.Copy(io.MultiWriter(io.NewOffsetWriter(file, size), digester.Hash(), c.Progress), io.LimitReader(body, limit-size))
		size += n
		return err
	})
	if status, _ := errors.AsType[statusError](err); err != nil && status.code != http.StatusRequestedRangeNotSatisfiable || digester.Digest() == sum {
		return size > had, err
	}
	err = fmt.Errorf("it has the checksum %s, and should have %s; the server or something on the way gives another file, so it is not used",
		digester.Digest(), sum)
	if resumed {
		err = fmt.Errorf("%w, and its parts do not fit together", errCut)
	}
	return false, cmp.Or(file.Truncate(0), err)
}
