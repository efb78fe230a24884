package kubeadm

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/host"
)

// etcdFolders are where etcd keeps its data, once every patch is applied.
type etcdFolders struct {
	// mount is kubeadm's dataDir, the only folder of the host that etcd's pod can write to.
	mount string
	// data has the folder member. wal is empty unless the write-ahead log is outside that.
	data, wal string
}

func (c clusterConfig) etcdFolders() etcdFolders {
	etcd := c.control.fields.Etcd.Local
	folders := etcdFolders{mount: path.Clean(cmp.Or(etcd.DataDir, path.Dir(etcdData)))}
	folders.data = path.Clean(cmp.Or(etcd.flag("data-dir"), folders.mount))
	if wal := etcd.flag("wal-dir"); wal != "" {
		folders.wal = path.Clean(wal)
	}
	if folders.wal == folders.member()+"/wal" {
		folders.wal = ""
	}
	return folders
}

func (f etcdFolders) member() string { return f.data + "/member" }

// contents are the paths that hold etcd's data. The mount is never one, as it may be a disk with other things on it.
func (f etcdFolders) contents() (paths []string) {
	for _, folder := range []string{f.member(), f.wal} {
		// kubeadm wants the mount empty, so the folders between go too.
		if below, inside := strings.CutPrefix(folder, f.mount+"/"); inside {
			top, _, _ := strings.Cut(below, "/")
			folder = f.mount + "/" + top
		}
		if path.IsAbs(folder) && !strings.HasPrefix(f.mount+"/", strings.TrimSuffix(folder, "/")+"/") {
			paths = append(paths, folder)
		}
	}
	return slices.Compact(paths)
}

// check refuses folders that only etcd's container would have.
func (f etcdFolders) check() error {
	for _, folder := range []string{f.member(), f.wal} {
		if folder != "" && (!path.IsAbs(folder) || !strings.HasPrefix(folder, f.mount+"/")) {
			return fmt.Errorf("etcd would write to %s, and lose that with its container; in kubernetes.patches.kubeadm, "+
				"give etcd.local.dataDir an absolute path, and keep data-dir and wal-dir inside it", folder)
		}
	}
	return nil
}

// withFolders adds to an outline the places that a patch can move.
func (c clusterConfig) withFolders(outline distro.Outline) distro.Outline {
	outline.Data = slices.DeleteFunc(c.sharedKeys(), func(key string) bool { return strings.HasPrefix(key, pkiFolder+"/") })
	if !c.hasOutsideEtcd() {
		folders := c.etcdFolders()
		outline.Database, outline.Data = folders.member()+"/snap/db", append(outline.Data, folders.contents()...)
	}
	return outline
}

// hasEtcdData goes by the host's own record. With none, it looks in kubeadm's usual folder.
func hasEtcdData(ctx context.Context, machine host.Reader) bool {
	held, _ := Distribution{}.Survey(ctx, machine) // a host that does not answer is named elsewhere
	member := parseConfig(held.Record.Settings).etcdFolders().member()
	files, _ := machine.Read(ctx, member)
	return files.Has(member)
}

// The two names become one folder. The one that exists already, which may be a disk of its own, stays the real one.
const linkScript = `mkdir -p "${1%/*}" "$(dirname "$2")"; if [ ! -e "$2" ]; then mkdir -p "$1"; ln -sfT "$1" "$2"; ` +
	`elif [ ! "$1" -ef "$2" ]; then [ -L "$1" ] || [ ! -e "$1" ] || rmdir "$1"; ln -sfT "$2" "$1"; fi`

// linkCertificatesDir makes the cluster's certificatesDir and the folder in which Slipway keeps the keys the same.
func (i *installer) linkCertificatesDir(ctx context.Context, machine *host.Host) error {
	folder := path.Clean(cmp.Or(i.wanted.control.fields.CertificatesDir, pkiFolder))
	if folder == pkiFolder || machine.Windows {
		return nil
	}
	return machine.RunAll(ctx, host.Script("link "+folder+" and "+pkiFolder, linkScript, pkiFolder, folder))
}
