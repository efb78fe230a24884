package addon

import (
	"slices"

	"github.com/slipway-k8s/slipway/internal/spec"
)

// The classes that Traefik serves. The first two go to its provider for ingress-nginx's annotations, which enforces an
// Ingress's access controls. The last goes to its own provider, which knows only Traefik's annotations.
const (
	ClassTraefik = "traefik"
	ClassNginx   = "nginx"
	ClassNative  = "traefik-native"
)

// The controllers by which Traefik's two providers know their classes.
const (
	ControllerNginx  = "k8s.io/ingress-nginx"
	ControllerNative = "traefik.io/ingress-controller"
)

// The prefixes of the two controllers' annotations.
const (
	NginxPrefix   = "nginx.ingress.kubernetes.io/"
	TraefikPrefix = "traefik.ingress.kubernetes.io/"
)

// guard refuses an Ingress that has an annotation, if it meets a condition too. With no annotation, it is about spec.tls.
type guard struct {
	on   annotation
	when condition
	// why follows the annotation's name.
	why, fix string
}

func nginxKey(names string) annotation   { return key(NginxPrefix, names) }
func traefikKey(names string) annotation { return key(TraefikPrefix, names) }

const (
	yes, no    = "(?i)true", "(?i)false"
	allowLists = "(white|allow)list-source-range"
	// enforced are the protections that Traefik gives, and tuning those that only adjust one, or that it is stricter without.
	enforced = allowLists + "|auth-(type|url|tls-secret)|limit-(rps|rpm|connections)"
	tuning   = "auth-(secret|secret-type|realm|signin|signin-redirect-param|method|response-headers|request-redirect|always-set-cookie|cache-.*|keepalive.*)|" +
		"auth-tls-(verify-client|error-page|pass-certificate-to-upstream)|limit-(burst-multiplier|whitelist|allowlist)"
	// protecting also fits names that are misspelt, or that no release of Traefik knows.
	protecting = "(auth|limit|global-rate-limit).*|.*(source-range|(white|allow|black|deny)-?list).*|.*-snippet|" +
		"(proxy-)?ssl-(ciphers|protocols|verify-depth)|enable-(modsecurity|owasp-core-rules)"

	ignoredByNative = "is ignored by Traefik's own provider, which serves this Ingress"

	useNative = "Set ingressClassName to " + ClassNative + "."
	useNginx  = "Set ingressClassName to " + ClassTraefik + " or " + ClassNginx + "."
	useHTTPS  = "Add spec.tls, or " + NginxPrefix + `force-ssl-redirect: "true".`
)

var (
	always     = constant(true)
	protection = nginxKey(protecting).except(nginxKey("enable-.*").is(no))
	// onlyHTTPS and middlewares are what Traefik's own annotations ask for.
	onlyHTTPS   = []annotation{traefikKey(`router\.entrypoints`).isNot(`(.*,)?\s*(web|http)\s*(,.*)?`), traefikKey(`router\.tls`).isNot(no)}
	middlewares = traefikKey(`router\.(middleware.*|tls\.options)`)
	// foreign are the access controls of other controllers, and of Traefik 1.
	foreign = key("", `((traefik\.)?ingress\.kubernetes\.io|nginx\.(org|com)|haproxy\.(org|com)|haproxy-ingress\.github\.io)/`+
		`.*(auth|jwt|rate-limit|(white|allow|black|deny)-?list).*`)
)

// Guards are the ways in which an Ingress can ask for a protection that its controller would not give it.
type Guards []guard

var strangers = Guards{{foreign, always, "belongs to another ingress controller, and would be ignored", "Use one that this controller reads."}}

// StockGuards are for a Traefik that someone else runs, such as k3s, whose class traefik reads none of ingress-nginx's annotations.
func StockGuards() Guards {
	const fix = "Use a Middleware, or have Slipway run the ingress with 'ingress: {controller: traefik}'."
	return slices.Concat(strangers, Guards{{protection, always, ignoredByNative, fix}}).within(classIs([]string{ClassTraefik}, []string{ClassTraefik, ""}))
}

// GuardsFor has those of a file's controller. release is Traefik's, and zero for one that has every fix.
func GuardsFor(ingress spec.Ingress, release spec.Version) Guards {
	redirected := redirects(ingress)
	switch ingress.Controller {
	case spec.IngressTraefik:
		return slices.Concat(
			slices.Concat(strangers, traefiksOnNginx(redirected, useNative), nginxProvider(redirected), olderTraefik(release)).
				within(classIs([]string{ClassTraefik, ClassNginx}, []string{ClassNginx})),
			slices.Concat(strangers, nativeProvider(ingress.Redirect), olderNative(release)).within(classIs([]string{ClassNative}, []string{ClassTraefik, ""})))
	case spec.IngressNginx:
		return slices.Concat(strangers, traefiksOnNginx(redirected, "Use the annotation of "+NginxPrefix+" for it.")).
			within(classIs([]string{ClassNginx}, []string{ClassNginx}))
	}
	return nil
}

// redirects is true for an Ingress whose backend gets no plain HTTP from ingress-nginx, or from the provider that follows it.
func redirects(ingress spec.Ingress) condition {
	return anyOf(constant(ingress.Redirect), nginxKey("force-ssl-redirect").is(yes).present(),
		allOf(hasTLS, hasRules, not(nginxKey("ssl-redirect").isNot(yes).present())))
}

func (g Guards) within(class condition) Guards {
	for i := range g {
		g[i].when = allOf(class, g[i].when)
	}
	return g
}

func traefiksOnNginx(redirected condition, fix string) Guards {
	guards := Guards{{middlewares, always, "is ignored in this class", fix}}
	for _, on := range onlyHTTPS {
		guards = append(guards, guard{on, not(redirected), "is ignored in this class, so plain HTTP would be served", useHTTPS})
	}
	return guards
}

// nginxProvider follows pkg/provider/kubernetes/ingress-nginx in Traefik's source. A route that Traefik drops for a bad
// value is no safer than one that it leaves open: its requests go to the host's next route, which often has the same backend.
func nginxProvider(redirected condition) Guards {
	has := func(names string) condition { return nginxKey(names).present() }
	const secretName = `[a-z0-9][-a-z0-9.]*`
	return Guards{
		{protection.except(nginxKey(enforced + "|" + tuning)), always, "is not enforced by Traefik",
			"Use an allow-list, auth-url, or a Middleware with the class " + ClassNative + "."},
		{nginxKey(allowLists).isNoAddressList(), always, "is no list of addresses",
			"Write addresses or ranges such as 192.168.1.0/24, with commas between them."},
		{nginxKey("limit-(rps|rpm|connections)").isNot(`\d{1,9}`), always, "is no number, so there would be no limit", "Write a whole number."},
		{nginxKey("(force-)?ssl-redirect").isNot(yes + "|" + no), always, "is neither true nor false", `Write "true" or "false".`},
		{nginxKey("auth-type").isNot("basic|digest"), always, "is neither basic nor digest", "Write one of them in lower case."},
		{nginxKey("auth-type"), not(has("auth-secret")), "needs auth-secret", "Name the Secret that has the users."},
		{nginxKey("auth-secret"), not(has("auth-type")), "does nothing without auth-type", "Add auth-type: basic."},
		{nginxKey("auth-secret").isNot(secretName + "(/" + secretName + ")?"), always, "is no name of a Secret", "Write its name."},
		{nginxKey("auth-secret-type").isNot("auth-file|auth-map"), always, "is neither auth-file nor auth-map", "Write one of them."},
		{nginxKey("auth(-tls)?-secret").isElsewhere(), always, "names another namespace, which Traefik does not read", "Put the Secret beside the Ingress."},
		{nginxKey("auth-type"), hasDefaultBackend, "is not enforced for spec.defaultBackend", "Use a rule with the path / in its place."},
		{nginxKey("auth-url").isNot(`\S+://\S+`), always, "is no URL", "Write the whole URL of the service that decides."},
		{nginxKey("auth-signin"), not(has("auth-url")), "does nothing without auth-url", "Add auth-url."},
		{nginxKey("auth-tls-secret").isNot(secretName + "/" + secretName), always, "is not namespace/name", "Write the Secret's namespace and name."},
		{nginxKey("auth-tls-verify-client").isNot("off"), not(has("auth-tls-secret")), "does nothing without auth-tls-secret",
			"Name the Secret that has the CA."},
		{nginxKey("auth-tls-secret"), not(redirected), "is not enforced over plain HTTP", useHTTPS},
		{nginxKey("auth-tls-secret"), not(namesEachHost), "is enforced only for hosts that are named in full", "Give each rule a host with no wildcard."},
		{nginxKey("proxy-ssl-verify").isNot("(?i)on|off"), always, "is neither on nor off", `Write "on" or "off".`},
		{nginxKey("proxy-ssl-verify").is("(?i)on"), not(nginxKey("backend-protocol").is("(?i)https|grpcs").present()),
			"does nothing for a backend that is reached without TLS", "Add backend-protocol: HTTPS."},
		{nginxKey(enforced), nginxKey("ssl-passthrough").is(yes).present(), "is not enforced with ssl-passthrough",
			"Remove ssl-passthrough, or have the backend check."},
		{nginxKey(enforced), nginxKey("canary").is(yes).present(), "is ignored on a canary, which gets the protections of its main Ingress", "Set it there."},
		{nginxKey("from-to-www-redirect").is(yes), has(enforced), "adds a route to the backend that has none of the Ingress's protections", "Remove it."},
		{annotation{}, allOf(hasTLS, not(hasRules), not(redirected), not(has("ssl-redirect"))), "does not keep plain HTTP from a default backend",
			"Add " + NginxPrefix + `force-ssl-redirect: "true".`},
	}
}

// nativeProvider is short, as that provider drops a route whose own annotations it cannot follow.
func nativeProvider(redirectsAll bool) Guards {
	closed := anyOf(constant(redirectsAll), onlyHTTPS[0].present(), onlyHTTPS[1].present())
	return Guards{
		{protection, always, ignoredByNative, useNginx},
		{nginxKey("proxy-ssl-verify").isNot("(?i)off"), always, ignoredByNative, useNginx},
		{nginxKey("(force-)?ssl-redirect").isNot(no), not(closed), ignoredByNative, useNginx},
		{annotation{}, allOf(hasTLS, not(closed), not(traefikKey(`router\.entrypoints`).present())), "would be served over plain HTTP too",
			"Add " + TraefikPrefix + "router.entrypoints: websecure, or set ingressClassName to " + ClassTraefik + "."},
	}
}

// StrictTLS is true for a Traefik with core.strictTLSOptions. Without that, a second route for a host turns off its check of client certificates.
func StrictTLS(release spec.Version) bool { return !before(release, 12) }

// before is true for a release older than a patch of Traefik 3.7.
func before(release spec.Version, patch int) bool {
	return !release.IsZero() && release.Compare(spec.Version{Major: 3, Minor: 7, Patch: patch}) < 0
}

const (
	upgrade = "Run apply with a later Traefik."
	laxTLS  = "is dropped by this Traefik as soon as a second Ingress has the same host"
)

// olderTraefik refuses what fails open through other objects, which admission cannot see.
func olderTraefik(release spec.Version) (guards Guards) {
	if before(release, 5) {
		guards = append(guards, guard{nginxKey("auth-type"), always, "is dropped by Traefik before 3.7.5 whenever its Secret cannot be read", upgrade})
	}
	if !StrictTLS(release) {
		guards = append(guards, guard{nginxKey("auth-tls-secret"), always, laxTLS, upgrade})
	}
	return guards
}

func olderNative(release spec.Version) Guards {
	if StrictTLS(release) {
		return nil
	}
	return Guards{{traefikKey(`router\.tls\.options`), always, laxTLS, upgrade}}
}
