# The host's end of a Prober. It reads one request a line, and ends with its input or after a silent minute.
# Requests run side by side, and each answers with one line that starts with its tag.
set -m
trap 'for job in $(jobs -p); do kill -- "-$job"; done 2>/dev/null' EXIT

tcp() {
  if reason=$(exec 2>&1 3<>"/dev/tcp/$1/$2"); then echo "$tag open"; else echo "$tag ${reason##*: }"; fi
}

# dd makes it one datagram, whatever its size and bytes.
datagram() { printf %s "$1" | base64 -d | dd bs=64k iflag=fullblock status=none; }

udp() { datagram "$3" >"/dev/udp/$1/$2"; }

ask() {
  exec 3<>"/dev/udp/$1/$2" && datagram "$3" >&3 && echo "$tag $(dd bs=64k count=1 status=none <&3 | base64 -w0)"
}

# A TCP socket only has to stay open. Of what reaches a UDP socket, only whole lines with a tag are passed on:
# a host that was a node still gets the cluster's own packets, and they would run into the next answer.
listen() {
  [ "$1" = udp ] && set -- --datagram --listen="$2" sh -c 'cat <&3 | grep -ax --line-buffered "t[0-9]*"' ||
    set -- --listen="$2" sleep 600
  { systemd-socket-activate "$@" 2>&1 >&4 | { read -r news; echo "$tag $news"; cat >/dev/null; }; } 4>&1
}

# The kernel sends the ARP requests. Its cache is emptied of these addresses first, as it may be minutes old.
arp() {
  link=$1; shift
  printf "neighbour flush to %s dev $link\n" "$@" | ip -force -batch -
  for address; do echo >"/dev/udp/$address/9"; done
  echo "$tag sent"
}

# No datagram leaves for an address that the host has itself.
arp_own() { ip neighbour flush to "$2" dev "$1"; ip neighbour replace "$2" dev "$1" use; echo "$tag sent"; }

neighbours() { echo "$tag $(ip -json -4 neighbour show)"; }

listening() { echo "$tag" $(ss --no-header --listening --numeric --tcp "sport = :$1"); }

clock() { echo "$tag $(date +%s%N)"; }

# The file has no name while it is written, so nothing is left if this is killed.
fsync() {
  set -- "$*"
  until [ -d "$1" ]; do set -- "$(dirname -- "$1")"; done
  file=$(mktemp "$1/.slipway.XXXXXX") && exec 3>"$file" && rm "$file" &&
    echo "$tag" $(timeout --foreground --signal=INT 1 dd if=/dev/zero of=/proc/self/fd/3 bs=2300 count=50 oflag=dsync 2>&1)
}

while read -r -t 60 -a words; do
  tag=${words[0]}
  "${words[@]:1}" </dev/null 2>/dev/null &
done
