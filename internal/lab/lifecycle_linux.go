package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"reflect"
	"slices"
	"time"

	"github.com/vishvananda/netlink"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// Up starts the lab of a cluster file, or what is missing of it, and returns once every twin answers on SSH.
func Up(ctx context.Context, cluster *spec.Cluster, options Options, report func(string)) (*Lab, error) {
	topology, err := topologyOf(cluster)
	if err = errors.Join(needRoot(), err); err != nil {
		return nil, err
	}
	vms, err := options.vms(topology)
	if err != nil {
		return nil, err
	}
	var lab *Lab
	err = locked(ctx, labsFolder, func() error {
		if lab, err = record(ctx, cluster.Name, topology, vms); err != nil {
			return err
		}
		if lab.processIn(roleLAN) == 0 {
			if err := lab.startLAN(); err != nil {
				return err
			}
		}
		for _, host := range slices.DeleteFunc(slices.Clone(lab.Hosts), lab.hasDisk) {
			system, err := lab.systemOf(ctx, host, options.Debian, report)
			if err == nil {
				err = lab.provision(ctx, host, system)
			}
			if err != nil {
				return fmt.Errorf("make the disk of %s: %w", host.Name, err)
			}
		}
		return lab.start(ctx, lab.Hosts)
	})
	return lab, err
}

// record writes down what the lab is to be. A lab that exists can gain hosts, and keeps those the file has dropped.
func record(ctx context.Context, name string, topology Topology, vms map[string]VM) (*Lab, error) {
	lab, err := Open(name)
	if errors.Is(err, ErrNoLab) {
		lab, err = &Lab{APIVersion: stateFormat, Name: name, Topology: topology}, nil
	}
	if err != nil {
		return nil, err
	}
	changed := fmt.Errorf("the lab %s was made from a file with other addresses or users; run 'slipway lab down' first", name)
	for _, host := range topology.Hosts {
		if slices.Contains(lab.Hosts, host) {
			continue
		}
		if slices.ContainsFunc(lab.Hosts, func(h Host) bool { return h.Name == host.Name || h.Address == host.Address }) {
			return nil, changed
		}
		lab.Hosts = append(lab.Hosts, host)
	}
	if topology.Hosts = lab.Hosts; !reflect.DeepEqual(topology, lab.Topology) {
		return nil, changed
	}
	if err := lab.addVMs(vms); err != nil {
		return nil, err
	}
	// With no LAN, as after the machine's reboot or a killed Up, only the disks are worth keeping.
	if len(lab.Cgroups) == 0 || lab.processIn(roleLAN) == 0 || lab.onLAN(checkBridge) != nil {
		if err := lab.clear(ctx, ""); err != nil {
			return nil, err
		}
		if lab.Cgroups, err = findHierarchies(name); err != nil {
			return nil, err
		}
	}
	if err := lab.save(); err != nil {
		return nil, err
	}
	return lab, lab.writeClientFiles()
}

// addVMs refuses to make something else of a twin that has its disk.
func (l *Lab) addVMs(vms map[string]VM) error {
	all := map[string]VM{}
	maps.Copy(all, l.VMs)
	for _, host := range l.Hosts {
		vm, wanted := vms[host.Name]
		if wanted && l.hasDisk(host) && (!l.IsVM(host) || vm.Image != all[host.Name].Image || vm.Arch != all[host.Name].Arch) {
			return fmt.Errorf("the lab %s has %s already, as another kind of twin; run 'slipway lab down' first", l.Name, host.Name)
		}
	}
	maps.Copy(all, vms)
	l.VMs = all
	return nil
}

func checkBridge() error {
	_, err := net.InterfaceByName(bridgeName)
	return err
}

// Down ends a lab and deletes its disks. A lab that does not exist is already down.
func Down(ctx context.Context, name string) error {
	if _, err := Open(name); err != nil && !errors.Is(err, ErrNoLab) {
		return err
	}
	return locked(ctx, labsFolder, func() error {
		lab, err := Open(name)
		if errors.Is(err, ErrNoLab) {
			// Up may have been killed before its record was whole.
			return os.RemoveAll((&Lab{Name: name}).path())
		}
		if err != nil {
			return err
		}
		// The record goes last, so that a killed Down can be run again.
		if err := errors.Join(lab.stop(ctx, lab.Hosts), lab.clear(ctx, "")); err != nil {
			return err
		}
		if err := os.RemoveAll(lab.path("hosts")); err != nil {
			return err
		}
		return os.RemoveAll(lab.path())
	})
}

// Running reports whether a twin is powered on.
func (l *Lab) Running(host Host) bool { return l.processIn(groupOf(roleSupervisor, host)) != 0 }

// Start powers twins on, and returns once they answer on SSH.
func (l *Lab) Start(ctx context.Context, hosts []Host) error {
	return locked(ctx, labsFolder, func() error { return l.start(ctx, hosts) })
}

// Stop pulls the twins' plugs.
func (l *Lab) Stop(ctx context.Context, hosts []Host) error {
	return locked(ctx, labsFolder, func() error { return l.stop(ctx, hosts) })
}

// Reboot is a power cut: all the twins are off before any comes back.
func (l *Lab) Reboot(ctx context.Context, hosts []Host) error {
	return locked(ctx, labsFolder, func() error {
		if err := l.stop(ctx, hosts); err != nil {
			return err
		}
		return l.start(ctx, hosts)
	})
}

// Wipe reinstalls twins. They keep their addresses and SSH host keys.
func (l *Lab) Wipe(ctx context.Context, hosts []Host) error {
	return locked(ctx, labsFolder, func() error {
		if err := l.stop(ctx, hosts); err != nil {
			return err
		}
		for _, host := range hosts {
			system, err := os.Readlink(l.disk(host, "lower"))
			if err == nil {
				err = os.Remove(l.disk(host, "lower"))
			}
			if err == nil {
				err = l.provision(ctx, host, system)
			}
			if err != nil {
				return fmt.Errorf("wipe %s: %w; 'slipway lab up' gives it a new disk", host.Name, err)
			}
		}
		return l.start(ctx, hosts)
	})
}

func (l *Lab) start(ctx context.Context, hosts []Host) error {
	if _, err := l.lanProcess(); err != nil {
		return err
	}
	off := slices.DeleteFunc(slices.Clone(hosts), l.Running)
	// A supervisor that was killed leaves its twin behind.
	if err := l.stop(ctx, off); err != nil {
		return err
	}
	for _, host := range off {
		if _, err := l.spawn(roleSupervisor, host, 0, nil); err != nil {
			return fmt.Errorf("start %s: %w", host.Name, err)
		}
	}
	for _, host := range hosts {
		patience := 2 * time.Minute
		if l.IsVM(host) {
			patience *= 5
		}
		if err := await.Until(ctx, patience, func(context.Context) error { return l.greets(host) }); err != nil {
			log, _ := os.ReadFile(l.logOf(roleInit, host))
			return fmt.Errorf("%s did not boot: %w; 'slipway lab down' removes what was made\n%s", host.Name, err, log[max(0, len(log)-4096):])
		}
	}
	return nil
}

func (l *Lab) greets(host Host) error {
	if !l.Running(host) {
		return await.Final(errors.New("it stopped"))
	}
	// A twin that was running may have been cut off.
	if err := l.setPorts([]Host{host}, netlink.LinkSetUp); err != nil {
		return err
	}
	return l.onLAN(func() error {
		connection, err := net.DialTimeout("tcp", net.JoinHostPort(host.Address.String(), "22"), time.Second)
		if err != nil {
			return err
		}
		defer connection.Close()
		if err := connection.SetDeadline(time.Now().Add(5 * time.Second)); err != nil {
			return err
		}
		_, err = io.ReadFull(connection, make([]byte, len("SSH-")))
		return err
	})
}

func (l *Lab) stop(ctx context.Context, hosts []Host) error {
	for _, host := range hosts {
		// The cable goes first: a server that loses power sends no farewell.
		if l.processIn(roleLAN) != 0 {
			if err := l.unplug(host); err != nil {
				return fmt.Errorf("unplug %s: %w", host.Name, err)
			}
		}
		// The init goes before its supervisor, which reaps it, and again after, in case one was being started.
		for _, role := range []string{roleInit, roleSupervisor, roleInit} {
			if err := l.clear(ctx, groupOf(role, host)); err != nil {
				return fmt.Errorf("stop %s: %w", host.Name, err)
			}
		}
	}
	return nil
}
