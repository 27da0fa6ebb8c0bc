package console

import (
	"net"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/sorrel-db/sorrel/internal/remote"
)

const (
	maxLinks = 16
	// sharedLifetime is how long a connection that holds no state is kept while idle.
	sharedLifetime = time.Minute
	clientName     = "sorrel-console"
)

// link is one of a session's connections. While it is busy, one request owns it.
type link struct {
	conn *remote.Conn
	peer netip.Addr
	db   int
	// line names a connection whose state matters, as the workbench's does. Without a name,
	// it serves any request.
	line string
	busy bool
	used time.Time
}

func (l *link) alive() bool { return l.conn.NetConn().SetDeadline(time.Time{}) == nil }

type links struct {
	mu     sync.Mutex
	all    []*link // least recently used first
	closed bool
}

func peerOf(r *http.Request) netip.AddrPort {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr) // the port is only served over TCP
	return peer
}

// connect opens a connection that has the browser's address, and signs it in.
func (c *Console) connect(r *http.Request, s *session) (*link, error) {
	peer := peerOf(r)
	nc, err := c.host.Dial(net.TCPAddrFromAddrPort(peer), r.Context().Value(http.LocalAddrContextKey).(net.Addr))
	if err != nil {
		return nil, err
	}
	l := &link{conn: remote.New(nc, replyLimits()), peer: peer.Addr(), busy: true}
	l.conn.SetTimeout(transferTimeout)
	if _, err := l.conn.Call("HELLO", "3", "AUTH", s.user, s.password, "SETNAME", clientName); err != nil {
		_ = nc.Close()
		return nil, err
	}
	l.conn.SetTimeout(0)
	return l, nil
}

// open returns a new, busy connection of the session.
func (c *Console) open(r *http.Request, s *session, line string) (*link, error) {
	l, err := c.connect(r, s)
	if err != nil {
		return nil, err
	}
	l.line = line
	if err := s.links.add(l); err != nil {
		_ = l.conn.Close()
		return nil, err
	}
	return l, nil
}

// add makes room, if need be, by closing the connection that has been idle longest.
func (ls *links) add(l *link) error {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if ls.closed {
		return signedOut()
	}
	if len(ls.all) >= maxLinks {
		idle := slices.IndexFunc(ls.all, func(l *link) bool { return !l.busy })
		if idle < 0 {
			return failure{http.StatusTooManyRequests, "This session has too many commands under way."}
		}
		oldest := ls.all[idle]
		ls.closeWhere(func(l *link) bool { return l == oldest })
	}
	ls.all = append(ls.all, l)
	return nil
}

// take returns an idle connection of a line and makes it busy, or returns nil.
func (ls *links) take(line string, peer netip.Addr) *link {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	ls.closeWhere(func(l *link) bool { return !l.busy && !l.alive() })
	for _, l := range slices.Backward(ls.all) {
		if !l.busy && l.line == line && l.peer == peer {
			l.busy = true
			return l
		}
	}
	return nil
}

// keep makes a busy connection idle.
func (ls *links) keep(l *link, now time.Time) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if i := slices.Index(ls.all, l); i >= 0 {
		l.busy, l.used = false, now
		ls.all = append(slices.Delete(ls.all, i, i+1), l)
	}
}

func (ls *links) drop(gone *link) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	ls.closeWhere(func(l *link) bool { return l == gone })
}

func (ls *links) closeIdle(now time.Time) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	ls.closeWhere(func(l *link) bool {
		idle := now.Sub(l.used)
		return !l.busy && (idle >= idleLifetime || l.line == "" && idle >= sharedLifetime)
	})
}

// close also ends the commands that are blocked or listening.
func (ls *links) close() {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	ls.closed = true
	ls.closeWhere(func(*link) bool { return true })
}

func (ls *links) closeWhere(match func(*link) bool) {
	ls.all = slices.DeleteFunc(ls.all, func(l *link) bool {
		matches := match(l)
		if matches {
			_ = l.conn.Close()
		}
		return matches
	})
}
