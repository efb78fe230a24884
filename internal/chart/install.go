package chart

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"helm.sh/helm/v4/pkg/action"
	helmkube "helm.sh/helm/v4/pkg/kube"
	"helm.sh/helm/v4/pkg/release/common"
	helmrelease "helm.sh/helm/v4/pkg/release/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// appliedLabel is a sum and a revision. Helm copies labels forward, so the revision shows an upgrade by hand.
const appliedLabel = "slipway/applied"

// Install is the kube.Task of having a release as the file says. Wait is for its hooks.
type Install struct {
	Release
	Wait time.Duration
}

// revision is what Helm's labels say of the latest one. Its number is 0 when there is none.
type revision struct {
	number int
	status common.Status
	// sum is empty unless Slipway made it.
	sum string
	// oldManager is true when Slipway has applied the release under another name than fieldManager.
	oldManager bool
}

func (i Install) latest(ctx context.Context, api *kube.Reader) (last revision, err error) {
	if api == nil {
		return last, nil
	}
	var records metav1.PartialObjectMetadataList
	records.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
	err = kube.Retry(ctx, func(ctx context.Context) error {
		return api.List(ctx, &records, client.InNamespace(i.Namespace), client.MatchingLabels{"owner": "helm", "name": i.Name})
	})
	for _, record := range records.Items {
		if number, _ := strconv.Atoi(record.Labels["version"]); number > last.number {
			last = revision{number: number, status: common.Status(record.Labels["status"])}
			last.oldManager = record.Labels[appliedLabel] != "" && record.Labels[managerLabel] == ""
			if sum, own := strings.CutSuffix(record.Labels[appliedLabel], fmt.Sprint(".", number)); own {
				last.sum = sum
			}
		}
	}
	return last, err
}

// isCurrent is true for a release that needs no upgrade.
func (i Install) isCurrent(ctx context.Context, api *kube.Reader, last revision, wanted string) (bool, error) {
	if last.sum != wanted || last.status != common.StatusDeployed {
		return false, nil
	}
	missing, err := i.Missing(ctx, api)
	return len(missing) == 0, err
}

// Pending implements kube.Task. It shows no values, as any may be a secret.
func (i Install) Pending(ctx context.Context, api *kube.Reader) ([]plan.Change, error) {
	loaded, values, err := i.open()
	if err != nil {
		return nil, i.about(err)
	}
	wanted, sumErr := sum(loaded, values)
	last, err := i.latest(ctx, api)
	if err := cmp.Or(err, sumErr); err != nil {
		return nil, err
	}
	if current, err := i.isCurrent(ctx, api, last, wanted); err != nil || current && !last.oldManager {
		return nil, err
	} else if current {
		return []plan.Change{{Action: plan.Run, Subject: fmt.Sprintf("make %s the field manager of the release %s/%s", fieldManager, i.Namespace, i.Name)}}, nil
	}
	change := plan.Change{Action: plan.Create,
		Subject: fmt.Sprintf("Helm release %s/%s, of %s %s", i.Namespace, i.Name, loaded.Name(), loaded.Metadata.Version)}
	if last.number > 0 {
		change.Action = plan.Update
	}
	return []plan.Change{change}, nil
}

// Apply implements kube.Task.
func (i Install) Apply(ctx context.Context, api *kube.Client) error {
	loaded, values, err := i.open()
	if err != nil {
		return i.about(err)
	}
	wanted, sumErr := sum(loaded, values)
	last, err := i.latest(ctx, api.Reader)
	if err := cmp.Or(err, sumErr); err != nil {
		return err
	}
	helm := action.NewConfiguration(action.ConfigurationSetLogger(logr.ToSlogHandler(klog.Background())))
	if err := helm.Init(access{api, i.Namespace}, i.Namespace, "secret"); err != nil {
		return err
	}
	if last.oldManager {
		if err := i.handOver(ctx, api, helm, last); err != nil {
			return err
		}
	}
	if current, err := i.isCurrent(ctx, api.Reader, last, wanted); err != nil || current {
		return err
	}
	if last.status.IsPending() && last.sum != "" {
		if err := i.giveUp(helm, last.number); err != nil {
			return err
		}
	}
	labels := map[string]string{appliedLabel: fmt.Sprint(wanted, ".", last.number+1), managerLabel: fieldManager}
	if last.number == 0 || last.status == common.StatusUninstalled {
		install := action.NewInstall(helm)
		install.ReleaseName, install.Namespace, install.CreateNamespace, install.Replace = i.Name, i.Namespace, true, true
		install.Labels, install.WaitStrategy, install.Timeout = labels, helmkube.HookOnlyStrategy, await.Scaled(ctx, i.Wait)
		_, err = install.RunWithContext(ctx, loaded, values)
	} else {
		upgrade := action.NewUpgrade(helm)
		upgrade.Namespace, upgrade.ResetValues, upgrade.MaxHistory = i.Namespace, true, 10
		upgrade.Labels, upgrade.WaitStrategy, upgrade.Timeout = labels, helmkube.HookOnlyStrategy, await.Scaled(ctx, i.Wait)
		_, err = upgrade.RunWithContext(ctx, i.Name, loaded, values)
	}
	return err
}

// giveUp is for a revision of a run that was killed. Helm would take it to be under way for ever.
func (i Install) giveUp(helm *action.Configuration, number int) error {
	found, err := helm.Releases.Get(i.Name, number)
	if stuck, ok := found.(*helmrelease.Release); ok && err == nil {
		stuck.SetStatus(common.StatusFailed, "The run of Slipway was cut short")
		return helm.Releases.Update(stuck)
	}
	return err
}

// Workloads are those that Helm has marked as the release's.
func (r Release) Workloads(ctx context.Context, api *kube.Reader) (items []*unstructured.Unstructured, _ error) {
	for _, kind := range []string{"Deployment", "StatefulSet", "DaemonSet"} {
		var list unstructured.UnstructuredList
		list.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind(kind + "List"))
		if err := api.List(ctx, &list, client.MatchingLabels{kube.ManagedBy: "Helm"}); err != nil {
			return nil, err
		}
		for _, item := range list.Items {
			if marks := item.GetAnnotations(); marks["meta.helm.sh/release-name"] == r.Name && marks["meta.helm.sh/release-namespace"] == r.Namespace {
				items = append(items, &item)
			}
		}
	}
	return items, nil
}

// access takes Helm to the API the way that Slipway goes, and reads none of the user's kubeconfigs.
type access struct {
	api       *kube.Client
	namespace string
}

func (a access) ToRESTConfig() (*rest.Config, error) {
	config := a.api.Config()
	// Helm watches hooks for longer than a request may take.
	config.Timeout = 0
	return config, nil
}

func (a access) ToDiscoveryClient() (discovery.CachedDiscoveryInterface, error) {
	direct, err := discovery.NewDiscoveryClientForConfig(a.api.Config())
	return memory.NewMemCacheClient(direct), err
}

func (a access) ToRESTMapper() (meta.RESTMapper, error) {
	kinds, err := a.ToDiscoveryClient()
	return restmapper.NewDeferredDiscoveryRESTMapper(kinds), err
}

func (a access) ToRawKubeConfigLoader() clientcmd.ClientConfig {
	return clientcmd.NewDefaultClientConfig(clientcmdapi.Config{}, &clientcmd.ConfigOverrides{Context: clientcmdapi.Context{Namespace: a.namespace}})
}
