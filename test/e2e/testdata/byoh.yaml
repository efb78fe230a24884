# A cluster as users of Bring Your Own Host wrote it: the v1beta1 kinds, installer references, and kube-vip with admin.conf.
# Only the two image tags are for the kit.
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata: {name: old}
spec:
  clusterNetwork:
    pods: {cidrBlocks: [192.168.0.0/16]}
    services: {cidrBlocks: [10.128.0.0/12]}
  controlPlaneRef: {apiVersion: controlplane.cluster.x-k8s.io/v1beta1, kind: KubeadmControlPlane, name: old}
  infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: ByoCluster, name: old}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: ByoCluster
metadata: {name: old}
spec:
  bundleLookupBaseRegistry: registry.example.test/bundles
  controlPlaneEndpoint: {host: 10.9.1.101, port: 6443}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta1
kind: KubeadmControlPlane
metadata: {name: old}
spec:
  replicas: 1
  version: v1.34.3
  machineTemplate:
    infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: ByoMachineTemplate, name: old-plane, namespace: default}
  kubeadmConfigSpec:
    clusterConfiguration:
      etcd: {local: {imageTag: "${ETCD_IMAGE_TAG}"}}
      dns: {imageTag: "${COREDNS_IMAGE_TAG}"}
    initConfiguration:
      nodeRegistration:
        criSocket: /var/run/containerd/containerd.sock
        ignorePreflightErrors: [Swap, DirAvailable--etc-kubernetes-manifests, FileAvailable--etc-kubernetes-kubelet.conf]
    files:
      - path: /etc/kubernetes/manifests/kube-vip.yaml
        owner: root:root
        content: |
          apiVersion: v1
          kind: Pod
          metadata: {name: kube-vip, namespace: kube-system}
          spec:
            hostNetwork: true
            hostAliases: [{ip: 127.0.0.1, hostnames: [kubernetes]}]
            volumes: [{name: kubeconfig, hostPath: {path: /etc/kubernetes/admin.conf, type: FileOrCreate}}]
            containers:
              - name: kube-vip
                image: ${VIP_IMAGE}
                args: [manager]
                volumeMounts: [{name: kubeconfig, mountPath: /etc/kubernetes/admin.conf}]
                securityContext: {capabilities: {add: [NET_ADMIN, NET_RAW]}}
                env:
                  - {name: cp_enable, value: "true"}
                  - {name: vip_arp, value: "true"}
                  - {name: vip_leaderelection, value: "true"}
                  - {name: vip_address, value: 10.9.1.101}
                  - name: vip_interface
                    value: {{ .DefaultNetworkInterfaceName }}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: ByoMachineTemplate
metadata: {name: old-plane}
spec:
  template:
    spec:
      selector: {matchLabels: {type: controlplane}}
      installerRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: K8sInstallerConfigTemplate, name: old, namespace: default}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: K8sInstallerConfigTemplate
metadata: {name: old}
spec:
  template:
    spec: {bundleRepo: registry.example.test/bundles, bundleType: k8s}
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: MachineDeployment
metadata: {name: old}
spec:
  clusterName: old
  replicas: 1
  selector: {matchLabels: null}
  template:
    spec:
      clusterName: old
      version: v1.34.3
      bootstrap:
        configRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta1, kind: KubeadmConfigTemplate, name: old}
      infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: ByoMachineTemplate, name: old-worker}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
kind: KubeadmConfigTemplate
metadata: {name: old}
spec:
  template:
    spec:
      files: [{path: /etc/hosts, append: true, content: "10.9.1.101 api.old.test"}]
      postKubeadmCommands: ["grep api.old.test /etc/hosts >/run/after"]
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: ByoMachineTemplate
metadata: {name: old-worker}
spec:
  template:
    spec:
      installerRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: K8sInstallerConfigTemplate, name: old, namespace: default}
