// Package tlsconfig turns the TLS settings, which are written for OpenSSL, into the
// configuration of crypto/tls. It refuses what that cannot honour. The server, replication
// and Sentinel call it.
package tlsconfig

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/youmark/pkcs8"

	"github.com/sorrel-db/sorrel/internal/config"
)

// Server reads the files that the settings name, and returns the server's side of TLS.
// No session of an earlier configuration can be resumed under it.
func Server(cfg *config.Config, clock func() time.Time) (*tls.Config, error) {
	// Small records would help a browser to start sooner; a client needs its whole reply.
	c := &tls.Config{Time: clock, DynamicRecordSizingDisabled: true}
	if err := chooseAlgorithms(c, &cfg.TLS); err != nil {
		return nil, err
	}
	identity, err := loadIdentity(cfg, &cfg.TLS, "tls-")
	if err != nil {
		return nil, err
	}
	c.Certificates = []tls.Certificate{identity}
	if c.ClientCAs, err = loadAuthorities(cfg); err != nil {
		return nil, err
	}
	switch cfg.TLS.AuthClients {
	case "yes":
		c.ClientAuth = tls.RequireAndVerifyClientCert
	case "optional":
		c.ClientAuth = tls.VerifyClientCertIfGiven
	}
	c.SessionTicketsDisabled = !cfg.TLS.SessionCaching
	if cfg.TLS.SessionSeconds > 0 {
		limitSessions(c, int64(cfg.TLS.SessionSeconds))
	}
	return c, nil
}

// Client returns the side of TLS that connects to other servers. As in Redis, a server's
// certificate must come from the authorities, but the names in it are not compared with its
// address: servers learn of each other by IP address.
func Client(cfg *config.Config, clock func() time.Time) (*tls.Config, error) {
	c := &tls.Config{Time: clock, DynamicRecordSizingDisabled: true, InsecureSkipVerify: true}
	t, prefix := cfg.TLS, "tls-"
	if err := chooseAlgorithms(c, &t); err != nil {
		return nil, err
	} else if t.CAFile.Path == "" && t.CADir.Path == "" {
		return nil, errors.New("checking other servers needs 'tls-ca-cert-file' or 'tls-ca-cert-dir'")
	}
	roots, err := loadAuthorities(cfg)
	if err != nil {
		return nil, err
	}
	c.VerifyConnection = func(s tls.ConnectionState) error {
		options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool(), CurrentTime: clock()}
		for _, intermediate := range s.PeerCertificates[1:] { // a client has at least one
			options.Intermediates.AddCert(intermediate)
		}
		_, err := s.PeerCertificates[0].Verify(options)
		return err
	}
	if t.ClientCertFile.Path != "" || t.ClientKeyFile.Path != "" {
		t.CertFile, t.KeyFile, t.KeyPassphrase, prefix = t.ClientCertFile, t.ClientKeyFile, t.ClientKeyPassphrase, "tls-client-"
	}
	if t.CertFile.Path != "" || t.KeyFile.Path != "" {
		identity, err := loadIdentity(cfg, &t, prefix)
		if err != nil {
			return nil, err
		}
		c.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &identity, nil }
	}
	return c, nil
}

// loadIdentity reads the certificate and key of t, whose settings' names start with prefix.
func loadIdentity(cfg *config.Config, t *config.TLS, prefix string) (none tls.Certificate, err error) {
	if t.CertFile.Path == "" || t.KeyFile.Path == "" {
		return none, fmt.Errorf("TLS needs '%[1]scert-file' and '%[1]skey-file'", prefix)
	}
	chain, err := config.ReadFile(cfg.Path(t.CertFile.Path))
	if err != nil {
		return none, fmt.Errorf("%scert-file: %w", prefix, err)
	}
	key, err := config.ReadFile(cfg.Path(t.KeyFile.Path))
	if err == nil {
		key, err = unlock(key, t.KeyPassphrase, prefix+"key-file-pass")
	}
	if err != nil {
		return none, fmt.Errorf("%skey-file: %w", prefix, err)
	}
	identity, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return none, fmt.Errorf("%[1]scert-file and %[1]skey-file: %[2]w", prefix, err)
	}
	return identity, nil
}

// unlock returns the PEM text of a key without its encryption, if it has any.
func unlock(text []byte, passphrase, setting string) ([]byte, error) {
	block, rest := pem.Decode(text)
	for block != nil && !strings.HasSuffix(block.Type, "PRIVATE KEY") {
		block, rest = pem.Decode(rest)
	}
	switch {
	case block == nil || block.Type != "ENCRYPTED PRIVATE KEY" && block.Headers["DEK-Info"] == "":
		return text, nil
	case passphrase == "":
		return nil, fmt.Errorf("the key is encrypted, and '%s' is not set", setting)
	}
	der, err := decrypt(block, []byte(passphrase))
	if err != nil {
		return nil, fmt.Errorf("cannot decrypt the key with '%s': %w", setting, err)
	}
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), nil
}

func decrypt(block *pem.Block, passphrase []byte) (der []byte, err error) {
	if block.Type != "ENCRYPTED PRIVATE KEY" {
		return x509.DecryptPEMBlock(block, passphrase) //nolint:staticcheck // OpenSSL's older format is still in use
	}
	defer func() {
		if recover() != nil { // pkcs8 panics if a length does not fit the cipher
			err = errors.New("it is damaged")
		}
	}()
	key, err := pkcs8.ParsePKCS8PrivateKey(block.Bytes, passphrase)
	if err != nil {
		return nil, err
	}
	return x509.MarshalPKCS8PrivateKey(key)
}

// loadAuthorities never returns a nil pool, for which crypto/tls would trust the system's.
func loadAuthorities(cfg *config.Config) (*x509.CertPool, error) {
	t, pool := &cfg.TLS, x509.NewCertPool()
	if t.CAFile.Path == "" && t.CADir.Path == "" && t.AuthClients != "no" {
		return nil, errors.New("checking clients needs 'tls-ca-cert-file' or 'tls-ca-cert-dir'; otherwise set 'tls-auth-clients no'")
	}
	if t.CAFile.Path != "" {
		text, err := config.ReadFile(cfg.Path(t.CAFile.Path))
		if err != nil {
			return nil, fmt.Errorf("tls-ca-cert-file: %w", err)
		} else if !pool.AppendCertsFromPEM(text) {
			return nil, errors.New("tls-ca-cert-file: it holds no certificate in PEM form")
		}
	}
	if t.CADir.Path != "" {
		if err := addDirectory(pool, cfg.Path(t.CADir.Path)); err != nil {
			return nil, fmt.Errorf("tls-ca-cert-dir: %w", err)
		}
	}
	return pool, nil
}

// addDirectory trusts only the files that OpenSSL would look at: those that "openssl rehash"
// has named by eight hexadecimal digits, a dot and a number.
func addDirectory(pool *x509.CertPool, dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	found := false
	for _, entry := range entries {
		hash, serial, _ := strings.Cut(entry.Name(), ".")
		if len(hash) != 8 || serial == "" || strings.Trim(hash, "0123456789abcdef")+strings.Trim(serial, "0123456789") != "" {
			continue
		}
		text, err := config.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil && !errors.Is(err, os.ErrNotExist) { // a link may outlast its certificate
			return err
		}
		found = pool.AppendCertsFromPEM(text) || found
	}
	if !found {
		return errors.New("it holds no certificate under a hashed name; run 'openssl rehash' on it")
	}
	return nil
}

// limitSessions dates each ticket, and passes over those that are too old.
func limitSessions(c *tls.Config, seconds int64) {
	c.WrapSession = func(cs tls.ConnectionState, s *tls.SessionState) ([]byte, error) {
		s.Extra = [][]byte{binary.BigEndian.AppendUint64(nil, uint64(c.Time().Unix()))}
		return c.EncryptTicket(cs, s)
	}
	c.UnwrapSession = func(ticket []byte, cs tls.ConnectionState) (*tls.SessionState, error) {
		s, err := c.DecryptTicket(ticket, cs)
		if s == nil || c.Time().Unix()-int64(binary.BigEndian.Uint64(s.Extra[0])) > seconds {
			return nil, err
		}
		return s, nil
	}
}
