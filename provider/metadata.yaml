apiVersion: clusterctl.cluster.x-k8s.io/v1alpha3
kind: Metadata
releaseSeries:
  - major: {{ .Version.Major }}
    minor: {{ .Version.Minor }}
    contract: v1beta2
