package host

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"
)

// An item is one thing to find out on Linux: its kind, a colon and its subject. The kind comes first, so no path is ever run.
type item string

const (
	readItem   = "read:"
	statItem   = "stat:"
	unitItem   = "unit:"
	imagesItem = "images:"
	askItem    = "ask:"
)

func itemsOf(kind string, subjects ...string) (items []item) {
	for _, subject := range subjects {
		items = append(items, item(kind+subject))
	}
	return items
}

// A random mark parts the answers, which costs the host no process.
const batchScript = `mark=$1 memory=$2 runtime=; shift 2; ask() { eval "$f"; }; printf %s "$mark"; for item; do f=${item#*:}; case $item in ` +
	readItem + `*) if [ -e "$f" ]; then printf +; fi; if [ -f "$f" ]; then cat <"$f"; fi;; ` +
	statItem + `*) if [ -f "$f" ]; then stamp=$(stat -Lc ` + stampForm + ` "$f") known=; { read -r known <"$memory/${f##*/}"; } 2>/dev/null || true; ` +
	`if [ "${known% *}" = "$stamp" ]; then sum=${known##* }; else sum=$(sha256sum <"$f"); fi; printf "%s %s" "${stamp%% *}" "$sum"; fi;; ` +
	unitItem + `*) systemctl show --property=ActiveState,UnitFileState -- "$f";; ` +
	imagesItem + `*) if [ "${runtime:=$(systemctl is-active containerd || true)}" = active ]; then (set -f; ` +
	`ctr --namespace k8s.io images list --quiet $f); fi;; ` +
	askItem + `*) set +eu; ask 2>/dev/null; set -eu;; ` +
	`esac; printf %s "$mark"; done`

// batcher gathers the items that come up while a command is under way, and asks them in the next.
// Each command costs round trips, a login shell and sudo, which is more than most answers do.
type batcher struct {
	mu sync.Mutex
	// next has not been sent, so its answers are newer than every call that waits for it. It may be nil.
	next *batch
	// sending is held for the length of a command.
	sending sync.Mutex
}

// gathering is how long a batch stays open on an idle host, for the calls that start together.
const gathering = 3 * time.Millisecond

type batch struct {
	items   []item
	callers int
	done    chan struct{}
	answers map[item]string
	err     error
}

// find gives an answer for each item.
func (r Reader) find(ctx context.Context, items []item) ([]string, error) {
	b := r.join(ctx, items)
	select {
	case <-b.done:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	answers, err := b.answers, b.err
	// The fault may be another caller's.
	if Exited(err) && b.callers > 1 {
		answers, err = r.askItems(ctx, items)
	}
	if err != nil {
		return nil, err
	}
	ordered := make([]string, len(items))
	for i, asked := range items {
		ordered[i] = answers[asked]
	}
	return ordered, nil
}

func (r Reader) findOne(ctx context.Context, kind, subject string) (string, error) {
	answers, err := r.find(ctx, itemsOf(kind, subject))
	return strings.Join(answers, ""), err
}

func (r Reader) join(ctx context.Context, items []item) *batch {
	r.batcher.mu.Lock()
	defer r.batcher.mu.Unlock()
	if r.batcher.next == nil {
		r.batcher.next = &batch{done: make(chan struct{})}
		time.AfterFunc(gathering, func() { r.sendNext(context.WithoutCancel(ctx)) })
	}
	b := r.batcher.next
	b.callers++
	for _, asked := range items {
		if !slices.Contains(b.items, asked) {
			b.items = append(b.items, asked)
		}
	}
	return b
}

func (r Reader) sendNext(ctx context.Context) {
	r.batcher.sending.Lock()
	defer r.batcher.sending.Unlock()
	r.batcher.mu.Lock()
	b := r.batcher.next
	r.batcher.next = nil
	r.batcher.mu.Unlock()
	b.answers, b.err = r.askItems(ctx, b.items)
	close(b.done)
}

func (r Reader) askItems(ctx context.Context, items []item) (map[item]string, error) {
	mark := rand.Text()
	args := []string{mark, DigestFolder}
	for _, asked := range items {
		args = append(args, string(asked))
	}
	output, err := r.ask(ctx, Script("read the host", batchScript, args...))
	if err != nil {
		return nil, err
	}
	parts := strings.Split(output, mark)
	if len(parts) != len(items)+2 {
		return nil, errors.New("read the host: the answer is cut short")
	}
	answers := map[item]string{}
	for i, asked := range items {
		// A part alone would keep the whole output in memory.
		answers[asked] = strings.Clone(parts[i+1])
	}
	return answers, nil
}
