package access

import (
	"crypto/tls"
	"crypto/x509"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/test/certs"
)

func TestAPublicAuthorityVouchesOnlyForAName(t *testing.T) {
	dir := t.TempDir()
	authority, err := certs.New(dir, "authority", nil)
	if err != nil {
		t.Fatal(err)
	}
	server, err := certs.New(dir, "server", authority)
	if err != nil {
		t.Fatal(err)
	}
	signer, none := authority.Client().RootCAs, x509.NewCertPool()
	const own = "127.0.0.1" // the name in the certificate
	for i, c := range []struct {
		host, sni     string
		named, public *x509.CertPool
		passes        bool
	}{
		{"other.test", "", signer, none, true},
		{"", "", signer, none, true},
		{"", "other.test", signer, none, false},
		{"other.test", "", signer, signer, false},
		{"", "", signer, signer, false},
		{own, "", signer, signer, true},
		{"", own, signer, signer, true},
		{own, "", none, signer, false},
	} {
		state := tls.ConnectionState{ServerName: c.host, PeerCertificates: []*x509.Certificate{server.Leaf}}
		if err := (&Login{ServerName: c.sni}).verify(state, c.named, c.public); (err == nil) != c.passes {
			t.Errorf("case %d gives %v", i, err)
		}
	}
}

func TestURLs(t *testing.T) {
	for text, want := range map[string]URL{
		"redis://h":                     {Host: "h", DB: -1},
		"redis://secret@h:1/":           {Host: "h", Port: "1", Password: "secret", DB: -1},
		"REDISS://u:p%40ss@[::1]:70/12": {Host: "::1", Port: "70", User: "u", Password: "p@ss", DB: 12, TLS: true},
	} {
		if got, err := ParseURL(text); got != want || err != nil {
			t.Errorf("%s gives %+v, %v", text, got, err)
		}
	}
	for _, text := range []string{"h:1", "http://hush@h", "redis://u:hush#@h", "redis://u:1/hush@h", "redis://hush%zz@h"} {
		if _, err := ParseURL(text); err == nil || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s gives %v", text, err)
		}
	}
}

func FuzzParseURL(f *testing.F) {
	f.Add("rediss://u:p@h:1/2")
	f.Fuzz(func(t *testing.T, text string) {
		if u, err := ParseURL(text); err == nil && (u.DB < -1 || strings.Trim(u.Port, "0123456789") != "") {
			t.Errorf("%+v", u)
		}
	})
}
