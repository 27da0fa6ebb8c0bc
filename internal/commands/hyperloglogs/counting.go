package hyperloglogs

import (
	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/hll"
	"github.com/sorrel-db/sorrel/internal/types/str"
)

const (
	errNotSketch = resp.Error("WRONGTYPE Key is not a valid HyperLogLog string value.")
	errCorrupt   = resp.Error("INVALIDOBJ Corrupted HLL object detected")
)

// open opens a key that is a sketch, if it exists.
func open(c *engine.Call, index int, mode engine.Mode) (*engine.Key, error) {
	switch k := c.Open(index, mode); {
	case !k.Exists():
		return k, nil
	case !k.Is(str.Type):
		return nil, engine.ErrWrongType
	case !hll.Valid(k.Value()):
		return nil, errNotSketch
	default:
		return k, nil
	}
}

// edit returns an editor of a key's sketch, which it creates if need be.
func edit(c *engine.Call, k *engine.Key) hll.Editor {
	if !k.Exists() {
		copy(k.Put(str.Type, 0, len(hll.Empty)), hll.Empty)
	}
	return hll.Editor{Record: &k.Record, MaxSparse: int64(c.Config().HLLSparseMaxBytes), Draft: &c.Scratch}
}

func pfadd(c *engine.Call) error {
	k, err := open(c, 1, engine.ForWriting)
	if err != nil {
		return err
	}
	created := !k.Exists()
	e := edit(c, k)
	rose, err := e.Add(c.Args[2:])
	if err != nil {
		return errCorrupt
	}
	if created || rose {
		k.Changed(config.EventString, "pfadd")
	}
	c.Reply.Flag(created || rose)
	return nil
}

func (f *family) pfcount(c *engine.Call) error {
	if len(c.Args) > 2 {
		return f.countUnion(c)
	}
	k, err := open(c, 1, engine.ForReading)
	if err != nil {
		return err
	}
	if !k.Exists() {
		c.Reply.Int(0)
		return nil
	}
	n, fresh := hll.Cached(k.Value())
	if !fresh {
		// The cache is part of the string, so filling it is a change, but raises no event.
		k = c.Open(1, engine.ForWriting)
		if n, err = hll.Refresh(&k.Record); err != nil {
			return errCorrupt
		}
		k.Changed(0, "")
	}
	c.Reply.Int(n)
	return nil
}

func (f *family) countUnion(c *engine.Call) error {
	var u hll.Union
	if err := f.unite(c, &u); err != nil {
		return err
	}
	c.Reply.Int(u.Estimate())
	return nil
}

// unite adds all of the command's keys to a union.
func (f *family) unite(c *engine.Call, u *hll.Union) error {
	u.Portable = f.portable.Load()
	for i := 1; i < len(c.Args); i++ {
		k, err := open(c, i, engine.ForReading)
		if err != nil {
			return err
		}
		if k.Exists() && u.Add(k.Value()) != nil {
			return errCorrupt
		}
		k.Close()
	}
	return nil
}

func (f *family) pfmerge(c *engine.Call) error {
	var u hll.Union
	if err := f.unite(c, &u); err != nil {
		return err
	}
	k := c.Open(1, engine.ForWriting)
	if e := edit(c, k); e.Store(&u) != nil {
		return errCorrupt
	}
	k.Changed(config.EventString, "pfadd")
	c.Reply.OK()
	return nil
}
