# The host's end of the lock. It holds it for as long as a line comes in now and then.
folder=$1 id=$2 holder=$3 life=$4 local=$5
set -e
mkdir -p "$folder"
cd "$folder"
exec 7>>lock
# The grace is for a run that has only just ended.
flock --wait 2 7 || { echo "taken $(tail -n 1 holder)"; exit; }
trap 'rm -f holder' EXIT
printf '%s\n%s\n' "$id" "$holder" >holder
if flock --nonblock work true; then echo free; else echo busy; fi

while read -r -t "$life" _ || { status=$?; false; }; do echo alive; done
[ "$status" -gt 128 ] || exit 0

# The holder has gone silent. Hanging up on it ends its commands that wait for input, and its tunnels to the API.
# A run on this very host is no client of the sshd above it.
[ "$local" = false ] || exit 0
process=$$
for _ in {1..8}; do
  read -r _ name _ parent _ <"/proc/$process/stat"
  case $name in '(sshd)' | '(sshd-session)' | '(dropbear)') kill "$process"; exit ;; esac
  process=$parent
done
