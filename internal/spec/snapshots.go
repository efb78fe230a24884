package spec

import (
	"cmp"
	"time"
)

// Snapshots has each control-plane host keep snapshots of etcd.
type Snapshots struct {
	// Disabled turns them off. Those already taken stay.
	Disabled bool `json:"disabled,omitempty"`
	// Every is the time between two, such as 90m or 1d. It defaults to 6h.
	Every Duration `json:"every,omitzero"`
	// Keep is how many each host keeps. It defaults to 14.
	Keep int `json:"keep,omitempty"`
	// MaxDiskPercent is the share of their file system above which the oldest go. It defaults to 10, and the newest always stays.
	MaxDiskPercent int `json:"maxDiskPercent,omitempty"`
}

func (f *File) defaultSnapshots() {
	s := &f.Snapshots
	if s.Disabled {
		*s = Snapshots{Disabled: true}
		return
	}
	s.Every.Duration, s.Keep, s.MaxDiskPercent = cmp.Or(s.Every.Duration, 6*time.Hour), cmp.Or(s.Keep, 14), cmp.Or(s.MaxDiskPercent, 10)
}

func (f *File) checkSnapshots() {
	f.expect(f.Snapshots.Every.Duration == 0 || f.Snapshots.Every.Duration >= time.Minute, "snapshots.every", f.Snapshots.Every.String(),
		"Use a minute or more.")
	f.expectAtMost("snapshots.keep", f.Snapshots.Keep, 10_000)
	f.expectAtMost("snapshots.maxDiskPercent", f.Snapshots.MaxDiskPercent, 100)
}
