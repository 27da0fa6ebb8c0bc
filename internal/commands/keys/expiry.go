package keys

import (
	"github.com/sorrel-db/sorrel/internal/commands/ttl"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
)

const (
	errNXWithOthers = resp.Error("ERR NX and XX, GT or LT options at the same time are not compatible")
	errGTWithLT     = resp.Error("ERR GT and LT options at the same time are not compatible")
)

// condition is when a key may get a new deadline.
type condition struct{ nx, xx, gt, lt bool }

func parseCondition(c *engine.Call, from int) (cond condition, err error) {
	p := c.Parse(from)
	for p.More() {
		switch {
		case p.Word("NX"):
			cond.nx = true
		case p.Word("XX"):
			cond.xx = true
		case p.Word("GT"):
			cond.gt = true
		case p.Word("LT"):
			cond.lt = true
		default:
			p.Fail(resp.Errorf("Unsupported option %s", engine.Excerpt(p.Bytes())))
		}
	}
	p.Require(!cond.nx || !cond.xx && !cond.gt && !cond.lt, errNXWithOthers)
	p.Require(!cond.gt || !cond.lt, errGTWithLT)
	return cond, p.Err()
}

// allows compares deadlines, of which the old one is 0 for none.
func (cond condition) allows(old, deadline int64) bool {
	if old == 0 {
		return !cond.xx && !cond.gt
	}
	return !cond.nx && (!cond.gt || deadline > old) && (!cond.lt || deadline < old)
}

func expire(unit ttl.Unit) func(*engine.Call) error {
	return func(c *engine.Call) error {
		cond, err := parseCondition(c, 3)
		if err != nil {
			return err
		}
		p := c.Parse(2)
		deadline, ok := unit.Deadline(p.Int(), c.Now())
		if p.Err() != nil {
			return p.Err()
		}
		if !ok {
			return ttl.Invalid(c)
		}
		cond.apply(c, deadline)
		return nil
	}
}

// expireWithJitter is expire with a deadline that is put off by a random time.
func expireWithJitter(unit ttl.Unit) func(*engine.Call) error {
	return func(c *engine.Call) error {
		if !engine.Is(c.Args[3], "JITTER") {
			return engine.ErrSyntax
		}
		cond, err := parseCondition(c, 5)
		if err != nil {
			return err
		}
		deadline, err := unit.Positive(c, c.Args[2])
		if err != nil {
			return err
		}
		if deadline, err = unit.Jitter(c, deadline, c.Args[4]); err == nil {
			cond.apply(c, deadline)
		}
		return err
	}
}

// apply gives the command's key a deadline if the condition allows, and replies.
func (cond condition) apply(c *engine.Call, deadline int64) {
	k := c.Open(1, engine.ForWriting)
	allowed := k.Exists() && cond.allows(k.Deadline(), deadline)
	if c.Reply.Flag(allowed); allowed {
		ttl.Set(c, k, deadline)
	}
}

func persist(c *engine.Call) error {
	c.Reply.Flag(ttl.Clear(c, c.Open(1, engine.ForWriting)))
	return nil
}

func showDeadline(unit ttl.Unit) func(*engine.Call) error {
	return func(c *engine.Call) error {
		switch k := c.Open(1, engine.ForInspecting); {
		case !k.Exists():
			c.Reply.Int(-2)
		case k.Deadline() == 0:
			c.Reply.Int(-1)
		default:
			c.Reply.Int(unit.Show(k.Deadline(), c.Now()))
		}
		return nil
	}
}
