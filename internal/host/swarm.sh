# A host's ends of a Swarm. The first argument names a function.
set -euo pipefail

# serve FOLDER ADDRESS:PORT gives the file of that folder whose name, a digest, a peer sends. It ends with its input, and takes the folder along.
serve() {
  local answer='name=$(timeout 5 head -c 64); case $name in "" | *[!0-9a-f]*) exit 1 ;; esac; exec cat "$0/$name"'
  folder=$1
  rm -rf "$folder"
  install --directory --mode=700 "$folder"
  set -m
  trap 'kill -- "-$(jobs -p)" 2>/dev/null; rm -rf "$folder"' EXIT
  systemd-socket-activate --accept --inetd --listen="$2" sh -c "$answer" "$folder" </dev/null 2>&1 | { head -n 1; cat >/dev/null; } &
  read -r -t 7200 _ || true
}

# fetch ADDRESS PORT DIGEST SIZE COMMAND... gives a command the digest, then what a peer has under it.
fetch() {
  timeout 5 bash -c ': <"/dev/tcp/$0/$1"' "$1" "$2"
  exec 3<>"/dev/tcp/$1/$2"
  printf %s "$3" >&3
  { echo "$3"; timeout 30m dd bs=1M iflag=count_bytes,fullblock count="$4" status=none <&3; } | "${@:5}"
}

"$@"
