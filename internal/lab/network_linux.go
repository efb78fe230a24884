package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/slipway-k8s/slipway/internal/spec"
)

const bridgeName = "lan"

// portName is a twin's port on the bridge.
func portName(host Host) string { return fmt.Sprintf("h%08x", spec.NumberOf(host.Address)) }

// enterNetwork moves the calling thread, which must be locked, into the network namespace of a lab's process.
func enterNetwork(pid int) error {
	namespace, err := os.Open(fmt.Sprintf("/proc/%d/ns/net", pid))
	if err != nil {
		return err
	}
	defer namespace.Close()
	return unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET)
}

// inNetworkOf runs work on a thread of its own, which ends with it and so never serves other code.
func inNetworkOf(pid int, work func() error) error {
	result := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		err := enterNetwork(pid)
		if err == nil {
			err = work()
		}
		result <- err
	}()
	return <-result
}

func (l *Lab) lanProcess() (int, error) {
	if pid := l.processIn(roleLAN); pid != 0 {
		return pid, nil
	}
	return 0, fmt.Errorf("the lab %s is not running; start it with 'slipway lab up'", l.Name)
}

func (l *Lab) onLAN(work func() error) error {
	pid, err := l.lanProcess()
	if err != nil {
		return err
	}
	return inNetworkOf(pid, work)
}

func (l *Lab) startLAN() error {
	_, err := l.spawn(roleLAN, Host{}, unix.CLONE_NEWNET, func(pid int) error { return inNetworkOf(pid, l.buildLAN) })
	return err
}

func (l *Lab) buildLAN() error {
	err := setSysctls(map[string]string{
		"bridge/bridge-nf-call-iptables": "0", "bridge/bridge-nf-call-ip6tables": "0", "bridge/bridge-nf-call-arptables": "0",
		// The gateway routes between the lab's subnets, and says at once that there is nothing beyond them.
		"ipv4/ip_forward": "1", "ipv4/icmp_ratelimit": "0", "ipv4/conf/all/send_redirects": "0", "ipv4/conf/default/send_redirects": "0",
	})
	if err != nil {
		return err
	}
	// A bridge with no address of its own takes one of its ports', and changes it when that twin stops.
	if err := netlink.LinkAdd(&netlink.Bridge{LinkAttrs: netlink.LinkAttrs{Name: bridgeName,
		HardwareAddr: hardwareAddress(l.Gateways[0].Addr())}}); err != nil {
		return fmt.Errorf("make the lab's bridge: %w", err)
	}
	addresses, played := slices.Clone(l.Gateways), slices.Clone(l.NameServers)
	if l.Balancer != nil {
		played = append(played, l.Balancer.Listen)
	}
	for _, server := range played {
		if !slices.ContainsFunc(addresses, func(own netip.Prefix) bool { return own.Addr() == server.Addr() }) {
			addresses = append(addresses, netip.PrefixFrom(server.Addr(), 32))
		}
	}
	return bringUp(bridgeName, addresses...)
}

// setSysctls writes below /proc/sys/net, which belongs to the thread's network namespace.
func setSysctls(values map[string]string) error {
	for name, value := range values {
		if err := os.WriteFile("/proc/sys/net/"+name, []byte(value), 0); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// hardwareAddress is the same after a reboot, as a real card's is.
func hardwareAddress(address netip.Addr) net.HardwareAddr {
	return append(net.HardwareAddr{0x02, 0x53}, address.AsSlice()...)
}

// bringUp gives a link its addresses, and brings it and the loopback up.
func bringUp(name string, addresses ...netip.Prefix) error {
	link, err := netlink.LinkByName(name)
	if err != nil {
		return err
	}
	for _, address := range addresses {
		if err := netlink.AddrAdd(link, &netlink.Addr{IPNet: &net.IPNet{IP: address.Addr().AsSlice(), Mask: net.CIDRMask(address.Bits(), 32)}}); err != nil {
			return fmt.Errorf("give %s the address %s: %w", name, address, err)
		}
	}
	return errors.Join(netlink.LinkSetUp(link), netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: "lo"}}))
}

// plugIn cables the network namespace of pid to the LAN.
func (l *Lab) plugIn(host Host, pid int) error {
	err := l.onLAN(func() error {
		bridge, err := netlink.LinkByName(bridgeName)
		if err != nil {
			return err
		}
		port := netlink.NewLinkAttrs()
		port.Name, port.MasterIndex, port.Flags = portName(host), bridge.Attrs().Index, net.FlagUp
		cable := netlink.NewVeth(port)
		cable.PeerName, cable.PeerHardwareAddr, cable.PeerNamespace = "eth0", hardwareAddress(host.Address), netlink.NsPid(pid)
		return netlink.LinkAdd(cable)
	})
	if err != nil {
		return fmt.Errorf("cable %s: %w", host.Name, err)
	}
	gateway := l.gatewayOf(host)
	return inNetworkOf(pid, func() error {
		// A new namespace may inherit the machine's settings. A fresh server has these off.
		if err := setSysctls(map[string]string{"ipv4/ip_forward": "0", "bridge/bridge-nf-call-iptables": "0"}); err != nil {
			return err
		}
		if err := bringUp("eth0", netip.PrefixFrom(host.Address, gateway.Bits())); err != nil {
			return err
		}
		return netlink.RouteAdd(&netlink.Route{Gw: gateway.Addr().AsSlice()})
	})
}

// unplug deletes the cable by name, because a dead namespace can hold on to it for a long time.
func (l *Lab) unplug(host Host) error {
	return l.onLAN(func() error {
		link, err := netlink.LinkByName(portName(host))
		if err == nil {
			err = netlink.LinkDel(link)
		}
		if errors.As(err, new(netlink.LinkNotFoundError)) || errors.Is(err, unix.ENODEV) {
			return nil
		}
		return err
	})
}

// Cut pulls the cables of running twins.
func (l *Lab) Cut(_ context.Context, hosts []Host) error {
	return l.setPorts(hosts, netlink.LinkSetDown)
}

// Mend undoes Cut.
func (l *Lab) Mend(_ context.Context, hosts []Host) error {
	return l.setPorts(hosts, netlink.LinkSetUp)
}

func (l *Lab) setPorts(hosts []Host, set func(netlink.Link) error) error {
	return l.onLAN(func() error {
		for _, host := range hosts {
			link, err := netlink.LinkByName(portName(host))
			if err != nil {
				return fmt.Errorf("%s is not running; start it with 'slipway lab start %[1]s'", host.Name)
			}
			if err := set(link); err != nil {
				return err
			}
		}
		return nil
	})
}

// holdLAN keeps the LAN's namespace alive, and plays the name servers and the balancer that the file counts on.
func (l *Lab) holdLAN(ctx context.Context) error {
	for _, address := range l.NameServers {
		if err := playNameServer(ctx, address); err != nil {
			return err
		}
	}
	if l.Balancer == nil {
		<-ctx.Done()
		return nil
	}
	listener, err := net.Listen("tcp", l.Balancer.Listen.String())
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	for {
		client, err := listener.Accept()
		if err != nil {
			return err
		}
		go l.Balancer.pass(client)
	}
}

func (b *Balancer) pass(client net.Conn) {
	defer client.Close()
	for _, address := range b.Backends {
		if backend, err := net.DialTimeout("tcp", address.String(), time.Second); err == nil {
			go func() {
				_, _ = io.Copy(backend, client)
				_ = backend.Close()
			}()
			_, _ = io.Copy(client, backend)
			return
		}
	}
}
