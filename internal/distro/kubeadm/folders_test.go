package kubeadm

import (
	"strings"
	"testing"
)

func TestPatchesMoveEtcd(t *testing.T) {
	for settings, c := range map[string]struct {
		database, data string
		refused        bool
	}{
		"{}":                                     {"/var/lib/etcd", "/var/lib/etcd/member", false},
		"{etcd: {local: {dataDir: /srv/etcd/}}}": {"/srv/etcd", "/srv/etcd/member", false},
		"{etcd: {local: {dataDir: /e, extraArgs: [{name: data-dir, value: /e/a/b}, {name: wal-dir, value: /e/wal}]}}}": {"/e/a/b", "/e/a /e/wal", false},
		"{etcd: {local: {extraArgs: [{name: data-dir, value: /other}]}}}":                                              {"/other", "/other/member", true},
		"{etcd: {local: {extraArgs: [{name: wal-dir, value: /var}]}}}": {
			"/var/lib/etcd", "/var/lib/etcd/member", true,
		},
		"{apiServer: {extraArgs: [{name: encryption-provider-config, value: /k/e.yaml}]}}": {
			"/var/lib/etcd", "/k/e.yaml /var/lib/etcd/member", false,
		},
	} {
		outline, err := Distribution{}.Outline(settings), parseConfig(settings).etcdFolders().check()
		if outline.Database != c.database+"/member/snap/db" || strings.Join(outline.Data, " ") != c.data || (err != nil) != c.refused {
			t.Errorf("%s: got %s, %s and %v", settings, outline.Database, outline.Data, err)
		}
	}
}
