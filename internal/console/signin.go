package console

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/sorrel-db/sorrel/internal/remote"
)

const proofHeader = "Sorrel-Proof"

func signedOut() error {
	return failure{http.StatusUnauthorized, "The session has ended. Sign in again."}
}

type identity struct {
	User  byteString `json:"user,omitempty"`
	Proof string     `json:"proof,omitempty"`
	// Open says that the default user needs no password.
	Open bool `json:"open,omitempty"`
}

// cookie is named after the port, so that the consoles of two servers on one host keep theirs apart.
func cookie(r *http.Request, value string) *http.Cookie {
	return &http.Cookie{
		Name: "sorrel-" + (&url.URL{Host: r.Host}).Port(), Value: value, Path: "/api/",
		HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: strings.HasPrefix(r.Header.Get("Origin"), "https:"),
	}
}

// sessionOf returns nil unless the request is from a browser that is signed in.
func (c *Console) sessionOf(r *http.Request) *session {
	for _, given := range r.CookiesNamed(cookie(r, "").Name) {
		if s := c.sessions.find(secrets{given.Value, r.Header.Get(proofHeader)}.id()); s != nil && c.holds(s) {
			s.usedMs.Store(c.host.Clock().UnixMilli())
			return s
		}
	}
	return nil
}

func (c *Console) signedIn(handle func(http.ResponseWriter, *http.Request, *session) error) endpoint {
	return func(w http.ResponseWriter, r *http.Request) error {
		s := c.sessionOf(r)
		if s == nil {
			return signedOut()
		}
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(transferTimeout))
		err := handle(w, r, s)
		if err != nil && !c.holds(s) {
			return signedOut()
		}
		return err
	}
}

func (c *Console) describeSession(w http.ResponseWriter, r *http.Request) error {
	who := identity{Open: c.host.Users.Default().Open()}
	if s := c.sessionOf(r); s != nil {
		who.User = byteString(s.user)
	}
	return answer(w, who)
}

func (c *Console) signIn(w http.ResponseWriter, r *http.Request) error {
	given, err := decode[struct{ User, Password byteString }](w, r, maxSignInBytes)
	if err != nil {
		return err
	}
	now, peer, keys := c.host.Clock(), peerOf(r).Addr(), newSecrets()
	if !c.attempts.begin(peer, now) {
		w.Header().Set("Retry-After", strconv.Itoa(int(failureWindow.Seconds())))
		return failure{http.StatusTooManyRequests, "Too many attempts have failed. Try again in a minute."}
	}
	s := &session{id: keys.id(), user: cmp.Or(string(given.User), "default"), password: string(given.Password), started: now}
	s.usedMs.Store(now.UnixMilli())
	// The engine judges the password, so that a wrong one is counted and appears in ACL LOG.
	l, err := c.connect(r, s)
	if err == nil {
		_ = l.conn.Close()
		s.account = c.host.Users.Authenticate(s.user, []byte(s.password))
	} else if refusal, _ := errors.AsType[remote.Refusal](err); !strings.HasPrefix(string(refusal), "WRONGPASS") {
		c.attempts.forgive(peer)
		return err
	}
	if s.account == nil {
		return failure{http.StatusUnauthorized, "The user or password is wrong, or the user is disabled."}
	}
	if c.attempts.forgive(peer); !c.sessions.add(s) {
		return failure{http.StatusServiceUnavailable, "The console has too many sessions."}
	}
	http.SetCookie(w, cookie(r, keys.cookie))
	return answer(w, identity{User: byteString(s.user), Proof: keys.proof})
}

func (c *Console) signOut(w http.ResponseWriter, r *http.Request, s *session) error {
	c.sessions.end(s)
	gone := cookie(r, "")
	gone.MaxAge = -1
	http.SetCookie(w, gone)
	return answer(w, identity{})
}
