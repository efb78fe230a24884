package operation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// ForwardDNS gives CoreDNS the file's zones, and takes back those that have left it. The rest of the Corefile stays as it is.
type ForwardDNS struct{ Zones []spec.Forward }

// The exception, for a name that cannot exist, marks a directive as Slipway's. kubeadm drops comments when it migrates a Corefile.
const forwardDirective = `    forward %s %s {
        except slipway.invalid
        max_concurrent 1000
    }
`

var (
	ownDirective = regexp.MustCompile(`(?m)^[ \t]*forward [^\n{}]*\{[^{}]*\bexcept slipway\.invalid\s[^{}]*\}[ \t]*\r?\n`)
	rootServer   = regexp.MustCompile(`(?m)^[ \t]*(dns://)?\.(:53)?[ \t]+\{[ \t]*(#.*)?\r?\n`)
	// k3s writes its Corefile anew at each start, and has this import for additions.
	customImport = regexp.MustCompile(`(?m)^[ \t]*import /etc/coredns/custom/\*\.override`)
)

// directives has the longest zone first, as the first that matches gets the query.
func (f ForwardDNS) directives() string {
	var text strings.Builder
	for _, forward := range slices.SortedStableFunc(slices.Values(f.Zones), func(a, b spec.Forward) int {
		return cmp.Compare(len(strings.TrimSuffix(b.Zone, spec.RootZone)), len(strings.TrimSuffix(a.Zone, spec.RootZone)))
	}) {
		fmt.Fprintf(&text, forwardDirective, forward.Zone, strings.Join(forward.Servers(), " "))
	}
	return text.String()
}

// dnsSetting is the key of a ConfigMap that takes the directives.
type dnsSetting struct {
	configMap   *corev1.ConfigMap
	key, wanted string
}

func (s dnsSetting) current() string { return s.configMap.Data[s.key] }

func systemConfigMap(ctx context.Context, api client.Reader, name string) (*corev1.ConfigMap, error) {
	found := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: name}}
	return found, api.Get(ctx, client.ObjectKeyFromObject(found), found)
}

func (f ForwardDNS) setting(ctx context.Context, api client.Reader) (dnsSetting, error) {
	main, err := systemConfigMap(ctx, api, "coredns")
	if err != nil {
		return dnsSetting{}, err
	}
	others := ownDirective.ReplaceAllString(main.Data["Corefile"], "")
	if at := customImport.FindStringIndex(others); at != nil && main.Annotations[k3sOwner] != "" {
		if len(f.Zones) > 0 && strings.Contains(others[:at[0]], "forward .") {
			return dnsSetting{}, await.Final(errors.New("this release of k3s forwards every name before it reads additions; upgrade it, or remove dns.forward"))
		}
		custom, err := systemConfigMap(ctx, api, "coredns-custom")
		return dnsSetting{custom, "slipway.override", f.directives()}, client.IgnoreNotFound(err)
	}
	if at := rootServer.FindStringIndex(others); at != nil {
		others = others[:at[1]] + f.directives() + others[at[1]:]
	} else if len(f.Zones) > 0 {
		return dnsSetting{}, await.Final(errors.New("the Corefile in the ConfigMap kube-system/coredns has no line '.:53 {' to put dns.forward after"))
	}
	return dnsSetting{main, "Corefile", others}, nil
}

// k3sOwner is on each object that k3s applies from its own manifests.
const k3sOwner = "objectset.rio.cattle.io/owner-name"

// Pending implements kube.Task.
func (f ForwardDNS) Pending(ctx context.Context, api *kube.Reader) ([]plan.Change, error) {
	var setting dnsSetting
	var err error
	if api != nil {
		err = kube.Retry(ctx, func(ctx context.Context) (err error) {
			setting, err = f.setting(ctx, api)
			return err
		})
	}
	if setting.configMap == nil {
		setting = dnsSetting{configMap: new(corev1.ConfigMap), wanted: f.directives()}
	}
	if err = client.IgnoreNotFound(err); err != nil || setting.current() == setting.wanted {
		return nil, err
	}
	// The rest of a Corefile may hold a key.
	own := strings.Join(ownDirective.FindAllString(setting.current(), -1), "")
	return []plan.Change{{Action: plan.Update, Subject: "the zones that CoreDNS forwards", Diff: node.Diff(own, f.directives())}}, nil
}

// Apply implements kube.Task. CoreDNS reloads by itself, so no lookup is lost.
func (f ForwardDNS) Apply(ctx context.Context, api *kube.Client) error {
	err := kube.Retry(ctx, func(ctx context.Context) error {
		err := f.store(ctx, api, api.Writer)
		if apierrors.IsNotFound(err) {
			// This is retried, as a new k3s makes it some time after its start.
			return errors.New("the cluster has no ConfigMap kube-system/coredns, which dns.forward needs")
		}
		return err
	})
	if err != nil {
		return err
	}
	var pods corev1.PodList
	if err := kube.Retry(ctx, func(ctx context.Context) error { return api.List(ctx, &pods, kube.DNSServers) }); err != nil {
		return err
	}
	// A change to a pod has its kubelet refresh the volume now, and not within a minute or two.
	for _, pod := range pods.Items {
		if err := kube.Edit(ctx, api, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}}, func(live *corev1.Pod) {
			metav1.SetMetaDataAnnotation(&live.ObjectMeta, "slipway/forward", digest.FromString(f.directives()).String())
		}); err != nil {
			return err
		}
	}
	return nil
}

func (f ForwardDNS) store(ctx context.Context, reader client.Reader, writer client.Writer) error {
	setting, err := f.setting(ctx, reader)
	if err != nil || setting.current() == setting.wanted {
		return err
	}
	object := setting.configMap
	if object.Data == nil {
		object.Data = map[string]string{}
	}
	if object.Data[setting.key] = setting.wanted; setting.wanted == "" {
		delete(object.Data, setting.key)
	}
	if object.ResourceVersion == "" {
		return writer.Create(ctx, object)
	}
	return writer.Update(ctx, object)
}
