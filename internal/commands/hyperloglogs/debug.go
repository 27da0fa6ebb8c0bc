package hyperloglogs

import (
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/hll"
	"github.com/sorrel-db/sorrel/internal/types/str"
)

const (
	errNoKey     = resp.Error("ERR The specified key does not exist")
	errNotSparse = resp.Error("ERR HLL encoding is not sparse")
	errOnOff     = resp.Error("ERR Argument must be ON or OFF")
)

func (f *family) pfdebug(c *engine.Call) error {
	p := c.Parse(1)
	if p.Word("SIMD") {
		return f.switchVectors(c)
	}
	k, err := open(c, 2, engine.ForWriting)
	switch {
	case err != nil:
		return err
	case !k.Exists():
		return errNoKey
	case p.Word("GETREG"):
		return listRegisters(c, k)
	case p.Word("DECODE"):
		return listRuns(c, k.Value())
	case p.Word("TODENSE"):
		c.Reply.Flag(!hll.IsDense(k.Value()))
		return makeDense(c, k)
	case !p.Word("ENCODING"):
		return resp.Errorf("Unknown PFDEBUG subcommand '%s'", engine.Excerpt(c.Args[1]))
	case hll.IsDense(k.Value()):
		c.Reply.Status("dense")
	default:
		c.Reply.Status("sparse")
	}
	return nil
}

// switchVectors chooses the code with which PFCOUNT and PFMERGE unite sketches.
func (f *family) switchVectors(c *engine.Call) error {
	on := engine.Is(c.Args[2], "ON")
	if !on && !engine.Is(c.Args[2], "OFF") {
		return errOnOff
	}
	if f.portable.Store(!on); on && hll.HasVectors() {
		c.Reply.Status("enabled")
	} else {
		c.Reply.Status("disabled")
	}
	return nil
}

func makeDense(c *engine.Call, k *engine.Key) error {
	if hll.IsDense(k.Value()) {
		return nil
	}
	if e := edit(c, k); e.MakeDense() != nil {
		return errCorrupt
	}
	k.Changed(0, "")
	return nil
}

// listRegisters leaves the sketch dense, as Redis does.
func listRegisters(c *engine.Call, k *engine.Key) error {
	var u hll.Union
	if u.Add(k.Value()) != nil {
		return errCorrupt
	}
	c.Reply.Array(len(u.Ranks))
	for _, rank := range &u.Ranks {
		c.Reply.Int(int64(rank))
	}
	return makeDense(c, k)
}

func listRuns(c *engine.Call, sketch []byte) (err error) {
	if hll.IsDense(sketch) {
		return errNotSparse
	}
	if c.Scratch, err = hll.Describe(c.Scratch[:0], sketch); err != nil {
		return errCorrupt
	}
	c.Reply.Bulk(c.Scratch)
	return nil
}

func pfselftest(c *engine.Call) error {
	if err := hll.SelfTest(&c.ScratchValue(str.Type).Record, c.Rand()); err != nil {
		return resp.Error("TESTFAILED " + err.Error())
	}
	c.Reply.OK()
	return nil
}
