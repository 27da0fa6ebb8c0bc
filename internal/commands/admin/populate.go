package admin

import (
	"bytes"
	"fmt"
	"math"
	"sync/atomic"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
)

const (
	errPopulateInScript = resp.Error("ERR DEBUG POPULATE is not allowed from a script")
	errPopulateSize     = resp.Error("ERR string exceeds maximum allowed size (proto-max-bulk-len)")
	// populatedKeyBytes is about what a key costs besides its prefix and the size that is asked for.
	populatedKeyBytes = 40
)

func populates(args [][]byte) bool { return engine.Is(args[1], "POPULATE") }

// debugPopulate runs SET commands as a script does, so that they are admitted, journaled and
// replicated like any others.
func debugPopulate(c *engine.Call) error {
	if len(c.Args) > 5 {
		return c.SubcommandSyntax()
	}
	p := c.Parse(2)
	count, prefix, size := p.Count(), []byte("key"), int64(0)
	if p.More() {
		prefix = p.Bytes()
	}
	if p.More() {
		size = p.Count()
	}
	p.Require(size <= c.MaxStringBytes(), errPopulateSize)
	if p.Require(!c.InScript(), errPopulateInScript); p.Err() != nil {
		return p.Err()
	}
	if each := size + int64(len(prefix)) + populatedKeyBytes; count > math.MaxInt64/each || !c.Affords(count*each) {
		return engine.ErrOOM
	}

	var interrupted atomic.Bool
	script := engine.Script{ScriptRules: engine.ScriptRules{Name: "DEBUG POPULATE", Declared: true, Interrupt: func() { interrupted.Store(true) }}}
	if err := script.Begin(c); err != nil {
		return err
	}
	var err error
	for i := int64(0); i < count && err == nil; i++ {
		value := fmt.Appendf(nil, "value:%d", i)
		if size > 0 {
			value = append(value, make([]byte, max(size-int64(len(value)), 0))...)[:size]
		}
		if reply := script.Run([][]byte{[]byte("SET"), fmt.Appendf(nil, "%s:%d", prefix, i), value, []byte("NX")}); reply[0] == '-' {
			err = resp.Error(bytes.TrimSpace(reply[1:]))
		} else if interrupted.Load() {
			err = engine.ErrScriptKilled
		}
	}
	script.End(err != nil)
	c.Reply.OK()
	return err
}
