package console_test

import (
	"crypto/tls"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/sorrel-db/sorrel/internal/server"
	"github.com/sorrel-db/sorrel/test/certs"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

func TestOtherSitesCannotDriveIt(t *testing.T) {
	r := start(t, server.Options{}, "--http-hosts", "db.example")
	v := r.visitor().signIn("", "")
	for _, origin := range []string{"", "null", "http://other.example", "http://127.0.0.1:1", v.origin + ".other.example"} {
		v.run("SET k v", 403, "own pages", header("Origin", origin))
		v.expect("sign-in", "{}", 403, "own pages", header("Origin", origin))
	}
	v.run("SET k v", 415, "JSON", header("Content-Type", "text/plain"))
	v.run("SET k v", 401, "Sign in", header("Sorrel-Proof", ""))
	stranger := r.visitor()
	stranger.run("SET k v", 401, "Sign in", header("Sorrel-Proof", v.proof))
	v.expect("/api/commands", "", 404, "")
	r.Expect("EXISTS k", ":0")

	// Only the headers name these hosts. Every request goes to the test's own server.
	for host, status := range map[string]int{"rebound.example": 403, "localhost.rebound.example": 403, "127.0.0.1.rebound.example": 403, "localhost": 200, "[::1]": 200, "DB.example": 200} {
		as := func(request *http.Request) {
			request.Host = host + ":" + r.port
			request.Header.Set("Origin", "http://"+request.Host)
		}
		stranger.expect("/", "", status, "", as)
		stranger.expect("sign-in", "{}", status, "", as)
		stranger.expect("/healthz", "", 200, "alive", as)
	}
}

func TestHeaders(t *testing.T) {
	v := start(t, server.Options{}).visitor()
	page, _ := v.expect("/", "", 200, "<title>Sorrel")
	script, _ := v.expect("/js/main.js", "", 200, "import")
	signIn, _ := v.expect("sign-in", "{}", 200, "")
	for got, wants := range map[string][]string{
		page.Get("Content-Security-Policy"):                               {"default-src 'none'", "script-src 'self';", "frame-ancestors 'none'", "trusted-types 'none'"},
		script.Get("Content-Type") + script.Get("X-Content-Type-Options"): {"text/javascript", "nosniff"},
		signIn.Get("Set-Cookie") + signIn.Get("Cache-Control"):            {"HttpOnly", "SameSite=Strict", "no-store"},
	} {
		for _, want := range wants {
			if !strings.Contains(got, want) {
				t.Errorf("%q lacks %q", got, want)
			}
		}
	}
	v.expect("/js/", "", 404, "")
}

func TestItCanBeTurnedOff(t *testing.T) {
	r := start(t, server.Options{})
	v := r.visitor().signIn("", "")
	r.Expect("CONFIG SET http-console no", "OK")
	v.expect("/", "", 404, "")
	v.run("PING", 404, "")
	v.expect("/metrics", "", 200, "redis_up 1")
}

func TestSignInAttemptsAreLimited(t *testing.T) {
	var clock sorreltest.Clock
	r := start(t, server.Options{Clock: clock.Now})
	r.Expect("ACL SETUSER ada on >right +@all", "OK")
	v := r.visitor()
	for range 10 {
		v.signIn("ada", "right") // which must not wipe the count
		v.expect("sign-in", credentials("ada", "wrong"), 401, "wrong")
	}
	v.expect("sign-in", credentials("ada", "right"), 429, "Too many")
	r.Expect("ACL LOG", `"count", :10, "reason", "auth".*"ada".* addr=127.0.0.1:\d+ laddr=`+r.host)
	clock.Advance(time.Minute)
	v.signIn("ada", "right")
	v.expect("sign-in", credentials("ada", strings.Repeat("x", 9000)), 413, "too large")
}

func TestSessionsEnd(t *testing.T) {
	var clock sorreltest.Clock
	r := start(t, server.Options{Clock: clock.Now})
	idle, busy, leaving := r.visitor().signIn("", ""), r.visitor().signIn("", ""), r.visitor().signIn("", "")
	cookies := leaving.http.Jar.Cookies(leaving.request(t.Context(), "sign-out", "{}").URL)
	leaving.expect("sign-out", "{}", 200, "")
	leaving.run("PING", 401, "ended", func(request *http.Request) { request.AddCookie(cookies[0]) })
	for i := range 35 {
		clock.Advance(20 * time.Minute)
		if busy.run("PING", 200, "PONG"); i == 1 {
			idle.run("PING", 401, "ended")
		}
	}
	clock.Advance(20 * time.Minute)
	busy.run("PING", 401, "ended")
	r.AwaitInfo("connected_clients", 1)

	first := r.visitor().signIn("", "")
	for range 16 {
		clock.Advance(time.Second)
		busy.signIn("", "")
	}
	first.run("PING", 401, "ended")
	busy.run("PING", 200, "PONG")
}

func TestItFollowsTLS(t *testing.T) {
	id, err := certs.New(t.TempDir(), "server", nil)
	if err != nil {
		t.Fatal(err)
	}
	r := start(t, server.Options{}, "--tls-port", sorreltest.FreePort(t), "--tls-cert-file", id.CertFile, "--tls-key-file", id.KeyFile, "--tls-ca-cert-file", id.CertFile)
	plain := r.visitor()
	if moved, _ := plain.expect("/", "", 307, ""); moved.Get("Location") != "https://"+r.host+"/" {
		t.Errorf("redirected to %q", moved.Get("Location"))
	}
	plain.expect("sign-in", "{}", 403, "https")
	plain.expect("/healthz", "", 200, "alive")

	secure := func(settings *tls.Config) *visitor {
		v := r.visitor()
		v.origin, v.http.Transport = "https://"+r.host, &http.Transport{TLSClientConfig: settings, DisableKeepAlives: true}
		return v
	}
	anonymous := secure(id.Client())
	if response, err := anonymous.http.Do(anonymous.request(t.Context(), "/", "")); err == nil {
		response.Body.Close()
		t.Error("a browser without a certificate was served")
	}
	settings := id.Client()
	settings.Certificates = []tls.Certificate{id.Certificate}
	v := secure(settings).signIn("", "")
	v.run("PING", 200, "PONG")
	v.run("PING", 403, "own pages", header("Origin", plain.origin))
	if answer, _ := v.expect("sign-in", "{}", 200, ""); !strings.Contains(answer.Get("Set-Cookie"), "Secure") {
		t.Errorf("the cookie is %q", answer.Get("Set-Cookie"))
	}
}
