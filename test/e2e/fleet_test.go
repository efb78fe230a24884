//go:build e2e && linux

package e2e

import (
	"archive/tar"
	"bufio"
	"cmp"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/shlex"
	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/slipway-k8s/slipway/internal/host"
)

// fleet is simulated hosts, each behind an SSH server of its own on loopback. They share a real API server.
type fleet struct {
	hub
	// delay is added to each round trip.
	delay time.Duration
	hosts map[string]*simulated
	// commands and received count over all hosts.
	commands, received atomic.Int64
}

// simulated keeps files, units and images, and knows a command by a piece of its script. It refuses any other.
type simulated struct {
	*fleet
	name, address string

	mu sync.Mutex
	// files has the mode and digest of each, and texts the content of the small ones.
	files, texts, images map[string]string
	units                map[string]bool
	datagrams            io.Writer
}

// listen starts a host's SSH server, and gives its port.
func (m *simulated) listen(key ssh.Signer) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	m.check(err)
	m.Cleanup(func() { _ = listener.Close() })
	config := &ssh.ServerConfig{NoClientAuth: true}
	config.AddHostKey(key)
	go func() {
		for socket, err := listener.Accept(); err == nil; socket, err = listener.Accept() {
			go m.serve(delayed(socket, m.delay), config)
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port
}

func fleetKey() (ssh.Signer, error) {
	return ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
}

// lateConn holds back all that it sends by the same time, as a long line does.
type lateConn struct {
	net.Conn
	delay time.Duration
	line  chan latePacket
}

type latePacket struct {
	due     time.Time
	content []byte
}

func delayed(socket net.Conn, delay time.Duration) net.Conn {
	if delay == 0 {
		return socket
	}
	c := lateConn{socket, delay, make(chan latePacket, 256)}
	go func() {
		for packet := range c.line {
			<-time.After(time.Until(packet.due))
			if _, err := socket.Write(packet.content); err != nil {
				return
			}
		}
	}()
	return c
}

func (c lateConn) Write(p []byte) (int, error) {
	c.line <- latePacket{time.Now().Add(c.delay), slices.Clone(p)}
	return len(p), nil
}

func (m *simulated) serve(socket net.Conn, config *ssh.ServerConfig) {
	_, channels, requests, err := ssh.NewServerConn(socket, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for offered := range channels {
		if channel, requests, err := offered.Accept(); err == nil && offered.ChannelType() == "session" {
			go m.session(channel, requests)
		} else if err == nil {
			go ssh.DiscardRequests(requests)
			go m.tunnel(channel)
		}
	}
}

func (m *simulated) tunnel(channel ssh.Channel) {
	defer channel.Close()
	if server, err := net.Dial("tcp", m.server()); err == nil {
		defer server.Close()
		go io.Copy(server, channel)     //nolint:errcheck // it ends with either side
		_, _ = io.Copy(channel, server) // so does this
	}
}

var octal = regexp.MustCompile(`\\0[0-7]{3}`)

func (m *simulated) session(channel ssh.Channel, requests <-chan *ssh.Request) {
	defer channel.Close()
	request := <-requests
	var exec struct{ Line string }
	if request == nil || ssh.Unmarshal(request.Payload, &exec) != nil || request.Reply(true, nil) != nil {
		return
	}
	m.commands.Add(1)
	args, err := shlex.Split(octal.ReplaceAllStringFunc(strings.Split(exec.Line, "'")[3], func(code string) string {
		number, _ := strconv.ParseUint(code[1:], 8, 8) // the pattern admits only such
		return string([]byte{byte(number)})
	}))
	args = args[1+slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "PATH=") }):]
	if len(args) > 6 && strings.Contains(args[2], "no longer holds the lock") {
		args = args[6:]
	}
	fmt.Fprintln(channel, "slipway-output-begins")
	var status struct{ Code uint32 }
	if err == nil {
		err = m.run(args, bufio.NewReader(channel), channel)
	}
	if err != nil {
		status.Code = 1
		fmt.Fprintln(channel.Stderr(), err)
	}
	_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(status)) // the client may have gone
}

func (m *simulated) run(args []string, in *bufio.Reader, out io.Writer) error {
	is := func(piece string) bool { return strings.Contains(strings.Join(args[:min(3, len(args))], " "), piece) }
	switch {
	case is("end of the lock"):
		for _, err := fmt.Fprintln(out, "free"); err == nil; _, err = in.ReadString('\n') {
			fmt.Fprintln(out, "alive")
		}
		return nil
	case is("end of a Prober"):
		m.probe(in, out)
		return nil
	case is("ends of a Swarm") && args[4] == "serve":
		fmt.Fprintln(out, "Listening")
		_, err := io.Copy(io.Discard, in)
		return err
	case is("ends of a Swarm"):
		return m.fetch(m.hosts[args[5]], args[7], args[len(args)-4], args[len(args)-3])
	case is("count_bytes"):
		return m.receive(args[6:], in)
	case is("images import") && len(args) > 4:
		m.mu.Lock()
		archive := m.texts[args[4]]
		m.mu.Unlock()
		return m.load(strings.NewReader(archive))
	case is("images import"):
		return m.load(io.TeeReader(in, counter{&m.received}))
	case is(`kubeadm "$@"`):
		return m.join(args[4])
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case is("id -u"):
		fmt.Fprintln(out, 0)
	case is(`printf %s "$mark"`):
		m.answerEach(args[4], args[6:], out)
	case is("systemctl daemon-reload"):
		m.units[args[5]] = true
		delete(m.texts, args[4])
	case is("ln -sf"):
		m.files[args[5]], m.texts[args[5]] = m.files[args[4]], m.texts[args[4]]
	case is("ledger="), is("modprobe"), is("systemd-logind"):
	default:
		return fmt.Errorf("the simulation does not know %q", args)
	}
	return nil
}

type counter struct{ total *atomic.Int64 }

func (c counter) Write(p []byte) (int, error) {
	c.total.Add(int64(len(p)))
	return len(p), nil
}

// answerEach is for a batch of questions.
func (m *simulated) answerEach(mark string, items []string, out io.Writer) {
	answers := map[string]string{
		"uname -m": "x86_64", "kernel/hostname": m.name, "nproc": "4", "stat -fc": strings.Repeat("/var/lib 4096 13000000 10000000 3000000 2900000\n", 3),
		"-details address": fmt.Sprintf(`[{"ifname": "eth0", "address": %q, "mtu": 1500, "addr_info": [{"family": "inet", "local": %q, "prefixlen": 16, `+
			`"scope": "global"}]}]`, m.name, m.address),
		"route show": `[{"dst": "default", "gateway": "172.20.255.1", "dev": "eth0"}]`,
		"feature()":  "overlay present\nbr_netfilter present\nmemory present\n",
	}
	text := mark
	for _, item := range items {
		switch kind, subject, _ := strings.Cut(item, ":"); kind {
		case "read":
			if content, exists := m.texts[subject]; exists {
				text += "+" + content
			}
		case "stat":
			text += m.files[subject]
		case "unit":
			if m.units[subject] {
				text += "ActiveState=active\nUnitFileState=enabled\n"
			}
		case "images":
			for name, sum := range m.images {
				if strings.Contains(subject, "name=="+name+",target.digest=="+sum) {
					text += name + "\n"
				}
			}
		case "ask":
			for piece, answer := range answers {
				if strings.Contains(subject, piece) {
					text += answer
				}
			}
		}
		text += mark
	}
	fmt.Fprint(out, text)
}

func (m *simulated) store(path, mode, sum, content string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.files[path], m.texts[path] = mode+" "+sum, content
}

// contents has each file that a host has received once, by its digest.
var contents sync.Map

func (m *simulated) receive(modesAndPaths []string, in *bufio.Reader) error {
	for pair := range slices.Chunk(modesAndPaths, 2) {
		var size int
		var sum, seal string
		_, err := fmt.Fscanln(in, &size, &sum)
		content := make([]byte, size)
		_, readErr := io.ReadFull(in, content)
		if _, sealErr := fmt.Fscanln(in, &seal); cmp.Or(err, readErr, sealErr) != nil || seal != digest.FromBytes(content).Encoded() {
			return fmt.Errorf("%s arrived damaged", pair[1])
		}
		m.received.Add(int64(size))
		kept, _ := contents.LoadOrStore(sum, string(content))
		m.store(pair[1], pair[0], sum, kept.(string))
	}
	return nil
}

func (m *simulated) fetch(peer *simulated, sum, path, mode string) error {
	peer.mu.Lock()
	content := peer.texts["/var/cache/slipway/shared/"+sum]
	peer.mu.Unlock()
	if content == "" {
		return fmt.Errorf("%s does not offer %s", peer.name, sum)
	}
	m.store(path, mode, sum, content)
	m.store(host.SharedPath(digest.NewDigestFromEncoded(digest.SHA256, sum)), mode, sum, content)
	return nil
}

func (m *simulated) load(from io.Reader) error {
	archive := tar.NewReader(from)
	header, err := archive.Next()
	for err == nil && header.Name != oci.ImageIndexFile {
		header, err = archive.Next()
	}
	var index oci.Index
	if err == nil {
		err = json.NewDecoder(archive).Decode(&index)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, image := range index.Manifests {
		m.images[image.Annotations["io.containerd.image.name"]] = image.Digest.String()
	}
	return err
}

// join does at once what kubeadm and a kubelet would.
func (m *simulated) join(verb string) error {
	login, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:  map[string]*clientcmdapi.Cluster{"hub": {Server: m.config.Host, CertificateAuthorityData: m.config.CAData}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{"hub": {ClientCertificateData: m.config.CertData, ClientKeyData: m.config.KeyData}},
		Contexts:  map[string]*clientcmdapi.Context{"hub": {Cluster: "hub", AuthInfo: "hub"}}, CurrentContext: "hub",
	})
	if verb == "init" {
		m.store("/etc/kubernetes/admin.conf", "600", "", string(login))
	}
	if err != nil {
		return err
	}
	return m.api.Create(m.Context(), &corev1.Node{ObjectMeta: named("", m.name)})
}

// probe plays a network that lets everything pass.
func (m *simulated) probe(in *bufio.Reader, out io.Writer) {
	m.mu.Lock()
	m.datagrams = out
	m.mu.Unlock()
	for line, err := in.ReadString('\n'); err == nil; line, err = in.ReadString('\n') {
		words := strings.Fields(line)
		to, answer := m, words[0]+" "+map[string]string{
			"clock": fmt.Sprint(time.Now().UnixNano()), "listen": "Listening", "tcp": "open",
			"neighbours": "[]", "fsync": "50+0 records out 115000 bytes copied, 0.05 s",
		}[words[1]]
		if words[1] == "udp" {
			payload, _ := base64.StdEncoding.DecodeString(words[4]) // a bad one does not arrive
			to, answer = m.hosts[words[2]], string(payload)
		}
		to.mu.Lock()
		fmt.Fprintln(to.datagrams, answer)
		to.mu.Unlock()
	}
}
