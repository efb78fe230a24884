package facts

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/kube"
)

// Etcd is etcd's members, or why they could not be listed.
type Etcd struct {
	members []EtcdMember
	err     error
	// Status has what the member that was asked says of itself, by its node.
	Status map[string]EtcdStatus
}

// SetEtcd adds what AskEtcd found.
func (c *Cluster) SetEtcd(found Etcd) {
	if c.Etcd = found.members; found.err != nil {
		c.Unread[EtcdMembers] = WhyNot(found.err)
	}
}

// AskEtcd runs etcdctl in one of etcd's own pods, which changes nothing and needs the right to run commands in pods.
// A pod stays ready for a while after its host has died, so doubted names the nodes whose pods are not to be believed.
func (c *Cluster) AskEtcd(ctx context.Context, api *kube.Client, doubted ...string) Etcd {
	ctx, cancel := await.Within(ctx, 15*time.Second)
	defer cancel()
	reporting := c.ReportingNodes()
	found := Etcd{err: errors.New("etcd runs in no ready pod")}
	pods := slices.DeleteFunc(c.Component("etcd"), func(pod *corev1.Pod) bool {
		return !kube.PodReady(pod) || !reporting[pod.Spec.NodeName] || slices.Contains(doubted, pod.Spec.NodeName)
	})
	var serving []string
	for _, pod := range pods {
		serving = append(serving, Flag(pod, "name"))
	}
	for _, pod := range pods {
		if found.members, found.err = membersOf(ctx, api, pod, serving); found.err == nil {
			found.Status, found.err = statusOf(ctx, api, pod)
			break
		}
	}
	return found
}

func statusOf(ctx context.Context, api *kube.Client, pod *corev1.Pod) (map[string]EtcdStatus, error) {
	text, err := etcdctl[json.RawMessage](ctx, api, pod, "endpoint", "status")
	if err != nil {
		return nil, err
	}
	status, err := EtcdStatusOf(text)
	return map[string]EtcdStatus{pod.Spec.NodeName: status}, err
}

// membersOf asks etcd for its members' health only if one has no ready pod, as that waits for a dead one.
func membersOf(ctx context.Context, api *kube.Client, pod *corev1.Pod, serving []string) ([]EtcdMember, error) {
	list, err := etcdctl[struct {
		Members []struct {
			ID                   uint64
			Name                 string
			PeerURLs, ClientURLs []string
		}
	}](ctx, api, pod, "member", "list")
	health := sync.OnceValue(func() (endpoints []endpointHealth) {
		endpoints, err = etcdctl[[]endpointHealth](ctx, api, pod, "endpoint", "health", "--cluster", "--command-timeout=3s")
		return endpoints
	})
	var members []EtcdMember
	for _, listed := range list.Members {
		member := EtcdMember{ID: listed.ID, Name: listed.Name}
		for _, peer := range listed.PeerURLs {
			if parsed, err := url.Parse(peer); err == nil {
				member.Peer = parsed.Hostname()
			}
		}
		member.Healthy = slices.Contains(serving, listed.Name) || slices.ContainsFunc(health(), func(e endpointHealth) bool {
			// etcdctl looks for alarms only once the member has answered, and then calls every member unhealthy.
			return (e.Health || strings.HasPrefix(e.Error, "Active Alarm")) && slices.Contains(listed.ClientURLs, e.Endpoint)
		})
		members = append(members, member)
	}
	if err != nil {
		return nil, err
	}
	return members, nil
}

type endpointHealth struct {
	Endpoint, Error string
	Health          bool
}

func etcdctl[Answer any](ctx context.Context, api *kube.Client, pod *corev1.Pod, args ...string) (answer Answer, err error) {
	// A peer's certificate is a client's too.
	command := []string{"etcdctl", "--cacert=" + Flag(pod, "trusted-ca-file"), "--cert=" + Flag(pod, "peer-cert-file"),
		"--key=" + Flag(pod, "peer-key-file"), "--write-out=json"}
	output, err := api.Exec(ctx, pod, append(command, args...)...)
	// It also fails when it has something to say: that a member is not healthy.
	if parseErr := json.Unmarshal([]byte(output), &answer); parseErr != nil {
		return answer, cmp.Or(err, parseErr)
	}
	return answer, nil
}
