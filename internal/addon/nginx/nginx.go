// Package nginx is the last release of ingress-nginx.
package nginx

import (
	"context"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/spec"
)

const name, namespace, controllerName, admissionName = "nginx", "ingress-nginx", "ingress-nginx-controller", "ingress-nginx-admission"

var (
	controllerImage = artifact.ImageName{Component: spec.ComponentIngressNginx, Name: "controller"}
	certgenImage    = artifact.ImageName{Component: spec.ComponentIngressNginx, Name: "kube-webhook-certgen"}
)

// Build is an addon.Builder.
func Build(cluster *model.Cluster, picker *artifact.Picker) (addon.Addon, error) {
	release := addon.Open(picker, spec.ComponentIngressNginx, "deploy.yaml")
	var front corev1.Service
	addon.Expose(cluster, name, &front)
	// A pod that is told to stop serves on until its successor is ready, and until its readiness probe has failed for 30 seconds.
	arguments := []string{"--shutdown-grace-period=40"}
	if front.Spec.Type == corev1.ServiceTypeLoadBalancer {
		arguments = append(arguments, "--publish-service="+namespace+"/"+controllerName)
	}
	var secrets []*unstructured.Unstructured
	var secretErr error
	if secret := addon.TLSSecret(cluster, namespace); secret != nil {
		arguments = append(arguments, "--default-ssl-certificate="+namespace+"/"+secret.Name)
		secrets, secretErr = kube.FromTyped(secret)
	}
	addon.Patch(release, controllerName, func(service *corev1.Service) error {
		addon.Expose(cluster, name, service)
		return nil
	})
	addon.Patch(release, name, func(class *networkingv1.IngressClass) error {
		metav1.SetMetaDataLabel(&class.ObjectMeta, addon.IngressLabel, name)
		metav1.SetMetaDataAnnotation(&class.ObjectMeta, networkingv1.AnnotationIsDefaultIngressClass, "true")
		return nil
	})
	started := addon.GuardsFor(cluster.Ingress, spec.Version{}).Policy()
	replaced := addon.Named("apps/v1", "Deployment", namespace, controllerName)
	addon.Patch(release, controllerName, func(deployment *appsv1.Deployment) error {
		controller, err := addon.SetImage(&deployment.Spec.Template, "controller", picker.Reference(controllerImage))
		if err == nil {
			controller.Args = append(controller.Args, arguments...)
			addon.AskEarly(controller)
			var servers runtime.Object
			servers, replaced = addon.Servers(cluster, deployment)
			started = append(started, servers)
		}
		return err
	})
	for _, verb := range []string{"create", "patch"} {
		addon.Patch(release, admissionName+"-"+verb, func(job *batchv1.Job) error {
			job.Spec.Template.Spec.Tolerations = cluster.AnyNodeTolerations()
			_, err := addon.SetImage(&job.Spec.Template, verb, picker.Reference(certgenImage))
			return err
		})
	}
	items, err := release.Items()
	jobs, items := addon.Split(items, "Job")
	_, items = addon.Split(items, "Deployment")
	// The pods need their Service to exist. It is changed only after them, as it sends a node's clients only to that node's pod.
	services, others := addon.Split(items, "Service")
	server, serverErr := kube.FromTyped(started...)
	made := func(context.Context, *kube.Reader) ([]*unstructured.Unstructured, error) { return jobs, nil }
	part := addon.Addon{Name: name, WorkloadImages: []artifact.ImageName{certgenImage}, Stages: []addon.Stage{
		{Title: "Prepare ingress-nginx", Items: append(others, secrets...)},
		{Title: "Create ingress-nginx's Services", Task: ifAbsent(services)},
		{Title: "Make ingress-nginx's webhook certificate", Task: certificate{kube.Objects{Items: jobs}}, Made: made, Ready: hasCertificate},
		{Title: "Start ingress-nginx", Items: server},
		{Title: "Publish ingress-nginx", Items: services, Ready: addon.HasAddress(cluster.Ingress)},
		{Title: "Remove what ingress-nginx no longer needs", Task: addon.Retire{Workload: replaced}},
	}}
	return part.WithServerImage(cluster, controllerImage), errors.Join(err, secretErr, serverErr)
}

// ifAbsent creates objects, and leaves those that exist as they are.
type ifAbsent []*unstructured.Unstructured

func (a ifAbsent) missing(ctx context.Context, api *kube.Reader) (missing kube.Objects, _ error) {
	if api == nil {
		return kube.Objects{Items: a}, nil
	}
	for _, item := range a {
		err := kube.Retry(ctx, func(ctx context.Context) error {
			return api.Get(ctx, client.ObjectKeyFromObject(item), item.DeepCopy())
		})
		if apierrors.IsNotFound(err) {
			missing.Items = append(missing.Items, item)
		} else if err != nil {
			return missing, err
		}
	}
	return missing, nil
}

func (a ifAbsent) Pending(ctx context.Context, api *kube.Reader) ([]plan.Change, error) {
	missing, err := a.missing(ctx, api)
	if err != nil {
		return nil, err
	}
	return missing.Pending(ctx, api)
}

func (a ifAbsent) Apply(ctx context.Context, api *kube.Client) error {
	missing, err := a.missing(ctx, api.Reader)
	if err != nil {
		return err
	}
	return missing.Apply(ctx, api)
}

// certificate runs upstream's two Jobs. They delete themselves when they end, so their result shows whether they have run.
type certificate struct{ kube.Objects }

func (c certificate) Pending(ctx context.Context, api *kube.Reader) ([]plan.Change, error) {
	if api != nil && hasCertificate(ctx, api) == nil {
		return nil, nil
	}
	return c.Objects.Pending(ctx, api)
}

func hasCertificate(ctx context.Context, api *kube.Reader) error {
	if err := api.Get(ctx, client.ObjectKey{Namespace: namespace, Name: admissionName}, new(corev1.Secret)); err != nil {
		return err
	}
	return addon.Trusts(admissionName)(ctx, api)
}
