package facts

import "strings"

// Release is from os-release. Version is empty for a rolling one, and Like names those that it derives from.
type Release struct{ ID, Version, Like string }

// Family is the Linuxes that share a package manager. It is empty for one that Slipway does not know.
type Family string

// The families.
const (
	Debian Family = "debian"
	RedHat Family = "rhel"
	SUSE   Family = "suse"
)

var familyByID = map[string]Family{"debian": Debian, "ubuntu": Debian, "rhel": RedHat, "fedora": RedHat, "suse": SUSE, "sles": SUSE, "opensuse": SUSE}

// Family is that of the release itself, or of the nearest that it derives from.
func (r Release) Family() Family {
	for id := range strings.FieldsSeq(r.ID + " " + r.Like) {
		if family, known := familyByID[id]; known {
			return family
		}
	}
	return ""
}
