package engine

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/etcd"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/model/modeltest"
	"github.com/slipway-k8s/slipway/internal/state"
)

// silentEtcd has a letter for each host: its etcd answers, is silent, or is silent with an expired certificate of its own or of the API server.
type silentEtcd struct {
	World
	hosts  state.Hosts
	states string
}

func (w silentEtcd) EtcdHealth(_ context.Context, asked *state.Host) (members etcd.Members, _ error) {
	if w.states[slices.Index(w.hosts, asked)] != 'a' {
		return nil, errors.New("context deadline exceeded")
	}
	for i, h := range w.hosts {
		members = append(members, etcd.Member{Name: h.Name, Address: h.Address, Healthy: i == 0 || w.states[i] == 'a'})
	}
	return members, nil
}

func TestOnlyExpiredCertificatesExcuseASilentEtcd(t *testing.T) {
	for states, want := range map[string]bool{"sss": false, "kkk": false, "sse": false, "ess": true, "see": true, "sas": false, "saa": true} {
		file, _ := modeltest.New(t, "")
		hosts := state.Plain(&file.Cluster).Hosts[:3]
		for i, h := range hosts {
			path := map[byte]string{'e': "/etc/kubernetes/pki/etcd/peer.crt", 'k': "/etc/kubernetes/pki/apiserver-etcd-client.crt"}[states[i]]
			h.Facts.Certificates = []facts.Certificate{{Path: path, NotAfter: time.Now().Add(-time.Hour)}}
		}
		d := &disruption{Plan: &Plan{world: silentEtcd{hosts: hosts, states: states}}, host: hosts[0], peers: hosts[1:]}
		d.Want.Now = time.Now()
		if err := d.mayStopWithoutAPI(t.Context()); (err == nil) != want {
			t.Errorf("%s: got %v", states, err)
		}
	}
}
