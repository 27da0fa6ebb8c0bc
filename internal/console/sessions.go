package console

import (
	"crypto/rand"
	"crypto/sha256"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sorrel-db/sorrel/internal/acl"
)

const (
	maxSessions     = 256
	maxUserSessions = 16
	idleLifetime    = 30 * time.Minute
	lifetime        = 12 * time.Hour
)

// session is a browser that has signed in. It keeps the password, because each of its
// connections signs in as any client does.
type session struct {
	id             sessionID
	user, password string
	account        *acl.Account
	started        time.Time
	usedMs         atomic.Int64
	links          links
}

// sessionID is a hash of a session's two secrets, so that the time of a look-up tells nothing
// about them.
type sessionID [sha256.Size]byte

// secrets are what a browser shows. Cookies go to every port of a host, so another service
// there sees the first. The second is kept in the page's own storage, which only this port has.
type secrets struct{ cookie, proof string }

func newSecrets() secrets { return secrets{rand.Text(), rand.Text()} }

func (s secrets) id() sessionID { return sha256.Sum256([]byte(s.cookie + "\n" + s.proof)) }

type sessions struct {
	mu   sync.Mutex
	byID map[sessionID]*session
}

// add reports whether there is room. A user at its own limit loses its least recently used
// session, and never displaces another user's.
func (all *sessions) add(s *session) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	var oldest *session
	own := 0
	for _, other := range all.byID {
		if other.account != s.account {
			continue
		}
		if own++; oldest == nil || other.usedMs.Load() < oldest.usedMs.Load() {
			oldest = other
		}
	}
	if own >= maxUserSessions {
		delete(all.byID, oldest.id)
		oldest.links.close()
	} else if len(all.byID) >= maxSessions {
		return false
	}
	if all.byID == nil {
		all.byID = map[sessionID]*session{}
	}
	all.byID[s.id] = s
	return true
}

func (all *sessions) find(id sessionID) *session {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.byID[id]
}

func (all *sessions) all() []*session {
	all.mu.Lock()
	defer all.mu.Unlock()
	return slices.Collect(maps.Values(all.byID))
}

func (all *sessions) end(s *session) {
	all.mu.Lock()
	defer all.mu.Unlock()
	delete(all.byID, s.id)
	s.links.close()
}

// holds reports whether a session may go on, and ends it if not. It lasts only while its
// password would still sign the same user in.
func (c *Console) holds(s *session) bool {
	now := c.host.Clock()
	if now.Sub(s.started) < lifetime && now.Sub(time.UnixMilli(s.usedMs.Load())) < idleLifetime &&
		c.host.Settings.Current().HTTPConsole && c.host.Users.Authenticate(s.user, []byte(s.password)) == s.account {
		return true
	}
	c.sessions.end(s)
	return false
}
