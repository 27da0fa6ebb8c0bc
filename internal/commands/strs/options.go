package strs

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"

	"github.com/zeebo/xxh3"

	"github.com/sorrel-db/sorrel/internal/commands/ttl"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/str"
)

const errDigestLength = resp.Error("ERR must be exactly 16 hexadecimal characters")

// option is one of the words that SET and its kin take.
type option uint16

const (
	optNX option = 1 << iota
	optXX
	optIfEq
	optIfNe
	optIfDigestEq
	optIfDigestNe
	optGet
	optKeepTTL
	optPersist
	optJitter
	optRenamed // no word: the command is SET under a name that must not be journaled
	optEX      // and one more for each further ttl.Unit

	comparisons = optIfEq | optIfNe | optIfDigestEq | optIfDigestNe
	conditions  = optNX | optXX | comparisons
	deadlines   = optEX * (1<<ttl.PXAT - 1)
	lifetimes   = optKeepTTL | optPersist | deadlines
)

type options struct {
	given    option
	operand  []byte // of the comparison
	unit     ttl.Unit
	amount   []byte // of the unit
	jitter   []byte // of the unit too
	deadline int64
	// expireFirst has the event "expire" precede "set", as it does for MSETEX.
	expireFirst bool
}

func (o *options) has(opt option) bool { return o.given&opt != 0 }

// rivals returns the options that may not come before opt.
func (opt option) rivals() option {
	for _, group := range [...]option{optNX | optXX, conditions, lifetimes} {
		if opt&group != 0 {
			return group &^ opt
		}
	}
	return 0
}

// parse reads the allowed options from an index on.
func (o *options) parse(c *engine.Call, from int, allowed option) error {
	p := c.Parse(from)
	for p.More() {
		opt := o.take(&p)
		p.Require(opt&allowed != 0 && !o.has(opt.rivals()), engine.ErrSyntax)
		o.given |= opt
	}
	return p.Err()
}

func (o *options) take(p *engine.Parser) option {
	if unit := ttl.Option(p); unit != 0 {
		o.unit, o.amount = unit, p.Bytes()
		return optEX << (unit - ttl.EX)
	}
	switch {
	case p.Word("NX"):
		return optNX
	case p.Word("XX"):
		return optXX
	case p.Word("GET"):
		return optGet
	case p.Word("KEEPTTL"):
		return optKeepTTL
	case p.Option("JITTER"):
		o.jitter = p.Bytes()
		return optJitter
	case p.Word("PERSIST"):
		return optPersist
	}
	for i, word := range [...]string{"IFEQ", "IFNE", "IFDEQ", "IFDNE"} {
		if p.Option(word) {
			o.operand = p.Bytes()
			return optIfEq << i
		}
	}
	return 0
}

// resolve works out the deadline, if one is given.
func (o *options) resolve(c *engine.Call) (err error) {
	if o.unit != 0 {
		o.deadline, err = o.unit.Positive(c, o.amount)
	}
	if err == nil && o.has(optJitter) {
		o.deadline, err = o.unit.Jitter(c, o.deadline, o.jitter)
	}
	return err
}

// allows reports whether a key meets the condition.
func (o *options) allows(k *engine.Key) (bool, error) {
	switch {
	case !k.Exists():
		return !o.has(optXX | optIfEq | optIfDigestEq), nil
	case !o.has(comparisons) || o.has(optNX):
		return !o.has(optNX), nil
	case !k.Is(str.Type):
		return false, engine.ErrWrongType
	case o.has(optIfEq | optIfNe):
		return bytes.Equal(k.Value(), o.operand) == o.has(optIfEq), nil
	}
	sum := digestOf(k.Value())
	if len(o.operand) != len(sum) {
		return false, errDigestLength
	}
	return engine.Is(o.operand, string(sum[:])) == o.has(optIfDigestEq), nil
}

func digestOf(value []byte) (text [16]byte) {
	hex.Encode(text[:], binary.BigEndian.AppendUint64(nil, xxh3.Hash(value)))
	return text
}

// lapsed reports whether the deadline has come already.
func (o *options) lapsed(c *engine.Call) bool { return o.deadline != 0 && c.Lapsed(o.deadline) }

// expireAtOnce stands for storing a value whose deadline has lapsed. That counts as an expiry
// even if the key had no value before.
func (o *options) expireAtOnce(c *engine.Call, k *engine.Key) {
	c.Counters().Expired++
	ttl.Set(c, k, o.deadline)
}

// journalSet journals that a key now holds a value, with the deadline that it has.
func journalSet(c *engine.Call, k *engine.Key, value []byte) {
	if entry := c.Journal("SET").Bytes(k.Name, value); k.Deadline() != 0 {
		entry.Word("PXAT").Int(k.Deadline())
	}
}
