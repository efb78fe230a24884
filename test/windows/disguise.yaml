# The stand-in's kubelet is Linux's. These have the API show its Node as Windows, and let it run pods that ask for Windows.
apiVersion: admissionregistration.k8s.io/v1alpha1
kind: MutatingAdmissionPolicy
metadata: {name: disguise}
spec:
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [nodes, nodes/status, pods]}]
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          object.kind == "Node" && object.metadata.name == "win1" ?
          [JSONPatch{op: "add", path: "/metadata/labels/kubernetes.io~1os", value: "windows"}] :
          object.kind == "Pod" && has(object.spec.os) && object.spec.nodeName == "win1" ? [JSONPatch{op: "remove", path: "/spec/os"}] : []
---
apiVersion: admissionregistration.k8s.io/v1alpha1
kind: MutatingAdmissionPolicyBinding
metadata: {name: disguise}
spec: {policyName: disguise}
