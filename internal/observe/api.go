package observe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/rules"
	"github.com/slipway-k8s/slipway/internal/state"
)

// APIPatience outlasts an election in etcd and the restart of an API server.
const APIPatience = 30 * time.Second

// AdminKubeconfig fetches the admin's kubeconfig, and keeps its key out of all output.
func (s *Site) AdminKubeconfig(ctx context.Context, h *state.Host) (*clientcmdapi.Config, error) {
	text, err := s.Distribution.Kubeconfig(ctx, s.Reader(h))
	if err != nil {
		return nil, err
	}
	config, err := kube.KeysOf(text, s.file.Name)
	if err != nil {
		return nil, err
	}
	for _, user := range config.AuthInfos {
		s.Secrets.Add(string(user.ClientKeyData))
	}
	return config, nil
}

// APIOf reaches one host's own API server through its SSH connection, so no route to the endpoint is needed. It fails unless that is ready.
func (s *Site) APIOf(ctx context.Context, h *state.Host) (*kube.Client, error) {
	config, err := s.AdminKubeconfig(ctx, h)
	if err != nil {
		return nil, err
	}
	address := netip.AddrPortFrom(h.Address, uint16(s.file.APIPort())).String()
	api, err := kube.New(*config, func(ctx context.Context) (net.Conn, error) { return s.Connection(h).Dial(ctx, address) })
	if err != nil {
		return nil, err
	}
	api.Secrets = s.Secrets
	return api, api.Ready(ctx)
}

// UseAPIServer asks each host once, and has the run use the first whose API server works.
func (s *Site) UseAPIServer(ctx context.Context, candidates state.Hosts) (*state.Host, error) {
	var faults []error
	for _, h := range candidates {
		api, err := s.APIOf(ctx, h)
		if err == nil {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.apiHost, s.api = h, api
			return h, nil
		}
		faults = append(faults, fmt.Errorf("%s: %w", h.Name, err))
	}
	return nil, cmp.Or(errors.Join(faults...), errors.New("no control-plane host holds the cluster"))
}

// AwaitAPIServer is UseAPIServer with a deadline.
func (s *Site) AwaitAPIServer(ctx context.Context, timeout time.Duration, candidates state.Hosts) error {
	return await.Until(ctx, timeout, func(ctx context.Context) error {
		_, err := s.UseAPIServer(ctx, candidates)
		return err
	})
}

// APIServer gives the host whose API server the run uses, and its client. Both are nil until one has answered.
func (s *Site) APIServer() (*state.Host, *kube.Client) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.apiHost, s.api
}

// JoinSource is a distro.JoinSource.
func (s *Site) JoinSource() (host.Reader, *kube.Client) {
	h, api := s.APIServer()
	return s.Reader(h), api
}

// API is nil while there is no cluster.
func (s *Site) API() *kube.Reader {
	if _, api := s.APIServer(); api != nil {
		return api.Reader
	}
	return nil
}

// RequireAPI finds a working API server among some members, or refuses with the cause. Either way the state says what it found.
func (s *Site) RequireAPI(ctx context.Context, now state.Cluster, members state.Hosts, patience time.Duration) (state.Cluster, error) {
	empty := now.Hosts.Where((*state.Host).IsControlPlane).Where((*state.Host).IsNew)
	outvoted := len(empty) >= len(members)
	if outvoted {
		// Either those hosts have not joined yet and the API is up, or waiting will not bring it back.
		patience = min(patience, APIPatience)
	}
	tell := sync.OnceFunc(func() {
		s.waiting(fmt.Sprintf("an API server on %s to get ready, for up to %s", strings.Join(members.Names(), " or "), await.Scaled(ctx, patience)))
	})
	err := await.Until(ctx, patience, func(ctx context.Context) error {
		_, err := s.UseAPIServer(ctx, members)
		if err != nil {
			tell()
		}
		return err
	})
	if ctx.Err() != nil {
		return now, ctx.Err()
	}
	if now.APIReady = state.Known(err == nil); err == nil {
		return now, nil
	}
	// An API server that restarts under an alarm may not get ready, as it cannot write.
	statuses, _ := s.EtcdStatus(ctx, now) // what follows says why etcd does not answer
	if alarms := rules.OnAlarms(statuses, false); len(alarms) > 0 {
		return now, rules.Refuse(alarms...)
	}
	first := members[0].Name
	if outvoted {
		const message = "%s holds the cluster, its API is down, and there is no etcd data on %s. If those were members, etcd has lost its quorum. " +
			"Slipway makes no new cluster over the data that is left.\n%v"
		return now, rules.Refuse(rules.At(s.file, rules.Error, "etcd-member-dead", "hosts",
			fmt.Sprintf(message, first, strings.Join(empty.Names(), " and "), err),
			"Bring those hosts back with their disks, or run 'slipway restore' with a backup. 'slipway backup' can still make one from the data on "+first+"."))
	}
	return now, rules.Refuse(rules.At(s.file, rules.Error, "api-unreachable", "controlPlane",
		fmt.Sprintf("No API server works %v\nOn %s: %s", err, first, s.Explain(ctx, members[0])),
		"Start the control-plane hosts that are down: etcd needs more than half of them. Else fix what the log names."))
}

// DownAPIServers tries each host's own API server once, and says why those that do not work do not. The run uses the first that works.
func (s *Site) DownAPIServers(ctx context.Context, hosts state.Hosts) []rules.DownAPIServer {
	found := make([]rules.DownAPIServer, len(hosts))
	var running sync.WaitGroup
	for i, h := range hosts {
		running.Go(func() {
			api, err := s.APIOf(ctx, h)
			if err == nil {
				s.mu.Lock()
				defer s.mu.Unlock()
				if s.api == nil {
					s.apiHost, s.api = h, api
				}
				return
			}
			answers, _ := s.Reader(h).Look(ctx, host.AskServiceAddresses) // without them, that cause is not named
			found[i] = rules.DownAPIServer{Host: h.Name, Error: err.Error(), Evidence: s.Explain(ctx, h), ServiceRules: answers[host.AskServiceAddresses]}
			found[i].Stacked, found[i].HasManifest = s.Distribution.Plane(ctx, s.Reader(h))
		})
	}
	running.Wait()
	return slices.DeleteFunc(found, func(down rules.DownAPIServer) bool { return down.Host == "" })
}
