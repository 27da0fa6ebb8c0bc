package bus

// A connection starts in the clear with a preamble from each side, which names its kind of
// protection. Both must be the same, so nobody can talk a node down to a weaker kind.
//
// With a secret alone, TLS 1.3 runs with a throwaway certificate that nobody checks, which gives
// an encrypted channel to an unknown party. Each side then proves the secret by an HMAC over key
// material exported from that very channel, so a proof is useless on any other, and whoever
// sits in the middle is found out.
//
// The side that dials proves first. Somebody who listens, or who connects to the port, thus gets
// nothing against which to test guesses. Only somebody who can answer in a node's place gets a
// proof, and pays one run of Argon2id for each guess.

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"sync"

	"golang.org/x/crypto/argon2"
)

// Security is how a node protects its bus. All nodes need the same kind of protection.
type Security struct {
	// Secret is what every node must know, if it is not empty.
	Secret string
	// ServerTLS and ClientTLS are both set if the bus uses the node's certificates. Unless there
	// is a Secret as well, a client's certificate is required whatever ServerTLS says.
	ServerTLS, ClientTLS *tls.Config
	// Unprotected allows connections beyond loopback when there is neither.
	Unprotected bool
}

// denial is a reason to refuse a connection that an operator should hear of.
type denial string

func (d denial) Error() string { return string(d) }

// Denied reports whether an error says that two nodes' settings keep them apart, so that trying
// again is of no use.
func Denied(err error) bool {
	return errors.Is(err, errNotBus) || errors.Is(err, errProtected) || errors.Is(err, errMismatch) || errors.Is(err, errSecret)
}

const (
	errNotBus    denial = "the other side is not the cluster bus of a Sorrel node"
	errProtected denial = "a bus without cluster-secret or tls-cluster serves only loopback, unless protected-mode is off"
	errMismatch  denial = "the nodes differ in whether they use cluster-secret or tls-cluster"
	errSecret    denial = "the nodes do not have the same cluster-secret"
)

const (
	preamble = "SORREL-BUS-1"
	// The byte after the preamble is made of these.
	withSecret, withCertificates, withoutWelcome = 1, 2, 4

	argonPasses, argonKiB = 2, 19 << 10
)

// guard is a Security made ready for use. What costs time is left to the first connection.
type guard struct {
	kind           byte
	unprotected    bool
	client, server func() (*tls.Config, error)
	key            func() []byte
}

// SetSecurity changes the protection of new connections.
func (b *Bus) SetSecurity(s Security) {
	g := &guard{unprotected: s.Unprotected, server: sync.OnceValues(throwawayServer)}
	g.client = func() (*tls.Config, error) {
		return &tls.Config{MinVersion: tls.VersionTLS13, InsecureSkipVerify: true}, nil
	}
	if s.Secret != "" {
		g.kind |= withSecret
		g.key = sync.OnceValue(func() []byte {
			return argon2.IDKey([]byte(s.Secret), []byte(preamble+" secret"), argonPasses, argonKiB, 1, sha256.Size)
		})
	}
	if s.ServerTLS != nil {
		g.kind |= withCertificates
		server := s.ServerTLS.Clone()
		if s.Secret == "" {
			server.ClientAuth = tls.RequireAndVerifyClientCert
		}
		g.server = func() (*tls.Config, error) {
			if s.Secret == "" && server.ClientCAs == nil {
				return nil, denial("tls-cluster needs tls-ca-cert-file, tls-ca-cert-dir or cluster-secret")
			}
			return server, nil
		}
		g.client = func() (*tls.Config, error) { return s.ClientTLS, nil }
	}
	b.guard.Store(g)
}

func throwawayServer() (*tls.Config, error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	blank := &x509.Certificate{}
	der, err := x509.CreateCertificate(rand.Reader, blank, blank, public, private)
	return &tls.Config{
		MinVersion: tls.VersionTLS13, SessionTicketsDisabled: true,
		Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}},
	}, err
}

// secure returns the connection once the other side has shown that it may use the bus.
func (g *guard) secure(conn net.Conn, dialed bool) (net.Conn, error) {
	if err := g.exchangePreambles(conn, dialed); err != nil || g.kind == 0 {
		return conn, err
	}
	configure, wrap := g.server, tls.Server
	if dialed {
		configure, wrap = g.client, tls.Client
	}
	config, err := configure()
	if err != nil {
		return nil, err
	}
	channel := wrap(conn, config)
	if err := channel.Handshake(); err != nil {
		return nil, denial("the TLS handshake failed: " + err.Error())
	}
	if g.kind&withSecret != 0 {
		return channel, g.exchangeProofs(channel, dialed)
	}
	return channel, nil
}

func (g *guard) exchangePreambles(conn net.Conn, dialed bool) error {
	mine := g.kind
	if mine == 0 && !g.unprotected && !isLoopback(conn.RemoteAddr()) {
		mine = withoutWelcome
	}
	say := func() error { _, err := conn.Write(append([]byte(preamble), mine)); return err }
	if dialed {
		if err := say(); err != nil {
			return err
		}
	}
	var heard [len(preamble) + 1]byte
	if _, err := io.ReadFull(conn, heard[:]); err != nil {
		return err
	}
	if string(heard[:len(preamble)]) != preamble {
		return errNotBus
	}
	if !dialed {
		if err := say(); err != nil {
			return err
		}
	}
	switch theirs := heard[len(preamble)]; {
	case (mine|theirs)&withoutWelcome != 0:
		return errProtected
	case mine != theirs:
		return errMismatch
	}
	return nil
}

func (g *guard) exchangeProofs(channel *tls.Conn, dialed bool) error {
	state := channel.ConnectionState()
	binding, err := state.ExportKeyingMaterial("EXPORTER-sorrel-bus", nil, sha256.Size)
	if err != nil {
		return err
	}
	proof := func(role string) []byte {
		mac := hmac.New(sha256.New, g.key())
		mac.Write(append([]byte(role), binding...))
		return mac.Sum(nil)
	}
	mine, wanted := proof("listener"), proof("dialer")
	if dialed {
		mine, wanted = wanted, mine
		if _, err := channel.Write(mine); err != nil {
			return err
		}
	}
	theirs := make([]byte, sha256.Size)
	if _, err := io.ReadFull(channel, theirs); err != nil {
		return err
	}
	right := hmac.Equal(theirs, wanted)
	if !dialed {
		if !right {
			clear(mine) // This tells the dialer that it has failed, and nothing else.
		}
		_, err = channel.Write(mine)
	}
	if !right {
		return errSecret
	}
	return err
}

func isLoopback(address net.Addr) bool { return net.ParseIP(hostOf(address)).IsLoopback() }

func hostOf(address net.Addr) string {
	host, _, _ := net.SplitHostPort(address.String())
	return host
}
