package bus

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"strconv"
	"testing"

	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/test/certs"
	"github.com/sorrel-db/sorrel/test/testserver"
)

func must[T any](t testing.TB) func(T, error) T {
	return func(value T, err error) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// start returns a bus that takes every node to be at one address, and has an echo service.
func start(t testing.TB, id layout.NodeID, security Security, listener net.Listener, peer string) *Bus {
	b := New(Options{
		Listeners: []net.Listener{listener}, Security: security, Log: slog.New(slog.DiscardHandler),
		Locate: func(layout.NodeID) []string { return []string{peer} }, Met: func(Peer) {},
	})
	b.SetIdentity(Identity{Cluster: "one", Node: id})
	b.HandleCalls("echo", func(_ context.Context, from Peer, request []byte) ([]byte, error) {
		if len(request) == 0 {
			return nil, errors.New("nothing from " + string(from.ID))
		}
		return request, nil
	})
	b.Serve()
	t.Cleanup(b.Close)
	return b
}

func pair(t testing.TB, dialer, listener Security) (a, b *Bus) {
	l := testserver.Listen(t)
	return start(t, "a", dialer, testserver.Listen(t), l.Addr().String()), start(t, "b", listener, l, "")
}

func echo(b *Bus) error {
	_, err := b.Call(context.Background(), "b", "echo", []byte("private words"))
	return err
}

func withTLS(t *testing.T, authority *certs.Identity, name string) Security {
	own := must[*certs.Identity](t)(certs.New(t.TempDir(), name, authority))
	client := authority.Client()
	client.Certificates, client.ServerName = []tls.Certificate{own.Certificate}, "127.0.0.1"
	return Security{ClientTLS: client, ServerTLS: &tls.Config{Certificates: client.Certificates, ClientCAs: client.RootCAs}}
}

func TestWhoGetsIn(t *testing.T) {
	t.Parallel()
	authority := must[*certs.Identity](t)(certs.New(t.TempDir(), "ca", nil))
	certified, anonymous := withTLS(t, authority, "node"), withTLS(t, authority, "other")
	anonymous.ClientTLS.Certificates = nil
	both, secret := certified, Security{Secret: "s"}
	both.Secret = "s"
	for name, c := range map[string]struct {
		dialer, listener Security
		in               bool
	}{
		"loopback": {in: true}, "secret": {secret, secret, true}, "tls": {certified, certified, true}, "both": {both, both, true},
		"wrong secret": {Security{Secret: "t"}, secret, false}, "no secret": {Security{}, secret, false}, "unwanted secret": {secret, Security{}, false},
		"no certificate": {anonymous, certified, false}, "certificate alone": {certified, both, false},
	} {
		a, _ := pair(t, c.dialer, c.listener)
		if err := echo(a); (err == nil) != c.in {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// faraway makes its connections seem to come from another machine.
type faraway struct{ net.Listener }

type farConn struct{ net.Conn }

func (l faraway) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	return farConn{c}, err
}

func (farConn) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1)} }

func TestProtectedMode(t *testing.T) {
	l := testserver.Listen(t)
	a, b := start(t, "a", Security{}, testserver.Listen(t), l.Addr().String()), start(t, "b", Security{}, faraway{l}, "")
	if err := echo(a); !errors.Is(err, errProtected) {
		t.Fatal(err)
	}
	b.SetSecurity(Security{Unprotected: true})
	if err := echo(a); err != nil {
		t.Fatal(err)
	}
}

// A relay that ends TLS on both sides can pass on the dialer's proof, and it must be of no use.
func TestProofIsBoundToItsChannel(t *testing.T) {
	t.Parallel()
	relay, behind := testserver.Listen(t), testserver.Listen(t)
	defer relay.Close()
	secret := Security{Secret: "s"}
	a, _ := start(t, "a", secret, testserver.Listen(t), relay.Addr().String()), start(t, "b", secret, behind, "")
	result := make(chan error)
	go func() { result <- echo(a) }()
	front, back := must[net.Conn](t)(relay.Accept()), must[net.Conn](t)(net.Dial("tcp", behind.Addr().String()))
	defer front.Close()
	defer back.Close()
	g := a.guard.Load()
	if err := errors.Join(g.exchangePreambles(front, false), g.exchangePreambles(back, true)); err != nil {
		t.Fatal(err)
	}
	front, back = tls.Server(front, must[*tls.Config](t)(throwawayServer())), tls.Client(back, must[*tls.Config](t)(g.client()))
	var reply bytes.Buffer
	must[int64](t)(io.CopyN(back, front, 32))
	must[int64](t)(io.CopyN(io.MultiWriter(front, &reply), back, 32))
	if err := <-result; !errors.Is(err, errSecret) || !bytes.Equal(reply.Bytes(), make([]byte, 32)) {
		t.Fatalf("%v; the listener answered %x", err, reply.Bytes())
	}
}

func TestIdentityIsChecked(t *testing.T) {
	a, b := pair(t, Security{}, Security{})
	ctx := context.Background()
	b.HandleStrangers("door", func(_ context.Context, from Peer, _ []byte) ([]byte, error) { return []byte(from.Cluster), nil })
	if _, err := a.Call(ctx, "b", "echo", nil); !errors.Is(err, RemoteError("nothing from a")) {
		t.Fatal(err)
	}
	if _, err := a.Call(ctx, "c", "echo", []byte("x")); err == nil {
		t.Fatal("another node answered")
	}
	for _, cluster := range []string{"two", ""} {
		a.SetIdentity(Identity{Cluster: cluster, Node: "a"})
		b.SetIdentity(Identity{Cluster: map[string]string{"two": "one"}[cluster], Node: "b"})
		address := a.options.Locate("b")[0]
		if _, err := a.Visit(ctx, address, "echo"); err == nil || echo(a) == nil {
			t.Fatalf("a node of cluster %q was served", cluster)
		}
		if got := must[[]byte](t)(must[*Visit](t)(a.Visit(ctx, address, "door")).Call(ctx, nil)); string(got) != cluster {
			t.Fatalf("the door saw %q", got)
		}
	}
}

func TestCallEndsWithItsCaller(t *testing.T) {
	a, b := pair(t, Security{}, Security{})
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan struct{})
	b.HandleCalls("slow", func(ctx context.Context, _ Peer, _ []byte) ([]byte, error) {
		cancel()
		<-ctx.Done()
		close(ended)
		return nil, nil
	})
	if _, err := a.Call(ctx, "b", "slow", nil); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	<-ended
	large := bytes.Repeat([]byte("0123456789"), 100_000)
	if got := must[[]byte](t)(a.Call(context.Background(), "b", "echo", large)); !bytes.Equal(got, large) {
		t.Fatal("a large request came back changed")
	}
}

func TestMessagesKeepOrderAndLimit(t *testing.T) {
	a, b := pair(t, Security{}, Security{})
	got := make(chan string, 5000)
	b.HandleMessages("news", func(_ Peer, message []byte) { got <- string(message) })
	for i := range cap(got) {
		a.Send("b", "news", []byte("n"), []byte(strconv.Itoa(i)))
	}
	for i := range cap(got) {
		if message := <-got; message != "n"+strconv.Itoa(i) {
			t.Fatalf("message %d is %q", i, message)
		}
	}

	mute := testserver.Listen(t) // It never answers, so the queue never drains.
	defer mute.Close()
	c := start(t, "c", Security{}, testserver.Listen(t), mute.Addr().String())
	c.SetQueueLimit(10)
	if first, second := c.Send("b", "news", make([]byte, 20)), c.Send("b", "news", nil); !first || second || c.Stats().Dropped != 1 {
		t.Fatalf("accepted: %v, %v; %+v", first, second, c.Stats())
	}
}

func TestSilentConnectionsKeepNobodyOut(t *testing.T) {
	t.Parallel()
	a, _ := pair(t, Security{}, Security{})
	for range maxGreeting + 10 {
		defer must[net.Conn](t)(net.Dial("tcp", a.options.Locate("b")[0])).Close()
	}
	// The newcomer itself can be the oldest, if the silent ones are slow to be counted.
	if err := echo(a); err != nil && echo(a) != nil {
		t.Fatal(err)
	}
}

// script is a connection that reads fixed bytes.
type script struct {
	net.Conn
	in io.Reader
}

func (s script) Read(p []byte) (int, error) { return s.in.Read(p) }
func (script) Write(p []byte) (int, error)  { return len(p), nil }

func FuzzHandshake(f *testing.F) {
	greeting, _ := appendFrame([]byte(preamble+"\x00"), []byte(`{"Cluster":"one","Service":"echo"}`))
	f.Add(greeting)
	f.Add([]byte(preamble + "\x00\xff\xff\xff\xff"))
	f.Add([]byte(preamble + "\x01\x16\x03\x01\x00\x01x"))
	f.Add([]byte("RCmb\x00\x00\x08\xd0\x00\x01\x1b\x58\x00\x02"))
	open, locked := pair(f, Security{Unprotected: true}, Security{Secret: "s"})
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, b := range []*Bus{open, locked} {
			end, _ := net.Pipe()
			c, _, err := b.accept(script{end, bytes.NewReader(data)})
			if err == nil {
				if b == locked || c.Peer.Cluster != "one" {
					t.Fatalf("accepted %+v", c.Peer)
				}
				_, _ = c.ReadFrame()
				_ = c.Close()
			}
		}
	})
}
