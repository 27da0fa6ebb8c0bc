package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"strconv"
	"time"

	"golang.org/x/term"

	"github.com/sorrel-db/sorrel/internal/cli/access"
	"github.com/sorrel-db/sorrel/internal/remote"
)

const loginUsage = `
Logging in:
  -a, --pass PASSWORD  better given in SORREL_AUTH or REDISCLI_AUTH, where ps does not show it
  --askpass            ask for the password
  --user NAME          an ACL user
  --tls                use TLS, with the system's authorities unless others are named
  --cacert FILE, --cacertdir DIR
                       the authorities to trust
  --cert FILE, --key FILE
                       this client's certificate and key
  --sni NAME           the name to ask for, which the server's certificate must have
  --insecure           accept any certificate
`

// login is the flags that say how to get into a server.
type login struct {
	access.Login
	ask bool
	// fromEnvironment is the password if no other is given.
	fromEnvironment string
}

// loginFlags declares the flags, each with a prefix.
func loginFlags(set *flag.FlagSet, prefix string) *login {
	l := &login{fromEnvironment: os.Getenv("SORREL_SOURCE_AUTH")}
	if prefix == "" {
		l.fromEnvironment = cmp.Or(os.Getenv("SORREL_AUTH"), os.Getenv("REDISCLI_AUTH"))
		set.StringVar(&l.Password, "a", "", "")
	}
	for name, value := range map[string]*string{"pass": &l.Password, "user": &l.User, "sni": &l.ServerName,
		"cacert": &l.CAFile, "cacertdir": &l.CADir, "cert": &l.CertFile, "key": &l.KeyFile} {
		set.StringVar(value, prefix+name, "", "")
	}
	for name, value := range map[string]*bool{"tls": &l.TLS, "insecure": &l.Insecure, "askpass": &l.ask} {
		set.BoolVar(value, prefix+name, false, "")
	}
	return l
}

// options finds the password for a server that the user knows by a name.
func (l *login) options(server string) (remote.Options, error) {
	if l.Password = cmp.Or(l.Password, l.fromEnvironment); l.ask {
		fmt.Fprintf(os.Stderr, "Password for %s: ", server)
		typed, err := term.ReadPassword(int(os.Stdin.Fd()))
		if fmt.Fprintln(os.Stderr); err != nil {
			return remote.Options{}, fmt.Errorf("asking for a password needs a terminal: %w", err)
		}
		l.Password = string(typed)
	}
	return l.Options()
}

// secondsFlag declares a duration that is given in seconds, with decimals.
func secondsFlag(set *flag.FlagSet, d *time.Duration, name string) {
	set.Func(name, "", func(text string) error {
		seconds, err := strconv.ParseFloat(text, 64)
		if err != nil || !(seconds >= 0 && seconds < 1e9) {
			return errors.New("not a number of seconds")
		}
		*d = time.Duration(seconds * float64(time.Second))
		return nil
	})
}
