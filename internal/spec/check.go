package spec

import (
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// foldNames lowers the names that DNS and Kubernetes compare without case.
func (f *File) foldNames() {
	f.Name = strings.ToLower(f.Name)
	for i := range f.Hosts {
		f.Hosts[i].Name = strings.ToLower(f.Hosts[i].Name)
	}
	for i := range f.LoadBalancer.Pools {
		f.LoadBalancer.Pools[i].Name = strings.ToLower(f.LoadBalancer.Pools[i].Name)
	}
	for i, chart := range f.Charts {
		f.Charts[i].Name, f.Charts[i].Namespace = strings.ToLower(chart.Name), strings.ToLower(chart.Namespace)
	}
	for i := range f.Registries {
		f.Registries[i].Name = strings.ToLower(f.Registries[i].Name)
	}
	for i, forward := range f.DNS.Forward {
		f.DNS.Forward[i].Zone = foldZone(forward.Zone)
	}
	for _, list := range [][]string{f.ControlPlane.CertificateNames, f.Waive} {
		for i := range list {
			list[i] = strings.ToLower(list[i])
		}
	}
}

const dnsFix = "Use at most 63 letters, digits and hyphens, with a letter or digit at each end."

var (
	userForm     = regexp.MustCompile(`^[\pL\d_][\pL\d_.@\\-]{0,63}\$?$`)
	sshHostForm  = regexp.MustCompile(`^\w[\w.-]{0,252}$`)
	registryForm = regexp.MustCompile(`^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?(:\d{1,5})?$`)
	variableForm = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	checksumForm = regexp.MustCompile(`^(?i)(sha256:)?[0-9a-f]{64}$`)
	noProxyForm  = regexp.MustCompile(`^[\w.*:/\[\]-]{1,253}$`)
)

// checkValues judges the values whose type alone does not.
func (f *File) checkValues() {
	f.expect(strings.EqualFold(f.APIVersion, APIVersion), "apiVersion", f.APIVersion, "Write "+APIVersion+". A later format needs a later Slipway.")
	f.expect(strings.EqualFold(f.Kind, Kind), "kind", f.Kind, "Write "+Kind+".")
	f.expect(isLabel(f.Name), "name", f.Name, dnsFix)
	f.checkSSH("ssh", f.SSH)
	for i, host := range f.Hosts {
		f.checkHost(fmt.Sprintf("hosts[%d]", i), host)
		if host.Local && slices.ContainsFunc(f.Hosts[:i], func(other Host) bool { return other.Local }) {
			f.invalid(fmt.Sprintf("hosts[%d].local", i), "Two hosts cannot both be this machine.", "Keep local on one of them.")
		}
	}
	f.checkWorkloads()
	for i, name := range f.ControlPlane.CertificateNames {
		f.expect(isAddressOrName(strings.TrimPrefix(name, "*.")) || isIP(name), fmt.Sprintf("controlPlane.certificateNames[%d]", i), name,
			"Write an address or a DNS name.")
	}
	f.checkNetwork()
	f.checkPools()
	f.checkBGP("loadBalancer.bgp", f.LoadBalancer.BGP)
	f.checkBGP("network.calico.bgp", f.Network.Calico.BGP)
	f.checkIngress()
	f.checkCharts()
	for i, path := range f.Manifests {
		f.expect(path != "" && !strings.Contains(path, "://"), fmt.Sprintf("manifests[%d]", i), path,
			"Name a file or folder. Download a remote manifest first.")
	}
	f.checkPulling()
	f.checkDownloads()
	for subject, system := range f.systems() {
		f.checkSystem(subject, system)
	}
	if len(f.Claim) > 0 && !f.Adopt {
		f.invalid("claim", "Only an adopted cluster has parts to claim.", "Remove claim, or add 'adopt: true'.")
	}
	f.checkSnapshots()
	if f.Has("versions.kubernetes") {
		f.invalid("versions.kubernetes", "The version of Kubernetes has a field of its own.", "Move it to kubernetes.version.")
	}
}

func (f *File) checkHost(subject string, host Host) {
	// The name is also the value of the label kubernetes.io/hostname, which holds 63 characters.
	f.expect(len(host.Name) <= 63 && len(validation.IsDNS1123Subdomain(host.Name)) == 0, subject+".name", host.Name,
		"Use a DNS name of at most 63 letters, digits, hyphens and dots.")
	f.checkSSH(subject+".ssh", host.SSH)
	if host.IsWindows() && host.Kubelet != "" {
		f.invalid(subject+".kubelet", "A Windows host takes only the settings that all kubelets share.", "Move them to kubernetes.patches.kubelet.")
	}
	for _, key := range slices.Sorted(maps.Keys(host.Labels)) {
		path := subject + ".labels." + clip(key)
		if len(validation.IsQualifiedName(key)) > 0 {
			f.invalid(path, quote(key)+" cannot be a label's key.", "Use letters, digits, '-', '_' and '.', after an optional DNS prefix and a slash.")
			continue
		}
		f.expect(len(validation.IsValidLabelValue(host.Labels[key])) == 0, path, host.Labels[key], "Use at most 63 letters, digits, '-', '_' and '.'.")
	}
	for i, taint := range host.Taints {
		if taint.Key != "" && slices.ContainsFunc(host.Taints[:i], func(t Taint) bool { return t.Key == taint.Key && t.Effect == taint.Effect }) {
			f.invalid(fmt.Sprintf("%s.taints[%d]", subject, i), fmt.Sprintf("The taint %s:%s is given twice.", taint.Key, taint.Effect), "Keep one of them.")
		}
	}
}

func (f *File) checkWorkloads() {
	none := len(f.WorkloadHosts()) == 0
	for i, host := range f.Hosts {
		switch subject := fmt.Sprintf("hosts[%d].workloads", i); {
		case host.Workloads == nil || *host.Workloads:
		case host.IsWorker():
			f.invalid(subject, "A worker always runs workloads.", "Remove workloads. To keep pods off this host, give it a taint.")
		case none:
			f.invalid(subject, "No Linux host would run workloads, so DNS and the add-ons could not start.", "Add a worker, or remove workloads.")
		}
	}
}

func (f *File) checkSSH(subject string, ssh SSH) {
	f.expect(sshHostForm.MatchString(ssh.Address) || isIP(ssh.Address), subject+".address", ssh.Address,
		"Write an address or a name. The user and port have fields of their own.")
	f.expect(userForm.MatchString(ssh.User), subject+".user", ssh.User, "Write a login name.")
	f.expectAtMost(subject+".port", ssh.Port, 65535)
	_, err := ParseJumps(ssh.Jump)
	f.expect(err == nil, subject+".jump", ssh.Jump, "Write user@host:port, with commas between several, or none.")
}

func (f *File) checkNetwork() {
	f.expectAtMost("network.flannel.port", f.Network.Flannel.Port, 65535)
	f.expectAtMost("network.flannel.vni", f.Network.Flannel.VNI, 1<<24-1)
	if services := f.Network.ServiceCIDR; services.IsValid() {
		// kubeadm allows 20 host bits, and the DNS Service takes the tenth address.
		f.expect(services.Bits() >= 12 && services.Bits() <= 28, "network.serviceCIDR", services.String(), "Use a range from /12 to /28.")
	}
	if pods := f.Network.PodCIDR; pods.IsValid() {
		// The controller manager hands out at most 2^16 blocks.
		f.expect(pods.Bits() >= 8, "network.podCIDR", pods.String(), "Use a range no larger than /8.")
	}
}

func (f *File) checkPools() {
	seen, ranges := map[string]bool{}, 0
	for i, pool := range f.LoadBalancer.Pools {
		subject := fmt.Sprintf("loadBalancer.pools[%d]", i)
		f.expect(isLabel(pool.Name), subject+".name", pool.Name, dnsFix)
		if pool.Name != "" && seen[pool.Name] {
			f.invalid(subject+".name", fmt.Sprintf("Two pools are named %s.", quote(pool.Name)), "Rename one, or list both ranges in one pool.")
		}
		seen[pool.Name] = true
		if pool.Addresses != nil && len(pool.Addresses) == 0 {
			f.invalid(subject+".addresses", "The pool has no addresses.", "Add a range, or remove the pool.")
		}
		ranges += len(pool.Addresses)
		f.checkAnnouncement(subject, pool)
	}
	if ranges > MaxRanges {
		f.invalid("loadBalancer.pools", fmt.Sprintf("The pools list %d ranges, and the limit is %d.", ranges, MaxRanges),
			"Join neighbouring addresses into ranges.")
		f.LoadBalancer.Pools = nil
	}
}

func (f *File) checkPulling() {
	for i, registry := range f.Registries {
		subject := fmt.Sprintf("registries[%d]", i)
		f.expect(registryForm.MatchString(registry.Name), subject+".name", registry.Name,
			"Write the registry as image names spell it, such as registry.example.com:5000.")
		if registry.Name != "" && slices.ContainsFunc(f.Registries[:i], func(r Registry) bool { return r.Name == registry.Name }) {
			f.invalid(subject+".name", fmt.Sprintf("The registry %s is listed twice.", quote(registry.Name)), "List all its mirrors in one entry.")
		}
		f.expect(!strings.Contains(registry.Username, ":") && valueForm.MatchString(registry.Username), subject+".username", "…", "Write a login name.")
		f.expectVariable(subject, registry.PasswordEnv)
		if (registry.Username == "") != (registry.PasswordEnv == "") {
			f.invalid(subject, "A login needs both username and passwordEnv.", "Give both, or neither.")
		}
		for j, mirror := range registry.Mirrors {
			parsed := parseWebURL(mirror)
			f.expect(parsed != nil && parsed.User == nil, fmt.Sprintf("%s.mirrors[%d]", subject, j), mirror,
				"Write an http:// or https:// URL with no user or password.")
		}
	}
	const proxyFix = "Write a URL such as http://proxy.example.com:3128. Percent-encode special characters in a password."
	f.expect(parseWebURL(f.Proxy.HTTP) != nil, "proxy.http", f.Proxy.HTTP, proxyFix)
	f.expect(parseWebURL(f.Proxy.HTTPS) != nil, "proxy.https", f.Proxy.HTTPS, proxyFix)
	for i, entry := range f.Proxy.NoProxy {
		f.expect(noProxyForm.MatchString(entry), fmt.Sprintf("proxy.noProxy[%d]", i), entry, "Write one name, .suffix, address or CIDR in each item.")
	}
}

func (f *File) checkDownloads() {
	f.expect(parseWebURL(f.Downloads.Mirror) != nil, "downloads.mirror", f.Downloads.Mirror, "Write an http:// or https:// URL.")
	registry := parseWebURL(f.Downloads.Registry)
	f.expect(registry != nil && registry.User == nil, "downloads.registry", f.Downloads.Registry,
		"Write an http:// or https:// URL. Its login goes under registries.")
	for _, address := range slices.Sorted(maps.Keys(f.Downloads.Checksums)) {
		sum := f.Downloads.Checksums[address]
		f.expect(parseWebURL(address) != nil && checksumForm.MatchString(sum), "downloads.checksums."+clip(address), sum,
			"Write upstream's URL as the key, and 64 hexadecimal digits as the value.")
	}
}

// expect reports a value that the file gives and that fails its test, unless decoding it already failed.
func (f *File) expect(ok bool, subject, value, fix string) {
	if ok || !f.Has(subject) {
		return
	}
	if value == "" && slices.ContainsFunc(f.Problems, func(p Problem) bool { return p.Subject == subject }) {
		return
	}
	f.invalid(subject, fmt.Sprintf("%s cannot be %s.", subject, quote(value)), fix)
}

func (f *File) expectVariable(subject, name string) {
	f.expect(variableForm.MatchString(name), subject+".passwordEnv", "…", "Write the name of a variable, such as MY_PASSWORD, and not the password.")
}

func (f *File) expectAtMost(subject string, value, limit int) {
	f.expect(value <= limit, subject, fmt.Sprint(value), fmt.Sprintf("Use a number from 1 to %d.", limit))
}

func isLabel(text string) bool { return len(validation.IsDNS1123Label(text)) == 0 }

func isIP(text string) bool {
	address, err := netip.ParseAddr(text)
	return err == nil && address.Zone() == ""
}

// parseWebURL returns nil for anything but a plain http or https URL.
func parseWebURL(text string) *url.URL {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https" ||
		strings.ContainsAny(text, " \"\\`?#") || strings.Contains(parsed.Path, "@") {
		return nil
	}
	return parsed
}
