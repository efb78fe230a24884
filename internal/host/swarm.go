package host

import (
	"bufio"
	"context"
	_ "embed" // for the script
	"errors"
	"fmt"
	"io"
	"net/netip"
	"path"
	"strings"
	"sync"

	"github.com/opencontainers/go-digest"
)

//go:embed swarm.sh
var swarmScript string

// SwarmPort is among the NodePorts, which a firewall that suits Kubernetes leaves open.
const SwarmPort = 32766

// Swarm has hosts fetch large files from each other, so that this machine sends each once. They use TLS, in which both ends show
// the run's own certificate, and a host checks the digest of what it fetches.
// After any fault among the hosts, this machine sends the rest itself.
type Swarm struct {
	size int
	// broken is closed at the first fault.
	broken chan struct{}
	giveUp func()
	// identity is the certificate and its key. It reaches a host only on standard input.
	identity func() (string, error)

	mu sync.Mutex
	// seats has a host for each transfer of a file that can start now. nil is this machine.
	seats map[digest.Digest]chan *Host
}

// NewSwarm is for at most size hosts.
func NewSwarm(size int) *Swarm {
	s := &Swarm{size: size, broken: make(chan struct{}), seats: map[digest.Digest]chan *Host{}, identity: sync.OnceValues(newIdentity)}
	s.giveUp = sync.OnceFunc(func() { close(s.broken) })
	return s
}

// member is a host's part in a Swarm.
type member struct {
	*Swarm
	address netip.Addr
	// serve starts its server, once.
	serve func() error
	// busy is held during a transfer from it, as its server answers one peer at a time.
	busy chan struct{}
}

// Join has a Linux host take part, with its address among the others, until leave is called.
func (s *Swarm) Join(ctx context.Context, h *Host, address netip.Addr) (leave func()) {
	stdin, end := io.Pipe()
	var serving sync.WaitGroup
	start := func() error {
		identity, err := s.identity()
		if err != nil {
			return err
		}
		news, stdout := io.Pipe()
		serving.Go(func() {
			args := []string{"bash", "-c", swarmScript, "swarm", "serve", sharedFolder(), netip.AddrPortFrom(address, SwarmPort).String()}
			_ = stdout.CloseWithError(h.transport.Run(ctx, args, io.MultiReader(strings.NewReader(identity+"\x00"), stdin), stdout, io.Discard))
		})
		line, err := bufio.NewReader(news).ReadString('\n')
		if !strings.HasPrefix(line, "ACCEPT") {
			return errors.Join(errors.New(line), err)
		}
		return nil
	}
	h.member = &member{Swarm: s, address: address, busy: make(chan struct{}, 1), serve: sync.OnceValue(func() error {
		err := start()
		if err != nil {
			h.log.Info("openssl does not serve there, so it gets every file over SSH", "error", err)
		}
		return err
	})}
	return func() {
		_ = end.Close() // it never fails
		serving.Wait()
		h.member = nil
	}
}

func sharedFolder() string { return DigestFolder + "/shared" }

// SharedPath is a place for a file on a host that Shares. The file goes when the host leaves the Swarm.
func SharedPath(sum digest.Digest) string { return sharedFolder() + "/" + sum.Encoded() }

// Shares reports whether the host takes part in a Swarm that works.
func (h *Host) Shares() bool {
	if h.member == nil {
		return false
	}
	select {
	case <-h.member.broken:
		return false
	default:
	}
	return h.member.serve() == nil
}

func (h *Host) giveUpSharing(cause error) {
	h.log.Info("hosts no longer fetch from each other", "error", cause)
	h.member.giveUp()
}

func (s *Swarm) seatsOf(sum digest.Digest) chan *Host {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.seats[sum] == nil {
		s.seats[sum] = make(chan *Host, 1+s.size)
		s.seats[sum] <- nil
	}
	return s.seats[sum]
}

// offerScript has the server find the file $1 as $2.
const offerScript = `[ "$1" = "$2" ] || ln -sf "$1" "$2"`

// share gets a file from wherever a seat is free, and then offers it.
func (h *Host) share(ctx context.Context, u Upload) error {
	seats := h.member.seatsOf(u.Digest)
	var from *Host
	select {
	case from = <-seats:
	case <-h.member.broken:
		return h.send(ctx, u)
	case <-ctx.Done():
		return ctx.Err()
	}
	offer := func(holder *Host) {
		select {
		case seats <- holder:
		default: // a file with two names has seats enough
		}
	}
	var err error
	if from == nil {
		if err = h.send(ctx, u); err != nil {
			offer(nil)
			return err
		}
		err = h.RunAll(ctx, Script("offer "+u.Path, offerScript, u.Path, SharedPath(u.Digest)))
	} else {
		err = h.fetch(ctx, from, u)
		offer(from)
	}
	if err != nil {
		h.giveUpSharing(err)
		return h.send(ctx, u)
	}
	offer(h)
	return nil
}

func (h *Host) fetch(ctx context.Context, from *Host, u Upload) error {
	select {
	case from.member.busy <- struct{}{}:
		defer func() { <-from.member.busy }()
	case <-h.member.broken:
		return errors.New("another transfer has failed")
	case <-ctx.Done():
		return ctx.Err()
	}
	identity, err := h.member.identity()
	if err != nil {
		return err
	}
	write := Script("", `memory=$4; `+writeScript+`; `+remember+`set -- "$2" "$5"; `+offerScript, path.Dir(u.Path), u.Path, fmt.Sprintf("%o", u.Mode),
		DigestFolder, SharedPath(u.Digest))
	args := []string{
		"bash", "-c", swarmScript, "swarm", "fetch", netip.AddrPortFrom(from.member.address, SwarmPort).String(), u.Digest.Encoded(), fmt.Sprint(u.Size),
	}
	return h.RunAll(ctx, Command{Name: "fetch " + u.Path + " from " + from.name, Args: append(args, write.Args...),
		Stdin: strings.NewReader(identity + "\x00")})
}
