package console

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// contentPolicy lets a page load only the console's own files. With Trusted Types required and
// no policy allowed, the browser refuses every way of turning a string into markup or code.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// admit answers a request that may not reach the console, and reports whether it may.
func (c *Console) admit(w http.ResponseWriter, r *http.Request) bool {
	h := w.Header()
	h.Set("Content-Security-Policy", contentPolicy)
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "same-origin")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	h.Set("Cache-Control", "no-store")
	cfg, reads := c.host.Settings.Current(), r.Method == http.MethodGet || r.Method == http.MethodHead
	plain := cfg.TLSPort != 0 && r.TLS == nil
	switch {
	case !cfg.HTTPConsole:
		http.NotFound(w, r)
	case !knownHost(r.Host, cfg.HTTPHosts):
		http.Error(w, "The console does not answer to this name. Use the server's IP address, or add the name to the setting 'http-hosts'.", http.StatusForbidden)
	case plain && reads:
		http.Redirect(w, r, "https://"+r.Host+"/", http.StatusTemporaryRedirect)
	case plain:
		http.Error(w, "This server has TLS, so its console is at https://.", http.StatusForbidden)
	case !reads && !sameOrigin(r):
		http.Error(w, "The request does not come from the console's own pages.", http.StatusForbidden)
	default:
		return true
	}
	return false
}

// knownHost stops DNS rebinding, in which another site points its own name at the server.
// Nobody can do that with an IP address or with localhost.
func knownHost(host string, names []string) bool {
	name := (&url.URL{Host: host}).Hostname()
	if _, err := netip.ParseAddr(name); err == nil {
		return true
	}
	matches := func(known string) bool { return strings.EqualFold(known, name) }
	return matches("localhost") || slices.ContainsFunc(names, matches)
}

// sameOrigin accepts an https origin on a plain connection, for a proxy that ends TLS.
func sameOrigin(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	return strings.EqualFold(origin, "https://"+r.Host) || r.TLS == nil && strings.EqualFold(origin, "http://"+r.Host)
}
