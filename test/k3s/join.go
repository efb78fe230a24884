//go:build e2e && linux

package main

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
)

// request is a server's, when it has Etcd, or else a node's.
type request struct {
	Name, Address, Version, Token string
	Etcd, Critical, AgentToken    string
	NodePassword                  string
}

type reply struct {
	// Refusal is final, and Delay is not.
	Refusal, Delay string

	Bootstrap bootstrap
	Members   string

	ServerCA, ClientCA, PodCIDR, DNS, Flannel string
	Kubelet, Serving, Proxy, Controller       pair
}

func post(address string, settings *tls.Config, body []byte) (string, error) {
	client := http.Client{Timeout: time.Minute, Transport: &http.Transport{TLSClientConfig: settings, DisableKeepAlives: true}}
	response, err := client.Post(address, "application/json", bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return string(text), err
}

func ask(c config, server, token string, asking request) (got reply) {
	asking.Name, asking.Address, asking.Version, asking.Token = c.get("node-name"), c.get("node-ip"), version, password(token)
	body, err := json.Marshal(asking)
	must(err)
	until(func() (string, error) {
		ca, err := post(server+"/cacerts", &tls.Config{InsecureSkipVerify: true}, nil) //nolint:gosec // the token has its hash
		if err != nil {
			return "", err
		}
		if hash, _, _ := strings.Cut(longToken("", "", ca), "::"); !strings.HasPrefix(token, hash+"::") {
			refuse("the token is short, or has not the hash of the CA of %s", server)
		}
		text, err := post(server+"/v1-k3s/join", &tls.Config{RootCAs: poolOf(ca)}, body)
		if got = (reply{}); err != nil || json.Unmarshal([]byte(text), &got) != nil || got.Delay != "" {
			return "", cmp.Or(err, errors.New(got.Delay))
		}
		return "", nil
	})
	if got.Refusal != "" {
		refuse("%s", got.Refusal)
	}
	return got
}

func admit(c config, w http.ResponseWriter, r *http.Request) {
	var asked request
	must(json.NewDecoder(r.Body).Decode(&asked))
	var answer reply
	switch {
	case !slices.Contains(passwords(), asked.Token):
		answer.Refusal = "the token is not this cluster's"
	case asked.Version > version:
		answer.Refusal = fmt.Sprintf("%s has %s, which is ahead of the server's %s", asked.Name, asked.Version, version)
	case asked.Etcd != "":
		answer = admitServer(c, asked)
	default:
		answer = admitNode(c, asked)
	}
	must(json.NewEncoder(w).Encode(answer))
}

var initialCluster = regexp.MustCompile(`ETCD_INITIAL_CLUSTER="(.*)"`)

func admitServer(c config, asked request) reply {
	members, err := run("", etcdctl("member", "list")...)
	switch {
	case asked.Token != passwords()[0]:
		return reply{Refusal: "a server needs the server token"}
	case asked.Critical != c.critical() || asked.AgentToken != passwords()[1]:
		return reply{Refusal: "critical configuration value mismatch"}
	case strings.Contains(members, ", "+asked.Name+"-") || strings.Contains(members, peerURL(asked.Address)):
		return reply{Refusal: "duplicate node name found: etcd still has " + asked.Name}
	case strings.Contains(members, "unstarted"):
		return reply{Refusal: "servers join one at a time"}
	}
	added, addErr := run("", etcdctl("member", "add", asked.Etcd, "--peer-urls="+peerURL(asked.Address))...)
	if err := cmp.Or(err, addErr); err != nil {
		return reply{Delay: err.Error()}
	}
	return reply{Bootstrap: ownBootstrap(), Members: initialCluster.FindStringSubmatch(added)[1]}
}

// admitNode never forgets a password by itself, which k3s does only some time after the Node has gone.
func admitNode(c config, asked request) reply {
	secret, kubectl := asked.Name+".node-password.k3s", []string{"kubectl", "--kubeconfig=" + adminKubeconfig, "--namespace=kube-system"}
	known, err := run("", append(kubectl, "get", "secret", secret, "--ignore-not-found", "--output=jsonpath={.data.hash}")...)
	if err == nil && known == "" {
		_, err = run(asked.NodePassword, append(kubectl, "create", "secret", "generic", secret, "--from-file=hash=/dev/stdin")...)
	} else if err == nil && known != base64.StdEncoding.EncodeToString([]byte(asked.NodePassword)) {
		err = errors.New("Node password rejected, duplicate hostname") //nolint:staticcheck // k3s's words
	}
	if err != nil {
		return reply{Delay: err.Error()}
	}
	return reply{
		ServerCA: read(keys + "/server-ca.crt"), ClientCA: read(keys + "/client-ca.crt"), PodCIDR: c.get("cluster-cidr"),
		DNS: serviceAddress(c.get("service-cidr"), 10), Flannel: c.get("flannel-backend"),
		Kubelet: issue("client-ca", "system:node:"+asked.Name, "system:nodes"), Serving: issue("server-ca", asked.Name, "", asked.Name, asked.Address),
		Proxy: issue("client-ca", "system:kube-proxy", ""), Controller: issue("client-ca", "system:k3s-controller", "system:masters"),
	}
}
