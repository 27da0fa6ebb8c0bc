package tracking

import (
	"slices"
	"sync/atomic"

	"github.com/sorrel-db/sorrel/internal/pubsub"
)

// Options say what a client wants to hear, and where.
type Options struct {
	// Broadcast asks for all changes under the client's prefixes, whatever it has read.
	Broadcast bool
	// With OptIn, only the reads that the client marks are remembered; with OptOut, only
	// the others.
	OptIn, OptOut bool
	// NoLoop leaves out the client's own changes.
	NoLoop bool
	// Redirect is the ID of the client that gets the invalidations instead, or 0.
	Redirect int64
}

// State describes a client's tracking. The zero value means that it is off.
type State struct {
	On bool
	Options
	// Broken says that an invalidation has found the target of Redirect gone.
	Broken bool
}

// RedirectID returns Redirect, or -1 if tracking is off.
func (s State) RedirectID() int64 {
	if !s.On {
		return -1
	}
	return s.Redirect
}

// Client is one client from when it turns tracking on until it turns it off. Only the
// goroutine that runs the client's commands calls it.
type Client struct {
	// Marked says that the running command is excepted, under OptIn or OptOut.
	Marked bool

	table    *Table
	route    atomic.Pointer[route] // nil once it is off
	prefixes []string              // sorted
	bytes    int64
}

type route struct {
	Options
	own, target *pubsub.Mailbox
	broken      atomic.Bool
}

// Join returns a new client, which Configure turns on.
func (t *Table) Join() *Client {
	c := &Client{table: t}
	t.clients.Add(1)
	t.audience.add(c, nil)
	return c
}

// Configure sets the options, the client's own mailbox and the one for its invalidations.
func (c *Client) Configure(opts Options, own, target *pubsub.Mailbox) {
	c.route.Store(&route{Options: opts, own: own, target: target})
}

// Leave turns tracking off for good. The table forgets the client's keys lazily.
func (c *Client) Leave() {
	c.route.Store(nil)
	c.table.audience.remove(c)
	c.prefixes = nil
	c.table.clients.Add(-1)
}

// State describes the client, which may be nil.
func (c *Client) State() State {
	if c == nil {
		return State{}
	}
	r := c.route.Load()
	return State{On: true, Options: r.Options, Broken: r.broken.Load()}
}

// Remembers reports whether what the running command reads is to be tracked.
func (c *Client) Remembers() bool {
	r := c.route.Load()
	return !r.Broadcast && (!r.OptIn || c.Marked) && (!r.OptOut || !c.Marked)
}

// Prefixes returns the prefixes of a client, which may be nil, sorted. The slice is the
// client's own.
func (c *Client) Prefixes() []string {
	if c == nil {
		return nil
	}
	return c.prefixes
}

// AddPrefixes has the client told of all changes to keys that start with the prefixes.
func (c *Client) AddPrefixes(prefixes []string) {
	c.table.audience.add(c, prefixes)
	c.prefixes = append(c.prefixes, prefixes...)
	slices.Sort(c.prefixes)
	c.prefixes, c.bytes = slices.Compact(c.prefixes), 0
	for _, prefix := range c.prefixes {
		c.bytes += int64(len(prefix)) + prefixBytes
	}
}

// prefixBytes is about what it costs to keep a prefix, beyond its own bytes.
const prefixBytes = 128

// Bytes returns about how much memory the prefixes of a client, which may be nil, take.
func (c *Client) Bytes() int64 {
	if c == nil {
		return 0
	}
	return c.bytes
}

func (c *Client) off() bool { return c.route.Load() == nil }

// noLoop reports whether the client is spared its own changes.
func (c *Client) noLoop() bool {
	r := c.route.Load()
	return r != nil && r.NoLoop
}
