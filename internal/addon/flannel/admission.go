package flannel

import (
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Where nothing can enforce a NetworkPolicy, these make the API refuse it.

const admissionAPI, refusalName = "admissionregistration.k8s.io/v1", "slipway-no-network-policies"

// changesSpec lets a policy that the cluster already holds be applied again, labelled and deleted.
var changesSpec = admissionv1.MatchCondition{Name: "changes-spec", Expression: "oldObject == null || object.spec != oldObject.spec"}

// admission is a ValidatingAdmissionPolicy with its binding. One with a ParamKind is held against each such object of the request's namespace.
func admission(name string, policy admissionv1.ValidatingAdmissionPolicySpec) []runtime.Object {
	binding := admissionv1.ValidatingAdmissionPolicyBindingSpec{PolicyName: name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny}}
	if policy.ParamKind != nil {
		binding.ParamRef = &admissionv1.ParamRef{Selector: new(metav1.LabelSelector), ParameterNotFoundAction: new(admissionv1.AllowAction)}
	}
	return []runtime.Object{
		&admissionv1.ValidatingAdmissionPolicy{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: policy},
		&admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: binding},
	}
}

func requests(group, resource string, operations ...admissionv1.OperationType) *admissionv1.MatchResources {
	return &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: admissionv1.RuleWithOperations{
		Operations: operations, Rule: admissionv1.Rule{APIGroups: []string{group}, APIVersions: []string{"v1"}, Resources: []string{resource}},
	}}}}
}

func policyWrites() *admissionv1.MatchResources {
	return requests(networkingv1.GroupName, "networkpolicies", admissionv1.Create, admissionv1.Update)
}

func refuseAll() []runtime.Object {
	return admission(refusalName, admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: policyWrites(), MatchConditions: []admissionv1.MatchCondition{changesSpec},
		Validations: []admissionv1.Validation{{
			Expression: "false",
			Message:    "nothing would enforce it, as this cluster's bundle has no kube-router; make a new one with 'slipway bundle create' and apply that",
		}},
	})
}

// selectsWindowsPod is CEL that is true when the NetworkPolicy POLICY selects POD, and that asks for Windows.
const selectsWindowsPod = `(POD.spec.?os.name.orValue('') == 'windows' || POD.spec.?nodeSelector[?'kubernetes.io/os'].orValue('') == 'windows') &&
!POD.spec.?hostNetwork.orValue(false) && !(POD.?status.?phase.orValue('') in ['Succeeded', 'Failed']) &&
POLICY.spec.?podSelector.?matchLabels.orValue({}).all(key, POD.metadata.?labels[?key] == optional.of(POLICY.spec.podSelector.matchLabels[key])) &&
POLICY.spec.?podSelector.?matchExpressions.orValue([]).all(e, (e.operator in ['In', 'Exists']) ==
  (POD.metadata.?labels[?e.key].hasValue() && (e.operator in ['Exists', 'DoesNotExist'] || POD.metadata.labels[e.key] in e.values)))`

// refuseOnWindows refuses whichever comes second of a Windows pod and a policy that selects it, as kube-router runs only on Linux.
func refuseOnWindows() []runtime.Object {
	validations := func(pod, policy string) []admissionv1.Validation {
		return []admissionv1.Validation{{
			Expression: "!(" + strings.NewReplacer("POD", pod, "POLICY", policy).Replace(selectsWindowsPod) + ")",
			MessageExpression: "'the NetworkPolicy ' + " + policy + ".metadata.name + ' would select a Windows pod, " +
				"and with flannel nothing enforces it there; narrow its podSelector, or use Calico'",
		}}
	}
	onPolicies := admission("slipway-windows-network-policies", admissionv1.ValidatingAdmissionPolicySpec{
		ParamKind: &admissionv1.ParamKind{APIVersion: "v1", Kind: "Pod"}, MatchConstraints: policyWrites(),
		MatchConditions: []admissionv1.MatchCondition{changesSpec}, Validations: validations("params", "object"),
	})
	return append(onPolicies, admission("slipway-windows-pods", admissionv1.ValidatingAdmissionPolicySpec{
		ParamKind:        &admissionv1.ParamKind{APIVersion: networkingv1.SchemeGroupVersion.String(), Kind: "NetworkPolicy"},
		MatchConstraints: requests("", "pods", admissionv1.Create), Validations: validations("object", "params"),
		// Else an API server that has not yet listed the policies would refuse every pod, Linux ones too.
		FailurePolicy: new(admissionv1.Ignore),
	})...)
}
