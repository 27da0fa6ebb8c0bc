package server_test

import (
	"crypto/tls"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sorrel-db/sorrel/internal/server"
	"github.com/sorrel-db/sorrel/test/certs"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

// tlsRig is a server with a TLS port, and a plain connection to it.
type tlsRig struct {
	t         *testing.T
	server    *server.Server
	dir, addr string
	ca        *certs.Identity
	admin     sorreltest.Client
	clock     sorreltest.Clock
}

func startTLS(t *testing.T, args ...string) *tlsRig {
	t.Helper()
	r, port, plain := &tlsRig{t: t, dir: t.TempDir()}, sorreltest.FreePort(t), newPipes()
	r.ca, r.addr = r.identity("ca", nil), "127.0.0.1:"+port
	own := r.identity("server", r.ca)
	r.server = launch(t, server.Options{Listener: plain, Clock: r.clock.Now}, slices.Concat([]string{"--bind", "127.0.0.1", "--tls-port", port,
		"--tls-cert-file", own.CertFile, "--tls-key-file", own.KeyFile, "--tls-ca-cert-file", r.ca.CertFile, "--tls-auth-clients", "no"}, args)...)
	r.admin = plain.connect(t, "127.0.0.1")
	return r
}

func (r *tlsRig) identity(name string, issuer *certs.Identity) *certs.Identity {
	r.t.Helper()
	id, err := certs.New(r.dir, name, issuer)
	if err != nil {
		r.t.Fatal(err)
	}
	return id
}

func (r *tlsRig) as(id *certs.Identity) *tls.Config {
	cfg := r.ca.Client()
	cfg.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &id.Certificate, nil }
	return cfg
}

func (r *tlsRig) connect(cfg *tls.Config) (sorreltest.Client, *tls.Conn) {
	conn := tls.Client(dial(r.t, "tcp", r.addr), cfg)
	return sorreltest.Adopt(r.t, conn), conn
}

func (r *tlsRig) serves(cfg *tls.Config) (tls.ConnectionState, bool) {
	c, conn := r.connect(cfg)
	_, err := c.Call("PING")
	return conn.ConnectionState(), err == nil
}

func (r *tlsRig) expectServed(cfg *tls.Config, want bool) tls.ConnectionState {
	r.t.Helper()
	state, served := r.serves(cfg)
	if served != want {
		r.t.Fatalf("served is %v", served)
	}
	return state
}

// trickle writes in pieces that cut through records.
type trickle struct{ net.Conn }

func (c trickle) Write(b []byte) (int, error) {
	for piece := range slices.Chunk(b, 3) {
		if _, err := c.Conn.Write(piece); err != nil {
			return 0, err
		}
	}
	return len(b), nil
}

func TestTLSCarriesEverything(t *testing.T) {
	r := startTLS(t)
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		cfg := r.ca.Client()
		cfg.MaxVersion = version
		// Far more than the sockets hold goes each way before the client reads anything.
		c, conn := r.connect(cfg)
		big := strings.Repeat("0123456789", 100_000)
		c.Post(slices.Repeat([]string{"ECHO " + big}, 20)...)
		if err := conn.CloseWrite(); err != nil {
			t.Fatal(err)
		}
		for range 20 {
			if c.Next().Text != big {
				t.Fatal("a reply is damaged")
			}
		}
		c.Closed()

		slow := sorreltest.Adopt(t, tls.Client(trickle{dial(t, "tcp", r.addr)}, cfg))
		slow.Post("BLPOP q 0", "SUBSCRIBE news")
		r.admin.AwaitInfo("blocked_clients", 1)
		r.admin.Expect("RPUSH q job", ":1")
		slow.Hear("job")
		slow.Hear("subscribe")
		r.admin.Expect("PUBLISH news hello", ":1")
		slow.Hear("hello")
		r.admin.Expect("CLIENT KILL TYPE pubsub", ":1")
		slow.Closed()
	}
	r.admin.Expect("INFO server", "name=tls,bind=127.0.0.1")
}

func TestStalledHandshakesHarmNobody(t *testing.T) {
	r := startTLS(t, "--maxclients", "2")
	for _, sent := range []string{"", "\x16\x03\x01\x02\x00\x01", ""} {
		stalled := sorreltest.Adopt(t, dial(t, "tcp", r.addr))
		if _, err := stalled.Write([]byte(sent)); err != nil {
			t.Fatal(err)
		}
	}
	plain := sorreltest.Adopt(t, dial(t, "tcp", r.addr))
	plain.Post("SET k v")
	plain.Closed()
	r.admin.Expect("EXISTS k", ":0")
	r.expectServed(r.ca.Client(), true)
	full, _ := r.connect(r.ca.Client())
	full.Hear("max number of clients")

	start := time.Now()
	if r.server.Close(); time.Since(start) > 8*time.Second {
		t.Error("closing waited for the handshakes to time out")
	}
}

func TestForgedRecordEndsTheConnection(t *testing.T) {
	r := startTLS(t)
	c, conn := r.connect(r.ca.Client())
	c.Expect("PING", "PONG")
	if _, err := conn.NetConn().Write(append([]byte("\x17\x03\x03\x00\x20"), make([]byte, 32)...)); err != nil {
		t.Fatal(err)
	}
	r.admin.AwaitInfo("connected_clients", 1)
}

func TestClientCertificates(t *testing.T) {
	r := startTLS(t, "--tls-auth-clients", "yes", "--tls-auth-clients-user", "CN", "--user", "app", "on", "+@all")
	app, forged := r.as(r.identity("app", r.ca)), r.as(r.identity("app", r.identity("other", nil)))
	r.expectServed(r.ca.Client(), false)
	r.expectServed(forged, false)
	c, _ := r.connect(app)
	c.Expect("ACL WHOAMI", `"app"`)

	r.admin.Expect("CONFIG SET tls-auth-clients optional requirepass secret", "OK")
	r.expectServed(forged, false)
	r.admin.Expect("ACL SETUSER app off", "OK")
	for _, cfg := range []*tls.Config{r.ca.Client(), app} {
		c, _ = r.connect(cfg)
		c.Expect("PING", "NOAUTH")
	}
	r.admin.Expect("ACL LOG", `"tls-cert".*"username", "app"`)
	r.admin.AwaitInfo("acl_access_denied_tls_cert", 1)
}

func TestTLSReload(t *testing.T) {
	r := startTLS(t)
	open, _ := r.connect(r.ca.Client())
	open.Expect("PING", "PONG")
	renewed := r.identity("server", r.ca) // in the same files
	expectRenewed := func(want bool) {
		t.Helper()
		if state := r.expectServed(r.ca.Client(), true); state.PeerCertificates[0].Equal(renewed.Leaf) != want {
			t.Fatalf("renewed should be %v", want)
		}
	}
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	_, takenPort, _ := net.SplitHostPort(taken.Addr().String())
	reload := "CONFIG SET tls-cert-file " + renewed.CertFile
	r.admin.Expect(reload+" tls-port "+takenPort, "Unable to listen")
	r.admin.Expect(reload+" tls-key-file "+r.ca.KeyFile, "Unable to update TLS.*does not match")
	r.admin.Expect("CONFIG SET timeout 0", "OK")
	expectRenewed(false)
	r.admin.Expect(reload, "OK")
	expectRenewed(true)

	if err := os.WriteFile(renewed.CertFile, []byte("junk"), 0o600); err != nil {
		t.Fatal(err)
	}
	r.admin.Expect(reload, "Unable to update TLS")
	expectRenewed(true)
	r.admin.Expect("CONFIG SET tls-port 0", "OK")
	open.Expect("PING", "PONG")
}

func TestFailedChangeNamesItsSetting(t *testing.T) {
	r := startTLS(t, "--enable-protected-configs", "yes", "--appendonly", "yes", "--dir", t.TempDir())
	_, taken, _ := net.SplitHostPort(r.addr)
	for name, value := range map[string]string{
		"tls-key-file": r.ca.KeyFile, "tls-ciphers": "NONESUCH", "http-port": taken, "dbfilename": "other.rdb",
	} {
		r.admin.Expect("CONFIG SET timeout 5 "+name+" "+value, "related to argument '"+name+"'")
	}
}

func TestTLSAlgorithmsAndSessions(t *testing.T) {
	r := startTLS(t)
	cfg := r.ca.Client()
	cfg.ClientSessionCache = tls.NewLRUClientSessionCache(1)
	for i, want := range []bool{false, true, false} {
		if i == 2 {
			r.clock.Advance(301 * time.Second)
		}
		if r.expectServed(cfg, true).DidResume != want {
			t.Errorf("connection %d: resumed should be %v", i, want)
		}
	}
	r.admin.Expect("CONFIG SET tls-protocols TLSv1.2 tls-ciphers CHACHA20", "OK")
	if got := r.expectServed(cfg, true).CipherSuite; got != tls.TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256 {
		t.Errorf("got %s", tls.CipherSuiteName(got))
	}
	cfg.MinVersion = tls.VersionTLS13
	r.expectServed(cfg, false)
}

func TestRefusalDoesNotHoldUpAccepting(t *testing.T) {
	plain := newPipes()
	launch(t, server.Options{Listener: plain})
	first, second := plain.connect(t, "192.0.2.1"), plain.connect(t, "192.0.2.2")
	second.Hear("DENIED") // while the first has yet to read, and has not timed out
	first.Hear("DENIED")
}

func TestProtectedModeFollowsTheDefaultUser(t *testing.T) {
	plain := newPipes()
	launch(t, server.Options{Listener: plain}, "--requirepass", "ignored", "--user", "default", "on", "nopass", "+@all")
	local := plain.connect(t, "127.0.0.1")
	local.Expect("CONFIG GET bind", `"127.0.0.1 -::1"`)
	plain.connect(t, "192.0.2.1").Hear("DENIED")
	for _, rules := range []string{">secret", "nopass off"} {
		local.Expect("ACL SETUSER default "+rules, "OK")
		plain.connect(t, "192.0.2.1").Expect("PING", "NOAUTH")
	}

	plain = newPipes()
	launch(t, server.Options{Listener: plain}, "--user", "default", "on", ">secret", "+@all")
	remote := plain.connect(t, "192.0.2.1")
	remote.Expect("AUTH secret", "OK")
	remote.Expect("CONFIG GET bind", `"\* -::\*"`)
}
