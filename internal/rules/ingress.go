package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/utils/ptr"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/spec"
)

func ingressBackendMissing(in Input) (findings Findings) {
	if !in.canSee("Service") {
		return nil
	}
	services := map[reference]*corev1.Service{}
	for _, object := range in.Objects {
		if service, ok := object.Typed.(*corev1.Service); ok {
			services[referenceTo(object)] = service
		}
	}
	for _, object := range in.Objects {
		for _, backend := range manifest.Backends(object) {
			service := services[reference{"Service", namespaceOf(object), backend.Name}]
			if severity, which := in.absent(); service == nil {
				findings = append(findings, about(object, severity, "ingress-backend-missing",
					fmt.Sprintf("It routes to the Service %s/%s, %s.", namespaceOf(object), backend.Name, which),
					"Add the Service, or correct its name or namespace."))
				continue
			}
			var ports []string
			for _, port := range service.Spec.Ports {
				ports = append(ports, fmt.Sprint(port.Port))
				if port.Name != "" {
					ports = append(ports, port.Name)
				}
			}
			wanted := backend.Port.Name
			if wanted == "" {
				wanted = fmt.Sprint(backend.Port.Number)
			}
			if service.Spec.Type != corev1.ServiceTypeExternalName && !slices.Contains(ports, wanted) {
				findings = append(findings, about(object, Error, "ingress-backend-missing",
					fmt.Sprintf("It routes to port %s of the Service %s, which has only: %s.", wanted, backend.Name, strings.Join(ports, ", ")),
					"Use the Service's port, not the container's."))
			}
		}
	}
	return findings
}

func ingressClassMissing(s Site) (findings Findings) {
	var classes []string
	hasDefault := false
	for _, class := range facts.Typed[*networkingv1.IngressClass](s.Objects) {
		classes, hasDefault = append(classes, class.Name), hasDefault || class.Annotations[networkingv1.AnnotationIsDefaultIngressClass] == "true"
	}
	for _, object := range s.Objects {
		ingress, ok := object.Typed.(*networkingv1.Ingress)
		if !ok {
			continue
		}
		named := ptr.Deref(ingress.Spec.IngressClassName, "")
		// Controllers can also be told to serve the old annotation, or Ingresses with no class. Then they give it an address.
		served := named == "" && (hasDefault || len(ingress.Status.LoadBalancer.Ingress) > 0)
		if named = cmp.Or(named, ingress.Annotations["kubernetes.io/ingress.class"]); served || slices.Contains(classes, named) {
			continue
		}
		finding := about(object, Error, "ingress-class-missing", fmt.Sprintf("It names the class %q, which does not exist, so nothing serves it.", named),
			"Install an ingress controller.")
		if named == "" {
			finding.Message = "It names no class and none is the default, so nothing serves it."
		}
		if len(classes) > 0 {
			finding.Fix = "Name one of the cluster's classes: " + some(classes, 6) + "."
			finding = finding.run(`kubectl -n %s patch ingress %s --type=merge -p '{"spec":{"ingressClassName":%q}}'`,
				ingress.Namespace, ingress.Name, spec.Nearest(named, classes))
		}
		findings = append(findings, finding)
	}
	return findings
}

func ingressRetired(in Input) Findings {
	if in.Ingress.Controller != spec.IngressNginx {
		return nil
	}
	return Findings{At(in.File, Warning, "ingress-retired", "ingress.controller",
		"ingress-nginx was retired in March 2026. Its last release gets no more security fixes.",
		"Use traefik, which also serves the class nginx.")}
}

// ingressUnprotected says of manifests what the cluster's admission policy will, and finds the Ingresses that are older than that policy.
func ingressUnprotected(in Input) (findings Findings) {
	ingresses := facts.Typed[*networkingv1.Ingress](in.Objects)
	if len(ingresses) == 0 {
		return nil
	}
	var refusals map[*networkingv1.Ingress][]addon.Refusal
	if in.Live == nil {
		refusals = addon.JudgeNew(in.Ingress, ingresses)
	} else {
		refusals = addon.JudgeStored(facts.Typed[*networkingv1.IngressClass](in.Objects), ingresses)
	}
	for _, object := range in.Objects {
		ingress, _ := object.Typed.(*networkingv1.Ingress)
		for _, refusal := range refusals[ingress] {
			findings = append(findings, about(object, Error, "ingress-unprotected", refusal.Why, refusal.Fix))
		}
	}
	return findings
}

// authSecrets are the Secrets that an Ingress's annotations name, in its own namespace.
func authSecrets(ingress *networkingv1.Ingress) (names []string) {
	for _, annotation := range []string{"auth-secret", "auth-tls-secret"} {
		name := strings.TrimPrefix(ingress.Annotations[addon.NginxPrefix+annotation], cmp.Or(ingress.Namespace, "default")+"/")
		if !strings.Contains(name, "/") {
			names = append(names, name)
		}
	}
	return names
}
