package tlsconfig

import (
	"crypto/tls"
	"io"
	"net"
	"testing"
	"time"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/test/certs"
)

func TestAClientTrustsOnlyItsAuthorities(t *testing.T) {
	dir := t.TempDir()
	issue := func(name string, issuer *certs.Identity) *certs.Identity {
		id, err := certs.New(dir, name, issuer)
		if err != nil {
			t.Fatal(err)
		}
		return id
	}
	ours, theirs := issue("ours", nil), issue("theirs", nil)
	cfg, self := config.Default(), issue("self", ours)
	cfg.TLS.CAFile.Path, cfg.TLS.ClientCertFile.Path, cfg.TLS.ClientKeyFile.Path = ours.CertFile, self.CertFile, self.KeyFile
	client, err := Client(cfg, time.Now)
	if err != nil {
		t.Fatal(err)
	}
	for peer, trusted := range map[*certs.Identity]bool{issue("friend", ours): true, issue("stranger", theirs): false} {
		cfg.TLS.CertFile.Path, cfg.TLS.KeyFile.Path = peer.CertFile, peer.KeyFile
		server, err := Server(cfg, time.Now)
		if err != nil {
			t.Fatal(err)
		}
		near, far := net.Pipe()
		go func() { _, _ = io.WriteString(tls.Server(far, server), "hi"); far.Close() }()
		if !trusted {
			_ = near.SetWriteDeadline(time.Now().Add(time.Second)) // nobody may be reading the alert
		}
		if got, err := io.ReadAll(tls.Client(near, client)); (string(got) == "hi") != trusted {
			t.Errorf("%s: got %q, %v", peer.CertFile, got, err)
		}
		near.Close()
	}
}
