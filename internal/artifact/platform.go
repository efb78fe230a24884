package artifact

import (
	"fmt"
	"path"
	"strings"
)

// Platform is an operating system and architecture, such as linux/amd64. That of Windows has its build, as in windows(10.0.20348)/amd64. Empty means any.
type Platform string

// WindowsReleases has the build of each release of Windows Server that Kubernetes supports, the oldest first.
var WindowsReleases = []struct {
	Name  string
	Build int
}{{"2022", 20348}, {"2025", 26100}}

// WindowsVersion is how images and Nodes name a build.
func WindowsVersion(build int) string { return fmt.Sprint("10.0.", build) }

// WindowsPlatform is that of a build.
func WindowsPlatform(build int) Platform {
	return Platform("windows(" + WindowsVersion(build) + ")/amd64")
}

// Parts has an empty version but for Windows.
func (p Platform) Parts() (system, version, arch string) {
	system, version, _ = strings.Cut(strings.TrimSuffix(path.Dir(string(p)), ")"), "(")
	return system, version, path.Base(string(p))
}

// IsWindows is true for every build.
func (p Platform) IsWindows() bool { return strings.HasPrefix(string(p), "windows") }
