//go:build e2e && linux

package main

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
)

const etcdFolder, resetFlag = data + "/server/db/etcd", data + "/server/db/reset-flag"

var authorities = []string{"server-ca", "client-ca", "request-header-ca", "etcd/server-ca"}

// bootstrap is the files that all servers share, by their paths in the server's folder.
type bootstrap map[string]string

func (b bootstrap) save() {
	for name, text := range b {
		write(data+"/server/"+name, text)
	}
}

func ownBootstrap() bootstrap {
	names, b := []string{"tls/service.key", "cred/encryption-config.json", "cred/passwd"}, bootstrap{}
	for _, name := range authorities {
		names = append(names, "tls/"+name+".crt", "tls/"+name+".key")
	}
	for _, name := range names {
		b[name] = read(data + "/server/" + name)
	}
	return b
}

// password is the short form of a token.
func password(token string) string {
	return strings.TrimSpace(token[strings.LastIndex(token, ":")+1:])
}

func longToken(user, password, ca string) string {
	return fmt.Sprintf("K10%x::%s:%s", sha256.Sum256([]byte(ca)), user, password)
}

func bootstrapKey(token string) string {
	return fmt.Sprintf("/bootstrap/%.6x", sha256.Sum256([]byte(token)))
}

// passwords are the server's, then the agents'.
func passwords() []string { return strings.Fields(read(data + "/server/cred/passwd")) }

func newKeys(c config) {
	if strings.HasPrefix(c.get("token"), "K10") || strings.HasPrefix(c.get("agent-token"), "K10") {
		refuse("the first server takes only short tokens")
	}
	for _, name := range authorities {
		ensure(name, "", "k3s-"+name, "")
	}
	token := cmp.Or(c.get("token"), rand.Text())
	bootstrap{
		"tls/service.key": issue("", "service", "").Key, "cred/passwd": token + " " + cmp.Or(c.get("agent-token"), token),
		"cred/encryption-config.json": `{"kind": "EncryptionConfiguration", "apiVersion": "apiserver.config.k8s.io/v1", ` +
			`"resources": [{"resources": ["secrets"], "providers": [` +
			`{"aescbc": {"keys": [{"name": "aescbckey", "secret": "` +
			base64.StdEncoding.EncodeToString([]byte((rand.Text() + rand.Text())[:32])) + `"}]}}]}]}`,
	}.save()
}

func etcdctl(args ...string) []string {
	client := ensure("etcd/client", "etcd/server-ca", "etcd-client", "")
	return append([]string{"etcdctl", "--endpoints=https://127.0.0.1:2379", "--cacert=" + keys + "/etcd/server-ca.crt", "--cert=" + client + ".crt",
		"--key=" + client + ".key"}, args...)
}

func peerURL(address string) string { return "https://" + address + ":2380" }

func etcdName(c config) string {
	if !exists(etcdFolder + "/name") {
		write(etcdFolder+"/name", c.get("node-name")+"-"+strings.ToLower(rand.Text()[:8]))
	}
	return read(etcdFolder + "/name")
}

func startEtcd(c config, flags ...string) {
	address, ca := c.get("node-ip"), keys+"/etcd/server-ca.crt"
	own, client := ensure("etcd/server-client", "etcd/server-ca", "etcd-server", "", "127.0.0.1", address), "https://"+address+":2379"
	keep(slices.Concat([]string{
		"etcd", "--name=" + etcdName(c), "--data-dir=" + etcdFolder, "--listen-client-urls=https://127.0.0.1:2379," + client,
		"--advertise-client-urls=" + client,
		"--listen-peer-urls=" + peerURL(address), "--initial-advertise-peer-urls=" + peerURL(address), "--heartbeat-interval=500", "--election-timeout=5000",
		"--listen-metrics-urls=http://127.0.0.1:2381",
		"--client-cert-auth", "--trusted-ca-file=" + ca, "--cert-file=" + own + ".crt", "--key-file=" + own + ".key",
		"--peer-client-cert-auth", "--peer-trusted-ca-file=" + ca, "--peer-cert-file=" + own + ".crt", "--peer-key-file=" + own + ".key",
	}, flags)...)
	succeed("", etcdctl("endpoint", "health")...)
}

// openDatastore goes by k3s's order: data on disk, else a server to join, else a new cluster.
func openDatastore(c config) {
	if exists(etcdFolder + "/tombstone") {
		if c.get("server") == "" {
			refuse("tombstone file has been detected but --server is empty")
		}
		// k3s itself only logs this, and joins as a new member.
		write(refusals, read(refusals)+"a server that etcd has removed joins again\n")
		must(os.Rename(etcdFolder, etcdFolder+"-backup-"+rand.Text()))
	}
	switch {
	case exists(etcdFolder + "/member/wal"):
		if c.get("server") != "" && c.get("cluster-init") == "true" {
			refuse("a server has both server and cluster-init")
		}
		startEtcd(c)
	case c.get("server") != "":
		joined := ask(c, c.get("server"), c.get("token"),
			request{Etcd: etcdName(c), Critical: c.critical(), AgentToken: cmp.Or(c.get("agent-token"), password(c.get("token")))})
		joined.Bootstrap.save()
		startEtcd(c, "--initial-cluster-state=existing", "--initial-cluster="+joined.Members)
	case c.get("cluster-init") == "true":
		newKeys(c)
		startEtcd(c)
		text, err := json.Marshal(ownBootstrap())
		must(err)
		succeed(string(text), etcdctl("put", bootstrapKey(passwords()[0]))...)
	default:
		refuse("with no data, no server and no cluster-init, k3s would start a cluster in SQLite")
	}
	if given := c.get("token"); given != "" && password(given) != passwords()[0] {
		refuse("bootstrap data already found and encrypted with different token")
	}
	must(os.RemoveAll(resetFlag))
	write(data+"/server/token", longToken("server", passwords()[0], read(keys+"/server-ca.crt"))+"\n")
	write(data+"/server/agent-token", longToken("node", passwords()[1], read(keys+"/server-ca.crt"))+"\n")
}

// reset restores a snapshot, whose checksum etcdutl verifies as k3s does.
func reset(c config) {
	switch _, stopped := run("", "systemctl", "is-active", "k3s"); {
	case stopped == nil:
		refuse("k3s must be stopped for a cluster-reset")
	case c.get("server") != "":
		refuse("cannot perform cluster-reset while server URL is set")
	case exists(resetFlag):
		refuse("the cluster has been reset, and not started since")
	case c.get("token") == "" && !exists(data+"/server/token"):
		refuse("a restore needs the token")
	}
	name, peer := c.get("node-name")+"-restored", peerURL(c.get("node-ip"))
	if _, err := run("", "etcdutl", "snapshot", "restore", c.get("cluster-reset-restore-path"), "--data-dir="+etcdFolder, "--name="+name,
		"--initial-cluster="+name+"="+peer, "--initial-advertise-peer-urls="+peer); err != nil {
		refuse("%v", err)
	}
	write(etcdFolder+"/name", name)
	ensure("etcd/server-ca", "", "for the restore", "")
	startEtcd(c)
	var stored bootstrap
	if json.Unmarshal([]byte(succeed("", etcdctl("get", "--print-value-only", bootstrapKey(password(cmp.Or(c.get("token"), read(data+"/server/token")))))...)),
		&stored) != nil {
		refuse("bootstrap data already found and encrypted with different token")
	}
	must(os.RemoveAll(keys + "/etcd"))
	stored.save()
	write(resetFlag, "")
	os.Exit(0)
}
