package streams

import (
	"math"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/stream"
)

const (
	errTwoThresholds  = resp.Error("ERR syntax error, MAXLEN and MINID options at the same time are not compatible")
	errMaxLenNegative = resp.Error("ERR The MAXLEN argument must be >= 0.")
	errLimitNegative  = resp.Error("ERR The LIMIT argument must be >= 0.")
	errLimitAlone     = resp.Error("ERR syntax error, LIMIT cannot be used without specifying a trimming strategy")
	errLimitExact     = resp.Error("ERR syntax error, LIMIT cannot be used without the special ~ option")
	errNoThreshold    = resp.Error("ERR syntax error, XTRIM must be called with a trimming strategy")

	// Without LIMIT, approximate trimming removes at most this many blocks' worth of entries,
	// within these bounds.
	defaultTrimBlocks  = 100
	unboundedTrimLimit = 10_000
	maxTrimLimit       = 1_000_000
)

// policyOption is the choice of KEEPREF, DELREF or ACKED.
type policyOption struct {
	policy stream.Policy
	given  bool
}

// option takes the next argument if it is the first to name a policy.
func (o *policyOption) option(p *engine.Parser) bool {
	switch {
	case o.given:
		return false
	case p.Word("DELREF"):
		o.policy = stream.DeleteRefs
	case p.Word("ACKED"):
		o.policy = stream.AckedOnly
	case !p.Word("KEEPREF"):
		return false
	}
	o.given = true
	return true
}

// trimming holds the options that XADD and XTRIM share.
type trimming struct {
	trim            stream.Trim
	references      policyOption
	wanted, limited bool
}

// option takes the next option if it is one of trimming.
func (t *trimming) option(p *engine.Parser) bool {
	switch {
	case p.Option("MAXLEN"):
		t.beginThreshold(p)
		t.trim.MaxLen = int(p.Int())
		p.Require(t.trim.MaxLen >= 0, errMaxLenNegative)
	case p.Option("MINID"):
		t.beginThreshold(p)
		t.trim.ByID, t.trim.MinID = true, takeID(p)
	case p.Option("LIMIT"):
		t.limited, t.trim.Limit = true, int(p.Int())
		p.Require(t.trim.Limit >= 0, errLimitNegative)
	default:
		return t.references.option(p)
	}
	return true
}

func (t *trimming) beginThreshold(p *engine.Parser) {
	p.Require(!t.wanted, errTwoThresholds)
	if t.wanted, t.trim.Approximate = true, p.Option("~"); !t.trim.Approximate {
		p.Option("=")
	}
}

// finish checks the options together and fills in the defaults.
func (t *trimming) finish(c *engine.Call, p *engine.Parser, required bool) {
	p.Require(t.wanted || t.trim.Limit == 0, errLimitAlone)
	p.Require(t.wanted || !required, errNoThreshold)
	t.trim.Policy = t.references.policy
	switch {
	case t.limited && c.Repeating():
		t.trim.Limit = 0 // Redis journals an exact threshold, but leaves the LIMIT in.
	case t.limited:
		p.Require(t.trim.Approximate, errLimitExact)
	case t.trim.Approximate:
		entries := min(c.Config().StreamNodeMaxEntries, math.MaxInt32)
		if t.trim.Limit = min(defaultTrimBlocks*entries, maxTrimLimit); entries == 0 {
			t.trim.Limit = unboundedTrimLimit
		}
	}
}

func (t *trimming) apply(s stream.Stream) (removed int, through stream.ID) {
	if !t.wanted {
		return 0, through
	}
	return s.Trim(&t.trim)
}

// journal adds options that remove the same entries wherever the blocks end. A length cannot
// say that when the policy has spared some.
func (t *trimming) journal(e *engine.Entry, through stream.ID) {
	if next, ok := through.Next(); ok {
		journalID(e.Word("MINID"), next)
	} else {
		e.Word("MAXLEN").Int(0)
	}
	switch t.trim.Policy {
	case stream.DeleteRefs:
		e.Word("DELREF")
	case stream.AckedOnly:
		e.Word("ACKED")
	case stream.KeepRefs:
	}
}

func xtrim(c *engine.Call) error {
	var t trimming
	p := c.Parse(2)
	for p.More() {
		p.Require(t.option(&p), engine.ErrSyntax)
	}
	if t.finish(c, &p, true); p.Err() != nil {
		return p.Err()
	}
	k, s, err := open(c, 1, engine.ForWriting)
	if err != nil || !k.Exists() {
		c.Reply.Int(0)
		return err
	}
	removed, through := t.apply(s)
	if removed > 0 {
		k.Changed(config.EventStream, "xtrim")
		t.journal(c.Journal("XTRIM").Bytes(k.Name), through)
	}
	c.Reply.Count(removed)
	return nil
}
