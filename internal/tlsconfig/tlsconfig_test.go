package tlsconfig

import (
	"bytes"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/youmark/pkcs8"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/test/certs"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestSettings(t *testing.T) {
	dir := t.TempDir()
	id := must(certs.New(dir, "own", nil))
	cert, pass := must(os.ReadFile(id.CertFile)), []byte("hunter2")
	locked := must(pkcs8.MarshalPrivateKey(id.PrivateKey, pass, nil))
	legacy := must(x509.EncryptPEMBlock(rand.Reader, "PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(id.PrivateKey)), pass, x509.PEMCipherAES256)) //nolint:staticcheck // the format under test
	for name, content := range map[string][]byte{
		"windows.crt":       append([]byte("\ufeff"), bytes.ReplaceAll(cert, []byte("\n"), []byte("\r\n"))...),
		"locked.key":        pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY", Bytes: locked}),
		"legacy.key":        pem.EncodeToMemory(legacy),
		"hashed/0a1b2c3d.0": cert,
	} {
		path := filepath.Join(dir, name)
		must(0, os.MkdirAll(filepath.Dir(path), 0o700))
		must(0, os.WriteFile(path, content, 0o600))
	}
	for args, want := range map[string]string{
		"--tls-cert-file windows.crt --tls-ca-cert-file windows.crt": "",
		"--tls-key-file locked.key --tls-key-file-pass hunter2":      "",
		"--tls-key-file legacy.key --tls-key-file-pass hunter2":      "",
		"--tls-key-file locked.key --tls-key-file-pass hunter3":      "cannot decrypt",
		"--tls-key-file locked.key":                                  "is encrypted",
		"--tls-cert-file hashed":                                     "not a regular file",
		"--tls-auth-clients optional":                                "needs 'tls-ca-cert-file'",
		"--tls-auth-clients yes --tls-ca-cert-dir hashed":            "",
		"--tls-ca-cert-dir .":                                        "openssl rehash",
		"--tls-ca-cert-file own.key":                                 "no certificate",
		"--tls-protocols SSLv3":                                      "none of",
		"--tls-ciphers DHE-RSA-AES256-GCM-SHA384":                    "leaves none",
		"--tls-ciphers HIGH:!NEWFANGLED":                             "not supported",
		"--tls-ciphers DEFAULT:@SECLEVEL=3":                          "not supported",
		"--tls-ciphersuites TLS_AES_256_GCM_SHA384":                  "cannot be turned off",
	} {
		base := []string{"--dir", dir, "--tls-cert-file", "own.crt", "--tls-key-file", "own.key", "--tls-auth-clients", "no"}
		_, err := Server(must(config.Load(append(base, strings.Fields(args)...), nil)).Current(), time.Now)
		if (err == nil) != (want == "") || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter")) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
	if _, _, err := parseProtocols("TLSv1.1 TLSv1.3"); err == nil {
		t.Error("took versions with a gap")
	}
}

func TestCipherLists(t *testing.T) {
	for list, want := range map[string]int{
		"DEFAULT:!MEDIUM": 10, "HIGH:!aNULL:!MD5:!SHA1": 6, "EECDH+AESGCM:EDH+AESGCM": 4, "!ECDSA,ALL,-AES,AES256": 3,
		"ECDHE-RSA-AES128-GCM-SHA256 DHE-RSA-AES128-GCM-SHA256:+HIGH:@STRENGTH": 1,
	} {
		if got, err := parseCiphers(list); len(got) != want {
			t.Errorf("%s: got %d suites (%v), want %d", list, len(got), err, want)
		}
	}
}

func FuzzCiphers(f *testing.F) {
	f.Add("HIGH:!aNULL:-ECDHE+AES128, +x_y")
	f.Fuzz(func(t *testing.T, list string) {
		ids, err := parseCiphers(list)
		if err == nil && len(ids) == 0 {
			t.Fatal("an empty choice would stand for the defaults")
		}
		for _, id := range ids {
			if !slices.ContainsFunc(tls.CipherSuites(), func(s *tls.CipherSuite) bool { return s.ID == id }) {
				t.Fatalf("%s is not secure", tls.CipherSuiteName(id))
			}
		}
	})
}
