package host

import (
	"io"
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"
)

func TestRelayCarriesBytesAndNamesARefusal(t *testing.T) {
	machine := New("here", must(newLocal()), slog.New(slog.DiscardHandler))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	const sent = "\x00binary\r\n\xff"
	go func() {
		if peer, err := listener.Accept(); err == nil {
			_, _ = io.CopyN(peer, peer, int64(len(sent)))
			_ = peer.Close()
		}
	}()
	ask := func() (string, error) {
		connection, err := machine.Relay(listener.Addr().String())
		if err != nil {
			return "", err
		}
		defer connection.Close()
		_ = connection.SetDeadline(time.Now().Add(10 * time.Second))
		if _, err := io.WriteString(connection, sent); err != nil {
			return "", err
		}
		answer, err := io.ReadAll(connection)
		return string(answer), err
	}
	if answer, err := ask(); err != nil || answer != sent {
		t.Errorf("got %q: %v", answer, err)
	}
	_ = listener.Close()
	if _, err := ask(); err == nil || !strings.Contains(err.Error(), "refused") {
		t.Errorf("with no listener: %v", err)
	}
}
