# Stops the units that it is given, also over a reboot, and ends the containers, which outlive them.
set -euo pipefail
trap '' PIPE

for unit; do
  if systemctl cat "$unit" &>/dev/null; then systemctl --quiet disable --now "$unit"; fi
done

# Docker may have shims here too. k3s's name its socket.
declare -A children
doomed=()
for process in /proc/[0-9]*; do
  { read -r status <"$process/stat" && mapfile -d '' command <"$process/cmdline"; } 2>/dev/null || continue
  read -r _ parent _ <<<"${status##*) }"
  children[$parent]+=" ${process#/proc/}"
  if [[ ${command[0]-} == *containerd-shim* && " ${command[*]} " == *' /run/k3s/containerd/containerd.sock '* ]]; then doomed+=("${process#/proc/}"); fi
done
for ((i = 0; i < ${#doomed[@]}; i++)); do
  # shellcheck disable=SC2206 # it is a list of numbers
  doomed+=(${children[${doomed[i]}]-})
done
# A pod's network outlives its processes for as long as it has a name. Other engines name theirs alike.
for network in /run/netns/cni-*; do
  [ -e "$network" ] || continue
  for process in $(ip netns pids "${network##*/}"); do [[ " ${doomed[*]} " == *" $process "* ]] || continue 2; done
  ip netns delete "${network##*/}"
done
if [ ${#doomed[@]} -gt 0 ]; then kill -KILL "${doomed[@]}" 2>/dev/null || true; fi
