package server

import (
	"time"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
)

const (
	// smallOutputBytes of replies are tried on the socket before any limit applies, so that
	// a client can still undo a limit that is absurdly low.
	smallOutputBytes = 16 << 10
	// unauthenticatedBytes bounds both buffers of a client that has yet to give the password.
	unauthenticatedBytes = 1 << 20
)

// checkInputLimit closes a client that holds too much input.
func (c *conn) checkInputLimit(bytes int) {
	if int64(bytes) > c.server.settings.Current().ClientQueryBufferLimit || bytes > unauthenticatedBytes && c.session.NeedsAuth() {
		c.session.KillOverLimit("client-query-buffer-limit", engine.Counters{QueryLimitKills: 1})
	}
}

// checkOutputLimit closes a client that is too far behind, counting some bytes that are about
// to be sent, and reports whether it may stay.
func (c *conn) checkOutputLimit(coming int) bool {
	limit, unsent := c.server.settings.Current().OutputLimits[config.ClassNormal], c.Unsent()
	switch {
	case c.session.NeedsAuth():
		limit = config.OutputLimit{Hard: unauthenticatedBytes}
	case c.session.Subscribed():
		limit = c.server.settings.Current().OutputLimits[config.ClassPubSub]
	}
	exceeded := limit.Hard > 0 && unsent+int64(coming) >= limit.Hard
	if limit.Soft == 0 || unsent < limit.Soft {
		c.behind = time.Time{}
	} else if now := c.server.engine.Clock(); c.out.caughtUp.Swap(false) || c.behind.IsZero() {
		c.behind = now
	} else if now.Sub(c.behind) > time.Duration(limit.SoftSeconds)*time.Second {
		exceeded = true
	}
	if exceeded {
		c.session.KillOverLimit("client-output-buffer-limit", engine.Counters{OutputLimitKills: 1})
	}
	return !exceeded
}
