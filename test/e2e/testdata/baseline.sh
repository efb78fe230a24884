#!/usr/bin/env bash
# The demo's cluster by kubeadm's documented steps for high availability, as a careful script would make it.
# It runs in a folder with the same programs, images and add-on manifests as Slipway gets, and says when each phase ends.
set -euo pipefail
planes=(cp1 cp2 cp3) workers=(w1 w2 w3) vip=192.168.64.10
declare -A address=([cp1]=11 [cp2]=12 [cp3]=13 [w1]=21 [w2]=22 [w3]=23)

sockets=$(mktemp -d)
on() { ssh -o ControlMaster=auto -o ControlPath="$sockets/%n" -o ControlPersist=2m -c aes128-gcm@openssh.com "$1" sudo -i "${@:2}"; }
trap 'for socket in "$sockets"/*; do ssh -S "$socket" -O exit any 2>/dev/null; done; rm -r "$sockets"' EXIT
kubectl() { on cp1 kubectl --kubeconfig /etc/kubernetes/admin.conf "$@" >/dev/null; }

# together FUNCTION HOST...
together() {
  local host jobs=()
  for host in "${@:2}"; do
    "$1" "$host" &
    jobs+=($!)
  done
  for job in "${jobs[@]}"; do wait "$job"; done
}

stage() {
  local role=worker
  [[ $1 != cp* ]] || role=plane
  on "$1" tar -C / --no-overwrite-dir -x <programs.tar
  on "$1" bash -e <<END
sysctl -q net.ipv4.ip_forward=1
echo net.ipv4.ip_forward=1 >/etc/sysctl.d/kubernetes.conf
systemctl daemon-reload
systemctl --quiet enable --now containerd
systemctl --quiet enable kubelet
END
  on "$1" ctr --namespace k8s.io images import --local - <$role-images.tar >/dev/null
  [ $role = worker ] || on "$1" tar -C / --no-overwrite-dir -x <"$1-vip.tar"
}

registration() {
  echo "nodeRegistration: {imagePullPolicy: Never, ignorePreflightErrors: [SystemVerification], kubeletExtraArgs: [{name: node-ip, value: 192.168.64.${address[$1]}}]}"
}

join() {
  on "$1" kubeadm join --config /dev/stdin >/dev/null <<END
apiVersion: kubeadm.k8s.io/v1beta4
kind: JoinConfiguration
discovery: {bootstrapToken: {apiServerEndpoint: "$vip:6443", token: $token, caCertHashes: [$hash]}}
$(registration "$1")
$([[ $1 != cp* ]] || echo "controlPlane: {certificateKey: '$key', localAPIEndpoint: {advertiseAddress: 192.168.64.${address[$1]}}}")
END
}

together stage "${planes[@]}" "${workers[@]}"
echo "phase: stage"

key=$(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')
printed=$(on cp1 kubeadm init --upload-certs --config /dev/stdin <<END
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
certificateKey: '$key'
localAPIEndpoint: {advertiseAddress: 192.168.64.11}
$(registration cp1)
---
$(cat kubeadm.yaml)
END
)
[[ $printed =~ --token\ ([a-z0-9.]+).*(sha256:[0-9a-f]+) ]]
token=${BASH_REMATCH[1]} hash=${BASH_REMATCH[2]}
kubectl apply --filename - <flannel.yaml
echo "phase: init"

for host in "${planes[@]:1}"; do join "$host"; done
echo "phase: control planes"

together join "${workers[@]}"
echo "phase: workers"

kubectl apply --filename - <metallb.yaml
kubectl apply --filename - <traefik.yaml
kubectl apply --filename - <apps.yaml
kubectl --namespace metallb-system wait deployment/controller --for=condition=Available --timeout=5m
# The pools must pass MetalLB's webhook, which says by no other means when it serves.
until kubectl apply --filename - <pools.yaml 2>/dev/null; do ((SECONDS < 900)); done
echo "phase: add-ons"
