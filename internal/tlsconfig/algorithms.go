package tlsconfig

import (
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sorrel-db/sorrel/internal/config"
)

func chooseAlgorithms(c *tls.Config, t *config.TLS) (err error) {
	if c.MinVersion, c.MaxVersion, err = parseProtocols(t.Protocols); err != nil {
		return fmt.Errorf("tls-protocols: %w", err)
	}
	if t.Ciphers != "" && c.MinVersion < tls.VersionTLS13 {
		if c.CipherSuites, err = parseCiphers(t.Ciphers); err != nil {
			return fmt.Errorf("tls-ciphers: %w", err)
		}
	}
	if t.CipherSuites != "" && c.MaxVersion == tls.VersionTLS13 {
		for _, name := range []string{"TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384", "TLS_CHACHA20_POLY1305_SHA256"} {
			if !slices.Contains(splitList(t.CipherSuites), name) {
				return fmt.Errorf("tls-ciphersuites: the three suites of TLS 1.3 cannot be turned off, and %s is left out", name)
			}
		}
	}
	return nil
}

func splitList(list string) []string {
	return strings.FieldsFunc(strings.ToUpper(list), func(r rune) bool { return strings.ContainsRune(":, ", r) })
}

func parseProtocols(list string) (oldest, newest uint16, err error) {
	var versions []uint16
	for _, word := range strings.Fields(list) {
		i := slices.Index([]string{"tlsv1", "tlsv1.1", "tlsv1.2", "tlsv1.3"}, strings.ToLower(word))
		if i < 0 {
			return 0, 0, fmt.Errorf("%.40q is none of TLSv1, TLSv1.1, TLSv1.2 and TLSv1.3", word)
		}
		versions = append(versions, tls.VersionTLS10+uint16(i))
	}
	if versions == nil {
		return tls.VersionTLS12, tls.VersionTLS13, nil
	}
	slices.Sort(versions)
	versions = slices.Compact(versions)
	if oldest, newest = versions[0], versions[len(versions)-1]; int(newest-oldest) >= len(versions) {
		return 0, 0, errors.New("a version between two others cannot be left out")
	}
	return oldest, newest, nil
}

// suite is a cipher suite with OpenSSL's name and keywords for it, in capitals.
type suite struct {
	id    uint16
	words []string
}

// suites returns those up to TLS 1.2 that crypto/tls holds to be secure.
func suites() []suite {
	const (
		all   = " ALL DEFAULT HIGH ECDHE EECDH KECDHE KEECDH ECDH "
		ecdsa = all + "ECDSA AECDSA "
		rsa   = all + "ARSA "
		gcm   = " AES AESGCM TLSV1.2"
		cbc   = " AES CBC SHA SHA1 TLSV1 TLSV1.0"
		poly  = "CHACHA20 TLSV1.2"
	)
	of := func(id uint16, words string) suite {
		return suite{id, append(strings.Fields(words), tls.CipherSuiteName(id))}
	}
	return []suite{
		of(tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256, "ECDHE-ECDSA-AES128-GCM-SHA256"+ecdsa+"AES128"+gcm),
		of(tls.TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384, "ECDHE-ECDSA-AES256-GCM-SHA384"+ecdsa+"AES256"+gcm),
		of(tls.TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256, "ECDHE-ECDSA-CHACHA20-POLY1305"+ecdsa+poly),
		of(tls.TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA, "ECDHE-ECDSA-AES128-SHA"+ecdsa+"AES128"+cbc),
		of(tls.TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA, "ECDHE-ECDSA-AES256-SHA"+ecdsa+"AES256"+cbc),
		of(tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256, "ECDHE-RSA-AES128-GCM-SHA256"+rsa+"AES128"+gcm),
		of(tls.TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384, "ECDHE-RSA-AES256-GCM-SHA384"+rsa+"AES256"+gcm),
		of(tls.TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256, "ECDHE-RSA-CHACHA20-POLY1305"+rsa+poly),
		of(tls.TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA, "ECDHE-RSA-AES128-SHA"+rsa+"AES128"+cbc),
		of(tls.TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA, "ECDHE-RSA-AES256-SHA"+rsa+"AES256"+cbc),
	}
}

// absent has OpenSSL's keywords that stand for none of the suites.
const absent = "ANULL ENULL NULL EXP EXPORT LOW MEDIUM COMPLEMENTOFALL COMPLEMENTOFDEFAULT SSLV2 SSLV3 MD5 SHA256 SHA384 " +
	"RC2 RC4 DES 3DES IDEA SEED CAMELLIA ARIA AESCCM AESCCM8 RSA KRSA DH DHE EDH KDHE KEDH ADH AECDH DSS ADSS PSK SRP KRB5"

// parseCiphers reads an OpenSSL cipher list. Suites that it names and that do not exist here
// are simply not offered. An unknown keyword is refused, as it may be meant to exclude some.
func parseCiphers(list string) (chosen []uint16, err error) {
	known := suites()
	var banned []uint16
	for _, item := range splitList(list) {
		if item == "@STRENGTH" {
			continue // like a leading "+" it only orders, which crypto/tls does itself
		}
		ids, err := matching(known, strings.TrimLeft(item, "!-+"))
		switch {
		case err != nil:
			return nil, err
		case item[0] == '!':
			banned = append(banned, ids...)
		case item[0] == '-':
			chosen = without(chosen, ids)
		case item[0] != '+':
			chosen = append(without(chosen, ids), ids...)
		}
	}
	if chosen = without(chosen, banned); len(chosen) == 0 {
		return nil, errors.New("it leaves none of the supported ciphers, which are ECDHE with AES-GCM, ChaCha20 or AES-CBC-SHA")
	}
	return chosen, nil
}

func without(ids, unwanted []uint16) []uint16 {
	return slices.DeleteFunc(ids, func(id uint16) bool { return slices.Contains(unwanted, id) })
}

// matching returns the suites that fit all parts of an item such as "ECDHE+AESGCM".
func matching(known []suite, item string) (ids []uint16, err error) {
	left := slices.Clone(known)
	for word := range strings.SplitSeq(item, "+") {
		fits := func(s suite) bool { return slices.Contains(s.words, word) }
		isName := strings.ContainsAny(word, "-_") && word[0] != '@'
		if !isName && !slices.ContainsFunc(known, fits) && !slices.Contains(strings.Fields(absent), word) {
			return nil, fmt.Errorf("the keyword %.40q is not supported", word)
		}
		left = slices.DeleteFunc(left, func(s suite) bool { return !fits(s) })
	}
	for _, s := range left {
		ids = append(ids, s.id)
	}
	return ids, nil
}
