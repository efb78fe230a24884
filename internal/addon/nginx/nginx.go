// Package nginx is the last release of ingress-nginx.
package nginx

import (
	"cmp"
	"context"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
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
	var arguments []string
	if front.Spec.Type == corev1.ServiceTypeLoadBalancer {
		arguments = []string{"--publish-service=" + namespace + "/" + controllerName}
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
	addon.Patch(release, controllerName, func(deployment *appsv1.Deployment) error {
		addon.Spread(cluster, deployment)
		controller, err := addon.SetImage(&deployment.Spec.Template, "controller", picker.Reference(controllerImage))
		if err == nil {
			controller.Args = append(controller.Args, arguments...)
			addon.AskEarly(controller)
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
	server, others := addon.Split(items, "Deployment")
	return addon.Addon{Name: name, WorkloadImages: []artifact.ImageName{controllerImage, certgenImage}, Stages: []addon.Stage{
		{Title: "Prepare ingress-nginx", Items: append(others, secrets...)},
		{Title: "Make ingress-nginx's webhook certificate", Task: certificate{kube.Objects{Items: jobs}}, Made: func(context.Context, *kube.Reader) ([]*unstructured.Unstructured, error) { return jobs, nil }, Ready: hasCertificate},
		{Title: "Start ingress-nginx", Items: server, Ready: addon.HasAddress},
	}}, errors.Join(err, secretErr)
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
	return cmp.Or(api.Get(ctx, client.ObjectKey{Namespace: namespace, Name: admissionName}, new(corev1.Secret)), addon.Trusts(admissionName)(ctx, api))
}
