// Package certs makes throwaway certificates for tests and benchmarks.
package certs

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"
)

// Identity is a certificate for 127.0.0.1 with its key, also as PEM files.
type Identity struct {
	tls.Certificate
	CertFile, KeyFile string
}

// New makes an identity with a common name, and its files in dir. Without an issuer it is
// an authority that signs itself.
func New(dir, name string, issuer *Identity) (*Identity, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(30, 0, 0),
		IsCA: issuer == nil, BasicConstraintsValid: true,
	}
	signer := tls.Certificate{Leaf: template, PrivateKey: key}
	if issuer != nil {
		signer = issuer.Certificate
	}
	cert, certErr := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	private, keyErr := x509.MarshalPKCS8PrivateKey(key)
	id := &Identity{CertFile: filepath.Join(dir, name+".crt"), KeyFile: filepath.Join(dir, name+".key")}
	if err := errors.Join(certErr, keyErr, write(id.CertFile, "CERTIFICATE", cert), write(id.KeyFile, "PRIVATE KEY", private)); err != nil {
		return nil, err
	}
	id.Certificate, err = tls.LoadX509KeyPair(id.CertFile, id.KeyFile)
	return id, err
}

func write(path, kind string, der []byte) error {
	return os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600)
}

// Client returns the configuration of a client that trusts the identity as its authority.
func (id *Identity) Client() *tls.Config {
	roots := x509.NewCertPool()
	roots.AddCert(id.Leaf)
	return &tls.Config{RootCAs: roots, ServerName: "127.0.0.1"}
}
