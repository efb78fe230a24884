package linux

import (
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/host"
)

func TestWithoutSwap(t *testing.T) {
	const kept = "UUID=1 / ext4 defaults 0 1\n#/old none swap sw 0 0\n//nas/swap /swap cifs password=MARKED 0 0\n"
	table, diff := withoutSwap(kept + "  /swap.img\tnone\tswap\tsw\t0\t0")
	if table != kept+"# /swap.img\tnone\tswap\tsw\t0\t0 # turned off by Slipway\n" || !strings.HasPrefix(diff, "-/swap.img") ||
		strings.Contains(diff, "MARKED") {
		t.Errorf("got:\n%s\n%s", table, diff)
	}
	if again, diff := withoutSwap(table); again != table || diff != "" {
		t.Errorf("a second pass changes:\n%s", diff)
	}
}

func TestOnlyTheHostsOwnSwapCounts(t *testing.T) {
	const heading = "Filename\tType\tSize\tUsed\tPriority\n"
	off, on := host.Texts{swaps: heading}, host.Texts{swaps: heading + "/dev/zram0\tpartition\t1\t0\t100\n"}
	if (Swap{}).running(off) || !(Swap{}).running(on) || (Swap{SharedKernel: true}).running(on) {
		t.Error("swap must count as running only when a device is listed and the kernel is the host's own")
	}
}

func TestSwapThatTheUserKeeps(t *testing.T) {
	const table = "/swap.img none swap sw 0 0\n#/old none swap sw 0 0\n"
	keep := Swap{Keep: true}
	if got, diff := keep.table(table); got != table || diff != "" || keep.running(host.Texts{swaps: "Filename\n/swap.img\n"}) {
		t.Errorf("swap is turned off:\n%s", diff)
	}
	off, _ := withoutSwap(table)
	if got, diff := keep.table(off); got != table || !strings.HasSuffix(diff, "+/swap.img none swap sw 0 0\n") {
		t.Errorf("what Slipway took out is not put back:\n%s", got)
	}
}
