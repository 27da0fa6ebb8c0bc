package strs

import (
	"time"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/str"
)

const (
	maxLeaseMs = 60 * 60 * 1000

	errLeaseTime      = resp.Error("ERR the lease time must be from 1 to 3600000 milliseconds")
	errJitterDeadline = resp.Error("ERR JITTER needs EX, PX, EXAT or PXAT")
)

// getLease reads a string. If it is missing, one client is told to fill it and the others wait.
func getLease(c *engine.Call) error {
	p := c.Parse(2)
	leaseMs, waitMs, waits := p.IntOr(1, maxLeaseMs, errLeaseTime), int64(0), c.CanBlock()
	if p.Option("TIMEOUT") {
		waitMs = p.TimeoutMillis(c.Now())
	} else if p.Word("NOWAIT") {
		waits = false
	}
	if err := p.End(); err != nil {
		return err
	}
	mode := engine.ForReading
	if c.Resumed() {
		mode = engine.Quietly // it has counted as a miss
	}
	k := c.Open(1, mode)
	if k.Exists() {
		replyOutcome(&c.Reply, "hit")
		return replyValue(c, k)
	}
	switch token := k.Lease(time.Duration(leaseMs) * time.Millisecond); {
	case token != 0:
		replyOutcome(&c.Reply, "fill")
		c.Reply.Int(token)
	case waits:
		return c.Block(engine.Wait{From: 1, Count: 1, Type: str.Type, OnLoss: true, TimeoutMs: waitMs, OnTimeout: replyBusy})
	default:
		replyBusy(&c.Reply)
	}
	return nil
}

func replyOutcome(w *resp.Writer, outcome string) {
	w.Array(2)
	w.BulkString(outcome)
}

func replyBusy(w *resp.Writer) {
	replyOutcome(w, "busy")
	w.Null()
}

func release(c *engine.Call) error {
	p := c.Parse(2)
	token := p.Int()
	if p.Err() != nil {
		return p.Err()
	}
	k := c.Open(1, engine.Quietly)
	held := k.Leased(token)
	if c.Reply.Flag(held); held {
		k.Release()
	}
	return nil
}

// setWithJitter is SET with a deadline that is put off by a random time.
func setWithJitter(c *engine.Call) error {
	var o options
	if err := o.parse(c, 3, conditions|optGet|deadlines|optKeepTTL|optJitter); err != nil {
		return err
	}
	if o.has(optJitter) && o.unit == 0 {
		return errJitterDeadline
	}
	o.given |= optRenamed
	return setOne(c, c.Args[2], &o)
}
