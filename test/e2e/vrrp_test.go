//go:build e2e && linux

package e2e

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"net/netip"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// advertOf is a VRRPv3 packet of a neighbour that has the same router ID, and the higher priority.
func advertOf(from, to, vip netip.Addr) []byte {
	packet := append([]byte{0x31, vip.As4()[3], 200, 1, 0, 50, 0, 0}, vip.AsSlice()...)
	var sum uint32
	for word := range slices.Chunk(slices.Concat(from.AsSlice(), to.AsSlice(), []byte{0, vrrpProtocol, 0, byte(len(packet))}, packet), 2) {
		sum += uint32(binary.BigEndian.Uint16(word))
	}
	binary.BigEndian.PutUint16(packet[6:], ^uint16(sum+sum>>16))
	return packet
}

const vrrpProtocol = 112

// advertise sends that packet from the lab's LAN to one of its hosts.
func (s site) advertise(from, to, vip netip.Addr) {
	onLAN := s.command("lab", "exec", "--", "sh", "-c", "echo $$; exec cat")
	stdin, err := onLAN.StdinPipe()
	s.check(err)
	stdout, err := onLAN.StdoutPipe()
	s.check(err)
	s.check(onLAN.Start())
	defer func() { _, _ = stdin.Close(), onLAN.Wait() }()
	process, err := bufio.NewReader(stdout).ReadString('\n')
	s.check(err)
	network, err := os.Open("/proc/" + strings.TrimSpace(process) + "/ns/net")
	s.check(err)
	defer network.Close()
	var socket int
	var done sync.WaitGroup
	done.Go(func() {
		runtime.LockOSThread() // it stays locked, so the thread ends with this goroutine
		if err = unix.Setns(int(network.Fd()), unix.CLONE_NEWNET); err == nil {
			socket, err = unix.Socket(unix.AF_INET, unix.SOCK_RAW, vrrpProtocol)
		}
	})
	done.Wait()
	s.check(err)
	defer unix.Close(socket)
	// This fails anywhere but on the lab's LAN.
	s.check(unix.Bind(socket, &unix.SockaddrInet4{Addr: from.As4()}))
	s.check(unix.SetsockoptInt(socket, unix.IPPROTO_IP, unix.IP_TTL, 255))
	s.check(unix.Sendto(socket, advertOf(from, to, vip), 0, &unix.SockaddrInet4{Addr: to.As4()}))
}

const keepalivedLog = "cat /var/log/pods/kube-system_keepalived-*/keepalived/*.log"

func (s site) ignoresAStranger(host, address string) {
	s.Helper()
	s.advertise(netip.MustParseAddr("10.9.8.1"), netip.MustParseAddr(address), netip.MustParseAddr("10.9.8.10"))
	s.awaitOn(host, keepalivedLog+" | grep -c '10.9.8.1 not a unicast peer\\|Master received advert from 10.9.8.1 '")
	if log := s.sh(host, keepalivedLog); strings.Contains(log, "Master received advert from 10.9.8.1 ") || strings.Contains(log, "Cant send") {
		s.Errorf("%s gave the VIP up, or cannot advertise it:\n%s", host, log)
	}
}

// failuresDuring asks the endpoint ten times a second, each time on a new connection, and gives the requests that failed.
func (s site) failuresDuring(work func()) string {
	const ask = `for try in $(seq 6000); do [ ! -e stop ] || break
		curl --silent --show-error --insecure --max-time 3 --output /dev/null https://10.9.8.10:6443/livez/ping 2>&1; sleep 0.1; done; rm stop`
	var failures strings.Builder
	client := s.command("lab", "exec", "--", "sh", "-c", ask)
	client.Stdout = &failures
	s.check(client.Start())
	work()
	s.write("stop", "")
	s.check(client.Wait())
	return failures.String()
}

func TestKeepalivedBelievesOnlyItsPeers(t *testing.T) {
	long(t)
	const more = "  - {name: cp2, address: 10.9.8.12, role: control-plane}\n  - {name: cp3, address: 10.9.8.13, role: control-plane}\n"
	s := newSite(t, `name: e2e-vrrp
controlPlane: {endpoint: 10.9.8.10}
network: {proxyMode: nftables}
hosts:
  - {name: cp1, address: 10.9.8.11, role: control-plane}
`+more).up()
	grow := s.edit("cluster.yaml", more, "")
	s.step("a lone host ignores a stranger, and keepalived has three capabilities", func(s site) {
		s.contains(s.slipway(0, "apply").stdout, "passed   network-policy")
		s.ignoresAStranger("cp1", "10.9.8.11")
		s.equal(s.sh("cp1", `awk '/^CapBnd/ {print $2}' `+
			`/proc/$(crictl inspect -o go-template --template '{{.info.pid}}' $(crictl ps -q --name keepalived))/status`),
			fmt.Sprintf("%016x", 1<<unix.CAP_NET_ADMIN|1<<unix.CAP_NET_RAW|1<<unix.CAP_SETGID))
	})
	s.step("the endpoint answers while the lone keepalived restarts with peers", func(s site) {
		grow()
		s.equal(s.failuresDuring(func() { s.slipway(0, "apply") }), "")
		s.equal(s.sh("cp1", "ip -o address show dev lo to 10.9.8.10"), "")
	})
	s.step("three hosts have one holder, which ignores a stranger", func(s site) {
		holder := s.vipHolder()
		s.ignoresAStranger(holder, "10.9.8.1"+strings.TrimPrefix(holder, "cp"))
		s.sh(holder, "mv /etc/kubernetes/manifests/keepalived.yaml /root")
		s.awaitOn(holder, `test -z "$(ip -o address show to 10.9.8.10)"`)
		s.awaitPage(time.Minute, "ok", "--insecure", "https://10.9.8.10:6443/livez")
		s.sh(holder, "mv /root/keepalived.yaml /etc/kubernetes/manifests")
		s.awaitHealthy()
	})
}
