package kubeadm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/host"
)

const (
	quotaFlag    = "quota-backend-bytes"
	defaultQuota = 2 << 30
	etcdManifest = staticPods + "/etcd.yaml"
)

// EtcdQuota gives the quota in a host's manifest of etcd, and the one that the file asks for.
func (i *installer) EtcdQuota(ctx context.Context, machine host.Reader) (current, wanted int64, err error) {
	pod, err := readEtcdPod(ctx, machine)
	if err != nil {
		return 0, 0, err
	}
	return quotaOf(facts.Flag(pod, quotaFlag)), quotaOf(i.wanted.control.fields.Etcd.Local.flag(quotaFlag)), nil
}

func quotaOf(value string) int64 {
	quota, _ := strconv.ParseInt(value, 0, 64) // etcd would not start with anything else
	return cmp.Or(quota, defaultQuota)
}

func readEtcdPod(ctx context.Context, machine host.Reader) (*corev1.Pod, error) {
	files, err := machine.Read(ctx, etcdManifest)
	if err != nil {
		return nil, err
	}
	pod := new(corev1.Pod)
	if yaml.Unmarshal([]byte(files[etcdManifest]), pod) != nil || len(pod.Spec.Containers) == 0 || len(pod.Spec.Containers[0].Command) == 0 {
		return nil, errors.New(etcdManifest + " is missing, or is not as kubeadm writes it")
	}
	return pod, nil
}

// withQuota replaces the flag, or adds it.
func withQuota(command []string, quota int64) []string {
	flag := fmt.Sprintf("--%s=%d", quotaFlag, quota)
	if at := slices.IndexFunc(command, func(word string) bool { return strings.HasPrefix(word, "--"+quotaFlag+"=") }); at >= 0 {
		return slices.Replace(slices.Clone(command), at, at+1, flag)
	}
	return append(slices.Clone(command), flag)
}

// SetEtcdQuota edits the manifest, as kubeadm changes nothing while the API takes no write. It returns once the new container runs.
func (*installer) SetEtcdQuota(ctx context.Context, machine *host.Host, quota int64, wait time.Duration) error {
	pod, err := readEtcdPod(ctx, machine.Reader)
	if err != nil {
		return err
	}
	before, err := etcdContainer(ctx, machine.Reader)
	if err != nil {
		return err
	}
	pod.Spec.Containers[0].Command = withQuota(pod.Spec.Containers[0].Command, quota)
	text, err := yaml.Marshal(pod)
	if err != nil {
		return err
	}
	if err := machine.WriteText(ctx, etcdManifest, 0o600, string(text)); err != nil {
		return err
	}
	return await.Until(ctx, wait, func(ctx context.Context) error {
		now, err := etcdContainer(ctx, machine.Reader)
		if err == nil && (now.ID == before.ID || !now.Running) {
			err = errors.New("the kubelet has not started etcd with the new quota")
		}
		return err
	})
}

// etcdContainer is the zero Container when there is none.
func etcdContainer(ctx context.Context, machine host.Reader) (host.Container, error) {
	containers, err := machine.Containers(ctx, "kube-system")
	if at := slices.IndexFunc(containers, func(c host.Container) bool { return c.Name == "etcd" }); at >= 0 {
		return containers[at], nil
	}
	return host.Container{}, err
}
