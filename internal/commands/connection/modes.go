package connection

import (
	"time"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
)

const errPauseMode = resp.Error("ERR CLIENT PAUSE mode must be WRITE or ALL")

func clientReply(c *engine.Call) error {
	s, word := c.Session(), c.Args[2]
	switch {
	case engine.Is(word, "ON"):
		s.SetModes(engine.RepliesOff|engine.SkipReply, false)
	case engine.Is(word, "OFF"):
		s.SetModes(engine.RepliesOff, true)
	case engine.Is(word, "SKIP"):
		s.SetModes(engine.SkipReply, true)
	default:
		return engine.ErrSyntax
	}
	// EXEC has promised one reply for each of its commands.
	if engine.Is(word, "ON") || c.Nested() {
		c.Reply.OK()
	}
	return nil
}

func switchMode(mode engine.Modes) func(*engine.Call) error {
	return func(c *engine.Call) error {
		on := engine.Is(c.Args[2], "ON")
		if !on && !engine.Is(c.Args[2], "OFF") {
			return engine.ErrSyntax
		}
		c.Session().SetModes(mode, on)
		c.Reply.OK()
		return nil
	}
}

func clientPause(c *engine.Call) error {
	level := engine.PauseAll
	switch p := c.Parse(3); {
	case p.Left() > 1:
		return c.SubcommandSyntax()
	case p.Word("WRITE"):
		level = engine.PauseWrites
	case p.More() && !p.Word("ALL"):
		return errPauseMode
	}
	p := c.Parse(2)
	if ms := p.TimeoutMillis(c.Now()); ms > 0 && p.Err() == nil {
		const century = 100 * 365 * 24 * time.Hour
		c.Pause(level, time.Duration(min(ms, century.Milliseconds()))*time.Millisecond)
	}
	c.Reply.OK()
	return p.Err()
}

func clientUnpause(c *engine.Call) error {
	c.Engine().Unpause()
	c.Reply.OK()
	return nil
}
