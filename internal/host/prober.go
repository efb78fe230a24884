package host

import (
	"bufio"
	"context"
	_ "embed" // for the script
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/slipway-k8s/slipway/internal/await"
)

//go:embed prober.sh
var proberScript string

// Prober sends and receives test traffic on a host, with bash and systemd alone. Its listeners and its scratch file
// end with Close, or with the connection. Every wait ends with its context.
type Prober struct {
	requests *io.PipeWriter
	ended    chan struct{}
	tags     atomic.Int64
	// waiting holds a channel for each tag.
	waiting sync.Map
	err     error
}

// Prober starts one. An error shows at its first use.
func (h *Host) Prober(ctx context.Context) *Prober {
	stdin, requests := io.Pipe()
	answers, stdout := io.Pipe()
	p := &Prober{requests: requests, ended: make(chan struct{})}
	go func() {
		var stderr strings.Builder
		err := h.transport.Run(ctx, []string{"bash", "-c", proberScript}, stdin, stdout, &stderr)
		p.err = fmt.Errorf("the probes' shell ended: %w", errors.Join(err, errors.New(LastLines(stderr.String(), 1))))
		_, _ = stdin.CloseWithError(p.err), stdout.Close()
		close(p.ended)
	}()
	go func() {
		for lines := bufio.NewReader(answers); ; {
			line, err := lines.ReadString('\n')
			if err != nil {
				return
			}
			tag, answer, _ := strings.Cut(strings.TrimSpace(line), " ")
			if channel, ok := p.waiting.LoadAndDelete(tag); ok {
				channel.(chan string) <- answer
			}
		}
	}()
	return p
}

// Close returns once the host has dropped its listeners.
func (p *Prober) Close() {
	_ = p.requests.Close()
	select {
	case <-p.ended:
	case <-time.After(connectTimeout):
	}
}

// expect makes a tag, and a function that waits for the line that starts with it.
func (p *Prober) expect() (string, func(context.Context) (string, error)) {
	tag, channel := fmt.Sprint("t", p.tags.Add(1)), make(chan string, 1)
	p.waiting.Store(tag, channel)
	return tag, func(ctx context.Context) (string, error) {
		select {
		case answer := <-channel:
			return answer, nil
		case <-p.ended:
			return "", p.err
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
}

// request takes words with no space in them: numbers, addresses, base64 and the names of links.
func (p *Prober) request(ctx context.Context, words string) (string, error) {
	tag, answer := p.expect()
	if _, err := fmt.Fprintln(p.requests, tag, words); err != nil {
		return "", err
	}
	return answer(ctx)
}

func wordsOf(to netip.AddrPort) string { return fmt.Sprint(to.Addr(), " ", to.Port()) }

// ErrRefused is a connection that the other side, or a firewall, turned away at once.
var ErrRefused = errors.New("connection refused")

// Connect opens a TCP connection and closes it.
func (p *Prober) Connect(ctx context.Context, to netip.AddrPort) error {
	answer, err := p.request(ctx, "tcp "+wordsOf(to))
	switch {
	case err != nil || answer == "open":
		return err
	case strings.EqualFold(answer, ErrRefused.Error()):
		return ErrRefused
	}
	return errors.New(strings.ToLower(answer))
}

// Listen opens a port. The protocol is tcp or udp.
func (p *Prober) Listen(ctx context.Context, protocol string, port uint16) error {
	answer, err := p.request(ctx, fmt.Sprintf("listen %s 0.0.0.0:%d", protocol, port))
	if err == nil && !strings.HasPrefix(answer, "Listening") {
		err = fmt.Errorf("listen on %s port %d: %s", protocol, port, answer)
	}
	return err
}

// Listening reports whether anything listens on a TCP port now.
func (p *Prober) Listening(ctx context.Context, port uint16) bool {
	ctx, cancel := await.Within(ctx, connectTimeout)
	defer cancel()
	answer, _ := p.request(ctx, fmt.Sprint("listening ", port))
	return answer != ""
}

// Expect makes a payload of at least size bytes, and a function that waits until it reaches one of this host's listeners.
func (p *Prober) Expect(size int) (payload []byte, arrived func(context.Context) error) {
	tag, answer := p.expect()
	return fmt.Appendf(nil, "\n%s\n%*s", tag, max(0, size-len(tag)-2), ""), func(ctx context.Context) error {
		_, err := answer(ctx)
		return err
	}
}

// Send sends one UDP datagram, which no router may fragment.
func (p *Prober) Send(to netip.AddrPort, payload []byte) error {
	_, err := fmt.Fprintln(p.requests, "- udp", wordsOf(to), base64.StdEncoding.EncodeToString(payload))
	return err
}

// Ask sends one UDP datagram and returns the first answer.
func (p *Prober) Ask(ctx context.Context, to netip.AddrPort, payload []byte) ([]byte, error) {
	answer, err := p.request(ctx, "ask "+wordsOf(to)+" "+base64.StdEncoding.EncodeToString(payload))
	if err != nil {
		return nil, err
	}
	return base64.StdEncoding.DecodeString(answer)
}

// ARP asks on a link who has the addresses. Neighbours gives the answers.
func (p *Prober) ARP(ctx context.Context, link string, addresses []netip.Addr) error {
	_, err := p.request(ctx, "arp "+link+" "+strings.Trim(fmt.Sprint(addresses), "[]"))
	return err
}

// ARPOwn asks who else has an address that this host has. It needs iproute2 5.16, and finds nobody with an older one.
func (p *Prober) ARPOwn(ctx context.Context, link string, address netip.Addr) error {
	_, err := p.request(ctx, fmt.Sprint("arp_own ", link, " ", address))
	return err
}

// Neighbours gives the hardware address of each neighbour that has answered lately.
func (p *Prober) Neighbours(ctx context.Context) (map[netip.Addr]string, error) {
	answer, err := p.request(ctx, "neighbours")
	var list []struct {
		Dst    netip.Addr
		Lladdr string
	}
	if err == nil {
		err = json.Unmarshal([]byte(answer), &list)
	}
	neighbours := map[netip.Addr]string{}
	for _, entry := range list {
		if entry.Lladdr != "" {
			neighbours[entry.Dst] = entry.Lladdr
		}
	}
	return neighbours, err
}

// ClockOffset is how far the host's clock is ahead of this machine's at the least, or behind it when negative.
func (p *Prober) ClockOffset(ctx context.Context) (time.Duration, error) {
	asked := time.Now()
	answer, err := p.request(ctx, "clock")
	if err != nil {
		return 0, err
	}
	nanoseconds, err := strconv.ParseInt(answer, 10, 64)
	theirs := time.Unix(0, nanoseconds)
	return max(time.Until(theirs), min(0, theirs.Sub(asked))), err
}

var ddReport = regexp.MustCompile(`(\d+)\+\d+ records out .* copied, ([\d.e-]+) s`)

// Fsync is the mean time of a synced write the size of etcd's, in a folder or else in its nearest parent.
func (p *Prober) Fsync(ctx context.Context, folder string) (time.Duration, error) {
	answer, err := p.request(ctx, "fsync "+strings.Join(strings.Fields(folder), " "))
	match := ddReport.FindStringSubmatch(answer)
	if match == nil {
		return 0, errors.Join(err, fmt.Errorf("dd said %q", answer))
	}
	writes, _ := strconv.Atoi(match[1]) // the pattern admits only digits
	seconds, err := strconv.ParseFloat(match[2], 64)
	return time.Duration(seconds * float64(time.Second) / float64(max(1, writes))), err
}
