// Package access turns what a user says about a server (a URL, a login, TLS files) into the options
// of a connection. The command-line tools call it.
package access

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/sorrel-db/sorrel/internal/remote"
)

// Login is how to get into a server, or into every node of a cluster.
type Login struct {
	User, Password string

	TLS, Insecure                    bool
	ServerName                       string
	CAFile, CADir, CertFile, KeyFile string
}

// Options reads the TLS files, and returns the options for connections.
func (l *Login) Options() (o remote.Options, err error) {
	o = remote.Options{User: l.User, Password: l.Password}
	if l.TLS {
		o.TLS, err = l.tlsConfig()
	} else if l.Insecure || l.ServerName+l.CAFile+l.CADir+l.CertFile+l.KeyFile != "" {
		err = errors.New("the TLS flags need --tls")
	}
	return o, err
}

// tlsConfig compares names under the system's authorities, who sign for anybody. Under the user's
// own it does so only on request, since the nodes of a cluster are reached by their IP addresses.
func (l *Login) tlsConfig() (*tls.Config, error) {
	c := &tls.Config{ServerName: l.ServerName, InsecureSkipVerify: l.Insecure}
	if (l.CertFile == "") != (l.KeyFile == "") {
		return nil, errors.New("a client's certificate and its key go together")
	} else if l.CertFile != "" {
		identity, err := tls.LoadX509KeyPair(l.CertFile, l.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("the client's certificate: %w", err)
		}
		c.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &identity, nil }
	}
	if l.Insecure || l.CAFile+l.CADir == "" {
		return c, nil
	}
	roots, err := l.authorities()
	c.InsecureSkipVerify = true
	c.VerifyConnection = func(s tls.ConnectionState) error { return l.verify(s, roots, nil) }
	return c, err
}

// verify checks a server's certificate against the authorities that the user has named. Those may
// include public ones, as a system's bundle does; nil stands for the system's.
func (l *Login) verify(s tls.ConnectionState, named, public *x509.CertPool) error {
	leaf := s.PeerCertificates[0] // a client is shown at least one
	options := x509.VerifyOptions{DNSName: l.ServerName, Roots: named, Intermediates: x509.NewCertPool()}
	for _, intermediate := range s.PeerCertificates[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	if _, err := leaf.Verify(options); err != nil || l.ServerName != "" {
		return err
	}
	mismatch := errors.New("the system's authorities sign for anybody, so their certificates need a host's name or --sni")
	if s.ServerName != "" { // it is empty for an IP address
		if mismatch = leaf.VerifyHostname(s.ServerName); mismatch == nil {
			return nil
		}
	}
	options.Roots = public
	if chains, _ := leaf.Verify(options); len(chains) > 0 {
		return mismatch
	}
	return nil
}

func (l *Login) authorities() (*x509.CertPool, error) {
	pool, found := x509.NewCertPool(), false
	if l.CAFile != "" {
		text, err := os.ReadFile(l.CAFile)
		if err != nil {
			return nil, err
		}
		found = pool.AppendCertsFromPEM(text)
	}
	if l.CADir != "" {
		entries, err := os.ReadDir(l.CADir)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			text, _ := os.ReadFile(filepath.Join(l.CADir, entry.Name())) // it may hold other things too
			found = pool.AppendCertsFromPEM(text) || found
		}
	}
	if !found {
		return nil, fmt.Errorf("there is no PEM certificate in %s", strings.TrimSpace(l.CAFile+" "+l.CADir))
	}
	return pool, nil
}

// URL is what a redis:// URL says. What it leaves out is empty, and DB is then -1.
type URL struct {
	Host, Port, User, Password string
	DB                         int
	TLS                        bool
}

// ParseURL reads redis://[[user:]password@]host[:port][/db]. Its errors never quote the text.
func ParseURL(text string) (URL, error) {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Opaque != "" || parsed.RawQuery+parsed.Fragment != "" {
		return URL{}, errors.New("the URL is not redis://[[user:]password@]host[:port][/db]; write a password's punctuation as %XX")
	}
	u := URL{Host: parsed.Hostname(), Port: parsed.Port(), DB: -1}
	switch parsed.Scheme {
	case "rediss", "valkeys":
		u.TLS = true
	case "redis", "valkey":
	default:
		return URL{}, errors.New("the URL begins with neither redis:// nor rediss://")
	}
	if password, both := parsed.User.Password(); both {
		u.User, u.Password = parsed.User.Username(), password
	} else {
		u.Password = parsed.User.Username()
	}
	if path := strings.TrimPrefix(parsed.Path, "/"); path != "" {
		if u.DB, err = strconv.Atoi(path); err != nil || u.DB < 0 {
			return URL{}, errors.New("the URL's path is not the number of a database")
		}
	}
	return u, nil
}
