package model

import (
	"slices"
	"testing"
)

func TestSamplingCoversEveryNodeWithLinearWork(t *testing.T) {
	for count := 2; count <= 120; count++ {
		reached, paths := make([]bool, count), 0
		for from := range count {
			for _, to := range PeersOf(from, count) {
				if to == from {
					t.Fatalf("node %d of %d talks to itself", from, count)
				}
				reached[to], paths = true, paths+1
			}
		}
		want := 3 * count
		if count <= 20 {
			want = count * (count - 1)
		}
		if paths != want || slices.Contains(reached, false) {
			t.Errorf("%d nodes have %d paths, want %d; reached: %v", count, paths, want, reached)
		}
	}
}
