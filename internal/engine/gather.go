package engine

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"time"

	"github.com/sorrel-db/sorrel/internal/resp"
)

// A command that names no key may concern all shards of a cluster. Its handler then runs in two
// ways. For the client it [Call.Gathers]: it calls [Gather] and merges the parts. On each shard's
// primary the same command runs under the same user's rules, [Call.Answers], and calls [Answer].
// This file is the client's side, and inquiry.go the shards'.

const (
	// MaxPartBytes bounds what one shard answers, and MaxGatheredBytes what all do together.
	MaxPartBytes, MaxGatheredBytes = 256 << 20, 1 << 30

	// ErrHugePart is for a command that passes either.
	ErrHugePart = resp.Error("ERR The answer is too large to gather: the limits are 256 MB from one shard and 1 GB from all")
	// ErrRedefined says that the shards' definitions are not those of the node that asks.
	ErrRedefined = resp.Error("TRYAGAIN The definitions of the indexes keep changing")
	// ErrNotReady, from a handler that answers, has the shards asked again a little later.
	ErrNotReady = resp.Error("TRYAGAIN The shard is not ready")

	errNestedGather = resp.Error("ERR This command concerns all shards of the cluster, so it cannot be part of a transaction or script")
)

// A Gatherer reaches the shards of a cluster. Its errors are fit for a client. Closing cancel ends a call.
type Gatherer interface {
	// Gather returns one part from each shard that has slots, always in the same order. Together they
	// cover each slot once. The deadline may be zero.
	Gather(q Question, deadline time.Time, cancel <-chan struct{}) (parts [][]byte, _ error)
	// Define gives all shards the same definitions, then has them all run a command that changes
	// these, and returns its reply. Without a command it does only the first.
	Define(q Question, cancel <-chan struct{}) (reply []byte, _ error)
}

// A Question is a command on its way to other nodes.
type Question struct {
	Args  [][]byte
	RESP3 bool
	// User is the name and rules of a user who has restrictions.
	User []string
	// Ask is what the handler wants of its counterparts.
	Ask []byte
	// If Defined is set, the command has a meaning only under the definitions with the Edition.
	Defined bool
	Edition Edition
}

// Definitions are state that belongs to no slot, and that all shards have a copy of.
type Definitions interface {
	// Edition changes whenever they do. Any goroutine may call it.
	Edition() Edition
	// Export returns them as a command that puts them in place of any others. No locks are held.
	Export() (Edition, [][]byte)
}

// An Edition names a state of the definitions. Its zero value is that of none.
type Edition struct {
	// Changes counts those that have led to it, and Digest tells apart states with the same count.
	Changes, Digest uint64
}

// After reports whether e prevails over another edition.
func (e Edition) After(other Edition) bool {
	return e.Changes > other.Changes || e.Changes == other.Changes && e.Digest > other.Digest
}

// SetGatherer is called before there are clients.
func (e *Engine) SetGatherer(g Gatherer) { e.gatherer = g }

// SetDefinitions is called before there are clients.
func (e *Engine) SetDefinitions(d Definitions) { e.definitions = d }

// Definitions returns those that have been set.
func (e *Engine) Definitions() Definitions { return e.definitions }

// agreement is the state of a command that runs under [Agreeing].
type agreement struct {
	edition       Edition
	active, asked bool
}

// Gathers reports whether the command is a client's, in a cluster for which this node cannot answer alone.
func (c *Call) Gathers() bool {
	routes := c.engine.routes.Load()
	return routes != nil && routes.Divided && !c.Answers() && !c.replaying()
}

// question lets go of the locks of a command that has changed nothing.
func (c *Call) question() (q Question, _ error) {
	if c.Nested() {
		return q, errNestedGather
	}
	c.EndStep()
	if c.Restricted() {
		q.User = c.session.User().Rules().Words()
	}
	q.Args, q.RESP3 = c.Args, c.Reply.RESP3
	return q, nil
}

// Gather returns what the command's handler gives to [Answer] on each shard. It ends the step, and
// so holds no lock while it waits. Both types are ones that encoding/gob takes.
func Gather[Part, Ask any](c *Call, ask Ask, deadline time.Time) ([]Part, error) {
	q, err := c.question()
	if err == nil {
		q.Ask, err = Encode(ask)
	}
	if c.agreement.asked = true; err != nil {
		return nil, err
	}
	q.Defined, q.Edition = c.agreement.active, c.agreement.edition
	encoded, err := c.engine.gatherer.Gather(q, deadline, c.session.killed)
	c.readClock()
	parts := make([]Part, len(encoded))
	for i := 0; i < len(parts) && err == nil; i++ {
		err = Decode(encoded[i], &parts[i])
		encoded[i] = nil
	}
	return parts, err
}

// Define runs a command that changes the definitions on all shards, and replies as it does.
func (c *Call) Define() error {
	q, err := c.question()
	if err != nil {
		return err
	}
	reply, err := c.engine.gatherer.Define(q, c.session.killed)
	c.Reply.Buf = append(c.Reply.Buf, reply...)
	return err
}

// Agree returns nil once this node has the same definitions as all shards. It ends the step.
func (c *Call) Agree() error {
	_, err := c.question()
	if err == nil {
		_, err = c.engine.gatherer.Define(Question{}, c.session.killed)
		c.readClock()
	}
	return err
}

// Agreeing returns the handler of a command that reads the definitions and gathers. It runs again
// after the nodes have come to agree, if they did not, or if it has failed before it asked any.
func Agreeing(run func(c *Call) error) func(c *Call) error {
	const tries = 8
	return func(c *Call) (err error) {
		if !c.Gathers() {
			return run(c)
		} else if c.Nested() {
			return errNestedGather
		}
		defer func() { c.agreement = agreement{} }()
		start, definitions := c.Reply.Len(), c.engine.definitions
		for range tries {
			c.agreement = agreement{edition: definitions.Edition(), active: true}
			err = run(c)
			redefined := errors.Is(err, ErrRedefined)
			if err == nil || errors.Is(err, errNeedTurn) || c.agreement.asked && !redefined {
				break
			}
			if failure := c.Agree(); failure != nil {
				return failure
			} else if !redefined && definitions.Edition() == c.agreement.edition {
				break
			}
			c.Reply.Truncate(start)
		}
		return err
	}
}

// Encode returns a value in the form in which it travels between nodes.
func Encode[T any](value T) ([]byte, error) {
	var out bytes.Buffer
	err := gob.NewEncoder(&out).Encode(&value)
	return out.Bytes(), err
}

// Decode is the reverse of Encode.
func Decode[T any](data []byte, into *T) error {
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(into); err != nil {
		return fmt.Errorf("another node's message is malformed: %w", err)
	}
	return nil
}
