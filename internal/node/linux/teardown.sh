# What takes a node apart. The first argument names a function. Each can be run again after it was cut short.
set -euo pipefail
shopt -s nullglob dotglob extglob
# Each goes on to its end when the connection is lost.
trap '' PIPE

stop_pods() {
  if systemctl cat kubelet.service &>/dev/null; then systemctl stop kubelet.service; fi
  if command -v crictl >/dev/null && systemctl cat containerd.service &>/dev/null && systemctl start containerd.service; then
    timeout 3m crictl rmp --force --all &>/dev/null || timeout 1m crictl rm --force --all &>/dev/null || true
  fi
  # This ends whatever the runtime could not.
  if systemctl is-active --quiet kubepods.slice; then systemctl kill --signal=KILL kubepods.slice || true; systemctl stop kubepods.slice; fi
}

# mounts_in sets mounts to the mount points at or below a path, the latest first, and types to their file systems.
mounts_in() {
  local table target type
  table=$(findmnt --raw --noheadings --output TARGET,FSTYPE)
  mounts=() types=()
  while read -r target type; do
    printf -v target %b "$target"
    if [[ $target/ == "$1"/* ]]; then mounts=("$target" "${mounts[@]}") types=("$type" "${types[@]}"); fi
  done <<<"$table"
}

# remove_around deletes all in a folder but the way to each of mounts. rm alone would go into a bind mount of the same disk.
remove_around() {
  local entry mount
  for entry in "$1"/*; do
    for mount in "${mounts[@]}"; do
      if [ "$mount" = "$entry" ]; then echo "$entry" || true; continue 2; fi
    done
    for mount in "${mounts[@]}"; do
      if [[ $mount == "$entry"/* ]]; then remove_around "$entry"; continue 2; fi
    done
    [ "${entry##*/}" = lost+found ] || rm -rf --one-file-system -- "$entry"
  done
}

# empty PATH... deletes files, and empties folders. It unmounts the volumes in them, and prints those that stay.
empty() {
  local path folder i
  for path; do
    if [ ! -d "$path" ]; then rm -f -- "$path"; continue; fi
    folder=$(realpath -- "$path")
    mounts_in "$folder"
    for i in "${!mounts[@]}"; do
      # Unmounting destroys what is in memory, so of those only the kubelet's and containerd's own go.
      case ${types[i]}:${mounts[i]} in
        *:"$folder") continue ;;
        *~secret/* | *~projected/* | *~downward-api/* | *~empty-dir/* | */volume-subpaths/* | */sandboxes/*/shm) ;;
        tmpfs:* | ramfs:*) continue ;;
      esac
      umount -- "${mounts[i]}" 2>/dev/null || true
    done
    mounts_in "$folder"
    remove_around "$folder"
    rmdir -- "$path" 2>/dev/null || true
  done
}

# drop_address ADDRESS is for the VIP, which a holder that was killed leaves behind.
drop_address() {
  ip -oneline -4 address show to "$1/32" | while read -r _ link _ address _; do
    if [ "$address" = "$1/32" ]; then ip address delete "$address" dev "$link"; fi
  done
}

# drop_links PATTERN...
drop_links() {
  local link pattern
  ip -oneline link show | while IFS=' :@' read -r _ link _; do
    for pattern; do
      # shellcheck disable=SC2053 # it is a pattern
      if [[ $link == $pattern ]]; then ip link delete "$link" || true; fi
    done
  done
}

# iptables_tools prints the back ends that may hold rules. Asking the legacy one would load it.
iptables_tools() {
  local tool
  for tool in ip{,6}tables-{nft,legacy}; do
    if [[ $tool == *-nft ]] || grep -qs . "/proc/net/${tool%tables-*}_tables_names"; then echo "$tool"; fi
  done
}

# list_shared HELPERS prints the tables that Kubernetes shares with other software, each after "== NAME".
list_shared() {
  local tool PATH=$PATH${1:+:$1}
  set +e
  for tool in $(iptables_tools); do echo "== $tool"; "$tool-save" | grep -E '^\*|CNI-'; done
  echo == nft; nft --handle list table ip cni_hostport
  if [ -e /proc/net/ip_vs ]; then
    echo == ipvs; ipvsadm --save --numeric
    echo == addresses; ip -oneline address show dev kube-ipvs0
    echo == ports; for protocol in TCP UDP; do ipset save "KUBE-NODE-PORT-$protocol"; done
  fi
  return 0
} 2>/dev/null

# with_helpers HELPERS COMMAND...
with_helpers() { PATH=$PATH${1:+:$1} "${@:2}"; }

# drop_rules PODS HELPERS removes the routes to pods, the chains, tables and ipsets of Kubernetes, and the jumps to them.
drop_rules() {
  local own='(KUBE|FLANNEL|SLIPWAY|cali)-[A-Za-z0-9_-]+' tool saved table PATH=$PATH${2:+:$2}
  ip route flush root "$1"
  for tool in $(iptables_tools); do
    saved=$("$tool-save" 2>/dev/null) || continue
    sed -nE -e "/^(\*|COMMIT)/p; s/^(:$own) .*/\1 - [0:0]/p; /^-A $own /d" \
      -e "s/^-A (.* --comment \"?(cali:|KUBE-ROUTER |rule to explicitly ACCEPT traffic that comply).*)/-D \1/p" \
      -e "s/^-A (.* -[jg] $own)$/-D \1/p" <<<"$saved" | "$tool-restore" --noflush
    sed -nE "/^(\*|COMMIT)/p; s/^:($own) .*/-X \1/p" <<<"$saved" | "$tool-restore" --noflush
  done
  for table in ip{,6}\ {kube-proxy,calico} 'ip flannel-ipv4' 'ip6 flannel-ipv6' 'ip slipway'; do
    nft "delete table $table" 2>/dev/null || true
  done
  { ipset list -name 2>/dev/null || true; } | sed -nE 's/^(inet6:)?(cali|KUBE-|kube-router-).*/destroy &/p' | ipset -exist restore 2>/dev/null || true
}

# check_shims fails unless the host's own containerd is known to be 2.x or later. A 1.x cannot restart a container whose shim is from 2.x.
check_shims() {
  local own=(/usr/local/bin/containerd.before-slipwa[y] /usr/bin/container[d]) bundle stranded=()
  for bundle in /run/containerd/io.containerd.runtime.v2.task/!(k8s.io)/*; do
    if grep -qs '"version":3' "$bundle/bootstrap.json"; then stranded+=("${bundle#*.task/}"); fi
  done
  if [ ${#stranded[@]} -gt 0 ] && [ ${#own[@]} -gt 0 ] && [[ $("${own[0]}" --version) != *\ ?(v)[2-9].* ]]; then
    echo "the host's own containerd reports no version 2 or later, and 1.x fails to restart these containers, which are no pods: ${stranded[*]}; stop them, and run this again" >&2
    return 1
  fi
}

# drop_runtime removes containerd's data, or only Kubernetes' images where another engine uses it too.
drop_runtime() {
  local others=(/var/lib/containerd/io.containerd.runtime.v2.task/!(k8s.io) /usr/lib/systemd/system/containerd.servic[e]
    /etc/systemd/system/containerd.service.before-slipwa[y] /etc/systemd/system/containerd.service.d/zz-slipway.con[f])
  if [ ${#others[@]} -gt 0 ]; then
    check_shims
    { ctr --namespace k8s.io images list --quiet || true; } | xargs -r ctr --namespace k8s.io images remove >/dev/null
  elif [ -e /etc/systemd/system/containerd.service ]; then
    systemctl disable --quiet --now containerd.service
    systemctl kill --signal=KILL containerd.service 2>/dev/null || true
    empty /run/containerd /var/lib/containerd
  fi
}

"$@"
