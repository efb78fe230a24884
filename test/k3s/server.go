//go:build e2e && linux

package main

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"strings"
	"time"
)

// serviceAddress is the nth of the service range.
func serviceAddress(serviceCIDR string, n int) string {
	address := netip.MustParsePrefix(serviceCIDR).Addr()
	for range n {
		address = address.Next()
	}
	return address.String()
}

func ownURL(c config) string { return "https://127.0.0.1:" + c.get("https-listen-port") }

func startServer(c config) {
	switch {
	case c.get("cluster-reset") == "true":
		reset(c)
	case c.get("cluster-reset-restore-path") != "":
		refuse("--cluster-reset is required with --cluster-reset-restore-path")
	case c.get("disable-network-policy") != "true":
		refuse("this stand-in has no controller for network policies")
	case strings.Trim(c.get("write-kubeconfig-mode"), "0") != "6" && c.get("write-kubeconfig-mode") != "":
		refuse("the kubeconfig must stay private")
	}
	openDatastore(c)
	issue("server-ca", "k3s", "", append([]string{"127.0.0.1", "localhost", "kubernetes", c.get("node-ip"), serviceAddress(c.get("service-cidr"), 1)},
		c.values["tls-san"]...)...).save(keys + "/serving-kube-apiserver")
	serving, etcd := keys+"/serving-kube-apiserver", ensure("etcd/client", "etcd/server-ca", "etcd-client", "")
	toKubelet, proxy := ensure("client-kube-apiserver", "client-ca", "system:apiserver", "system:masters"),
		ensure("client-auth-proxy", "request-header-ca", "system:auth-proxy", "")
	flags := []string{
		"kube-apiserver", "--version=" + version, "--secure-port=6444", "--advertise-address=" + c.get("node-ip"),
		"--service-cluster-ip-range=" + c.get("service-cidr"), "--allow-privileged", "--anonymous-auth=false",
		"--authorization-mode=Node,RBAC", "--enable-admission-plugins=NodeRestriction", "--client-ca-file=" + keys + "/client-ca.crt",
		"--tls-cert-file=" + serving + ".crt", "--tls-private-key-file=" + serving + ".key",
		"--etcd-servers=https://127.0.0.1:2379", "--etcd-cafile=" + keys + "/etcd/server-ca.crt", "--etcd-certfile=" + etcd + ".crt",
		"--etcd-keyfile=" + etcd + ".key",
		"--kubelet-client-certificate=" + toKubelet + ".crt", "--kubelet-client-key=" + toKubelet + ".key", "--kubelet-preferred-address-types=InternalIP",
		"--service-account-issuer=https://kubernetes.default.svc.cluster.local", "--service-account-key-file=" + keys + "/service.key",
		"--service-account-signing-key-file=" + keys + "/service.key",
		"--requestheader-client-ca-file=" + keys + "/request-header-ca.crt", "--requestheader-username-headers=X-Remote-User",
		"--requestheader-group-headers=X-Remote-Group",
	}
	if c.get("secrets-encryption") == "true" {
		flags = append(flags, "--encryption-provider-config="+data+"/server/cred/encryption-config.json")
	}
	keep(append(flags, c.passed("kube-apiserver-arg")...)...)
	go supervise(c, pairAt(serving), pairAt(proxy))
	login := kubeconfig(adminKubeconfig, ownURL(c), read(keys+"/server-ca.crt"), pairAt(ensure("client-admin", "client-ca", "system:admin", "system:masters")))
	succeed("", "kubectl", login, "get", "--raw=/readyz")
	keep("kube-controller-manager", login, "--secure-port=0", "--allocate-node-cidrs", "--cluster-cidr="+c.get("cluster-cidr"),
		"--root-ca-file="+keys+"/server-ca.crt", "--service-account-private-key-file="+keys+"/service.key")
	keep("kube-scheduler", login, "--secure-port=0")
	succeed(fmt.Sprintf(dnsObjects, serviceAddress(c.get("service-cidr"), 10), read(bin+"/COREDNS")), "kubectl", login, "apply", "--server-side",
		"--namespace=kube-system", "--filename=-")
	deployTraefik(c, login)
}

func poolOf(ca string) *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM([]byte(ca))
	return pool
}

// supervise has k3s's own paths and the API on one port.
func supervise(c config, serving, proxy pair) {
	api := &httputil.ReverseProxy{
		FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) {
			http.Error(w, "apiserver not ready", http.StatusServiceUnavailable)
		},
		Transport: &http.Transport{MaxIdleConnsPerHost: 100,
			TLSClientConfig: &tls.Config{RootCAs: poolOf(read(keys + "/server-ca.crt")), Certificates: []tls.Certificate{proxy.parsed()}}},
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(&url.URL{Scheme: "https", Host: "127.0.0.1:6444"})
			r.Out.Header["X-Remote-User"], r.Out.Header["X-Remote-Group"] = nil, nil
			for _, login := range r.In.TLS.PeerCertificates {
				r.Out.Header["X-Remote-User"], r.Out.Header["X-Remote-Group"] = []string{login.Subject.CommonName}, login.Subject.Organization
			}
		},
	}
	paths := http.NewServeMux()
	paths.Handle("/", api)
	paths.HandleFunc("/ping", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "pong") })
	paths.HandleFunc("/cacerts", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, read(keys+"/server-ca.crt")) })
	paths.HandleFunc("/v1-k3s/join", func(w http.ResponseWriter, r *http.Request) { admit(c, w, r) })
	server := http.Server{Addr: ":" + c.get("https-listen-port"), Handler: paths, ReadHeaderTimeout: time.Minute, ErrorLog: api.ErrorLog,
		TLSConfig: &tls.Config{
			Certificates: []tls.Certificate{serving.parsed()}, ClientCAs: poolOf(read(keys + "/client-ca.crt")), ClientAuth: tls.VerifyClientCertIfGiven,
		}}
	must(server.ListenAndServeTLS("", ""))
}

const dnsObjects = `{apiVersion: v1, kind: Service, metadata: {name: kube-dns, labels: {k8s-app: kube-dns}}, ` +
	`spec: {clusterIP: %s, selector: {k8s-app: kube-dns}, ports: [{name: udp, port: 53, protocol: UDP}, {name: tcp, port: 53}]}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: coredns}, data: {Corefile: ".:53 {\n ready\n kubernetes cluster.local\n}\n"}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: coredns}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects: [{kind: ServiceAccount, name: default, namespace: kube-system}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: coredns}
spec:
  selector: {matchLabels: {k8s-app: kube-dns}}
  template:
    metadata: {labels: {k8s-app: kube-dns}}
    spec:
      dnsPolicy: Default
      tolerations: [{key: node-role.kubernetes.io/control-plane}]
      volumes: [{name: config, configMap: {name: coredns}}]
      containers:
        - {name: coredns, image: "%s", args: [-conf, /config/Corefile], volumeMounts: [{name: config, mountPath: /config}], ` +
	`readinessProbe: {httpGet: {path: /ready, port: 8181}, periodSeconds: 2}}
`
