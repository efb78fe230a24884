//go:build e2e && linux

// Command kubevip stands in for kube-vip, which no package registry has. As upstream's docs say of it, it takes the address
// only while it holds a Lease, for which it asks its own host's API server with the kubeconfig at a fixed path.
package main

import (
	"cmp"
	"context"
	"log"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/vishvananda/netlink"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

func must[Value any](value Value, err error) Value {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	if !slices.Contains(os.Args, "manager") || os.Getenv("cp_enable") != "true" || os.Getenv("vip_arp") != "true" || os.Getenv("vip_leaderelection") != "true" {
		log.Fatal("only a manager for the control plane, with ARP and an election, is known here")
	}
	link := must(netlink.LinkByName(os.Getenv("vip_interface")))
	address := must(netlink.ParseAddr(cmp.Or(os.Getenv("address"), os.Getenv("vip_address")) + "/32"))
	config := must(clientcmd.BuildConfigFromFlags("https://kubernetes:6443", "/etc/kubernetes/admin.conf"))
	lock := must(resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, "kube-system", "plndr-cp-lock",
		resourcelock.ResourceLockConfig{Identity: must(os.Hostname())}, config, 10*time.Second))
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	leaderelection.RunOrDie(ctx, leaderelection.LeaderElectionConfig{
		Lock: lock, LeaseDuration: 15 * time.Second, RenewDeadline: 10 * time.Second, RetryPeriod: 2 * time.Second,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(context.Context) { must(0, netlink.AddrReplace(link, address)) },
			OnStoppedLeading: func() { log.Print(netlink.AddrDel(link, address)) },
		},
	})
}
