package workflow

import (
	"testing"

	"github.com/slipway-k8s/slipway/internal/node"
	op "github.com/slipway-k8s/slipway/internal/operation"
)

func TestOnlyAMountThatHoldsDataWaitsForTheNextBoot(t *testing.T) {
	for _, holdsData := range []bool{false, true} {
		f := newFixture(t)
		f.write("system: {dataFolder: /mnt/fast}")
		f.host("cp1").Facts.HoldsData = holdsData
		mounts := mountDataFolder(f.want(), f.host("cp1")).Operations()
		if len(mounts) != 3 {
			t.Fatalf("there are %d mounts", len(mounts))
		}
		for _, mount := range mounts {
			if unit := mount.Task.(op.HostTask).Task.(node.Service); unit.NextBoot != holdsData {
				t.Errorf("on a host with data: %t, %s waits: %t", holdsData, unit.Unit, unit.NextBoot)
			}
		}
	}
}
