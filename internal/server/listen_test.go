package server_test

import (
	"net"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/server"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

func launch(t *testing.T, opts server.Options, args ...string) *server.Server {
	t.Helper()
	settings, err := config.Load(append([]string{"--dir", t.TempDir(), "--save", ""}, args...), nil)
	if err != nil {
		t.Fatal(err)
	}
	s, err := server.Start(settings, opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

func dial(t *testing.T, network, address string) net.Conn {
	t.Helper()
	conn, err := net.Dial(network, address)
	if err != nil {
		t.Fatal(err)
	}
	return conn
}

func TestDefaultBindIsLoopback(t *testing.T) {
	s := launch(t, server.Options{}, "--port", sorreltest.FreePort(t))
	c := sorreltest.Connect(t, s.Addresses()[0].String())
	// Neither change may open the server to other hosts.
	c.Expect("CONFIG SET protected-mode no requirepass secret", "OK")
	c.Expect("CONFIG SET port "+sorreltest.FreePort(t), "OK")
	for _, address := range s.Addresses() {
		if !address.(*net.TCPAddr).IP.IsLoopback() {
			t.Fatalf("listens on %v", address)
		}
		sorreltest.Connect(t, address.String()).Expect("AUTH secret", "OK")
	}
}

func TestIPv6(t *testing.T) {
	l, err := net.Listen("tcp6", "[::1]:0")
	if err != nil {
		t.Skip("no IPv6 loopback:", err)
	}
	l.Close()
	port := sorreltest.FreePort(t)
	s := launch(t, server.Options{}, "--port", port, "--bind", "127.0.0.1")
	sorreltest.Connect(t, "127.0.0.1:"+port).Expect("CONFIG SET bind ::1", "OK")
	sorreltest.Connect(t, "[::1]:"+port).Expect("CLIENT INFO", `laddr=\[::1\]:`+port)
	if all := s.Addresses(); len(all) != 1 {
		t.Errorf("listens on %v", all)
	}
}

func TestUnixSocket(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	stale, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	if err != nil {
		t.Skip("no Unix sockets:", err)
	}
	stale.SetUnlinkOnClose(false)
	stale.Close()
	s := launch(t, server.Options{}, "--port", "0", "--unixsocket", path, "--unixsocketperm", "700")
	sorreltest.Adopt(t, dial(t, "unix", path)).Expect("CLIENT INFO", "flags=U ")
	if info, err := os.Stat(path); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o700 {
		t.Errorf("the socket is %v, %v", info, err)
	}
	s.Close()
	if _, err := os.Stat(path); err == nil {
		t.Error("the socket outlives the server")
	}
}

func TestChangeOfPort(t *testing.T) {
	first := sorreltest.FreePort(t)
	s := launch(t, server.Options{}, "--port", first, "--bind", "127.0.0.1")
	c := sorreltest.Connect(t, "127.0.0.1:"+first)

	_, taken, _ := net.SplitHostPort(sorreltest.Start(t).Addr)
	c.Expect("CONFIG SET port "+taken, "Unable to listen on this port")
	sorreltest.Connect(t, "127.0.0.1:"+first).Expect("CONFIG GET port", first)

	second := sorreltest.FreePort(t)
	c.Expect("CONFIG SET port "+second, "OK")
	sorreltest.Connect(t, "127.0.0.1:"+second).Expect("INFO server", "tcp_port:"+second)
	c.Expect("PING", "PONG")
	if all := s.Addresses(); len(all) != 1 {
		t.Errorf("listens on %v", all)
	}
}

// pipes is a listener whose connections exist only in memory, and claim any origin.
type pipes struct {
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

type pipeEnd struct {
	net.Conn
	origin net.Addr
}

func newPipes() *pipes { return &pipes{conns: make(chan net.Conn), closed: make(chan struct{})} }

func (p pipeEnd) RemoteAddr() net.Addr { return p.origin }

func (p *pipes) Accept() (net.Conn, error) {
	select {
	case conn := <-p.conns:
		return conn, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

func (p *pipes) Close() error {
	p.once.Do(func() { close(p.closed) })
	return nil
}

func (p *pipes) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)} }

func (p *pipes) connect(t *testing.T, ip string) sorreltest.Client {
	near, far := net.Pipe()
	p.conns <- pipeEnd{far, &net.TCPAddr{IP: net.ParseIP(ip), Port: 1}}
	return sorreltest.Adopt(t, near)
}

func TestProtectedMode(t *testing.T) {
	const elsewhere = "192.0.2.1"
	l := newPipes()
	launch(t, server.Options{Listener: l}, "--enable-debug-command", "local", "--enable-protected-configs", "local")
	stranger := l.connect(t, elsewhere)
	stranger.Hear("^-DENIED")
	stranger.Closed()

	local := l.connect(t, "::ffff:127.0.0.1")
	local.Expect("DEBUG CHECK", "OK")
	local.Expect("CONFIG SET requirepass secret", "OK")
	stranger = l.connect(t, elsewhere)
	stranger.Expect("GET k", "^-NOAUTH")
	stranger.Expect("AUTH secret", "OK")
	stranger.Expect("DEBUG CHECK", "not allowed")
	stranger.Expect("CONFIG SET dir .", "protected config")
}

func TestAnyNetConn(t *testing.T) {
	l := newPipes()
	launch(t, server.Options{Listener: l})
	c, other := l.connect(t, "127.0.0.1"), l.connect(t, "127.0.0.1")
	value := strings.Repeat("0123456789", 300_000)
	c.Post("SET k "+value, "GET k", "WAIT 1 0", "PING")
	if c.Hear("OK"); c.Next().Text != value {
		t.Error("the value came back changed")
	}
	other.AwaitInfo("blocked_clients", 1)
	other.Expect("CLIENT UNBLOCK 1", ":1")
	c.Hear(":0")
	c.Hear("PONG")
	other.Expect("CLIENT KILL ID 1", ":1")
	c.Closed()
	other.Expect("QUIT", "OK")
	other.Closed()
}

func TestCloseEndsEveryGoroutine(t *testing.T) {
	s := launch(t, server.Options{}, "--port", sorreltest.FreePort(t), "--profile-port", sorreltest.FreePort(t), "--enable-debug-command", "yes")
	connect := func() sorreltest.Client { return sorreltest.Connect(t, s.Addresses()[0].String()) }
	c := connect()
	c.Expect("SETRANGE big 30000000 x", ":30000001")
	connect().Post("GET big")
	connect().Post("WAIT 1 1000000")
	connect().Expect("MONITOR", "OK")
	c.Expect("CLIENT PAUSE 1000000 WRITE", "OK")
	connect().Post("SET k v")
	c.AwaitInfo("blocked_clients", 2)
	c.Post("DEBUG SLEEP 1000")
	s.Close()
	sorreltest.Await(t, "the server's goroutines to end", func() bool {
		stacks := make([]byte, 1<<20)
		stacks = stacks[:runtime.Stack(stacks, true)]
		// Only the lines that name functions count: under -trimpath, this file's path would match too.
		functions := regexp.MustCompile(`(?m)^\t.*|/internal/server_test\.`).ReplaceAllString(string(stacks), "")
		return !strings.Contains(functions, "sorrel-db/sorrel/internal/")
	})
}
