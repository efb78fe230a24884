package host

import (
	"context"
	"net"
	"sync/atomic"
)

// Each cat ends with its side of the connection, and takes the other along.
const relayScript = `exec 3<>"/dev/tcp/$1/$2" || exit; cat <&0 >&3 & cat <&3 & wait -n; kill $(jobs -p) 2>/dev/null; exit 0`

// Relay is Dial through a command, for a port that only the machine itself may reach. It works where sshd forbids forwarding,
// and takes one of its sessions until it is closed. A failure to connect shows in the first Read.
func (h *Host) Relay(address string) (net.Conn, error) {
	name, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	near, far := net.Pipe()
	ctx, cancel := context.WithCancel(context.Background())
	connection := &relayed{Conn: near, cancel: cancel}
	go func() {
		defer far.Close()
		command := Command{Name: "connect to " + address, Args: []string{"bash", "-c", relayScript, "relay", name, port}, Stdin: far, Stdout: far}
		if _, err := h.run(ctx, commandTimeout, command); err != nil {
			connection.fault.Store(&err)
		}
	}()
	return fencedConn{connection, h.lease}, nil
}

type relayed struct {
	net.Conn
	cancel func()
	fault  atomic.Pointer[error]
}

func (r *relayed) Read(p []byte) (int, error) {
	n, err := r.Conn.Read(p)
	return n, r.cause(err)
}

func (r *relayed) Write(p []byte) (int, error) {
	n, err := r.Conn.Write(p)
	return n, r.cause(err)
}

func (r *relayed) cause(err error) error {
	if fault := r.fault.Load(); err != nil && fault != nil {
		return *fault
	}
	return err
}

func (r *relayed) Close() error {
	defer r.cancel()
	return r.Conn.Close()
}
