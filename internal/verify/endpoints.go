package verify

import (
	"context"
	"fmt"

	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// blameService ends a failure to reach the probes' Service with the next step. kube-proxy is to blame only if it has been given an endpoint.
func blameService(ctx context.Context, api client.Reader, namespace string, failure error, proxyHint string) error {
	if failure == nil {
		return nil
	}
	var slices discoveryv1.EndpointSliceList
	if err := api.List(ctx, &slices, client.InNamespace(namespace), client.MatchingLabels{discoveryv1.LabelServiceName: probeName}); err != nil {
		return fmt.Errorf("%w\nThe Service's endpoints cannot be read either: %w", failure, err)
	}
	for _, slice := range slices.Items {
		for _, endpoint := range slice.Endpoints {
			if ptr.Deref(endpoint.Conditions.Ready, true) {
				return fmt.Errorf("%w\n%s", failure, proxyHint)
			}
		}
	}
	return fmt.Errorf("%w\n%s", failure, "The Service has no ready endpoint. Read the log of kube-controller-manager, which lists them.")
}
