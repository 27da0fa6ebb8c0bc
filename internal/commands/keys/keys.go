package keys

import (
	"bytes"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
)

const (
	errSameKey = resp.Error("ERR source and destination objects are the same")
	errNoLFU   = resp.Error("ERR An LFU maxmemory policy is not selected, access frequency not tracked. " + adjusting)
	errLFU     = resp.Error("ERR An LFU maxmemory policy is selected, idle time not tracked. " + adjusting)
	adjusting  = "Please note that when switching between policies at runtime LRU and LFU data will take some time to adjust."
)

func del(c *engine.Call) error {
	n := 0
	for i := 1; i < len(c.Args); i++ {
		k := c.Open(i, engine.ForWriting)
		if k.Exists() {
			k.Delete()
			k.Changed(config.EventGeneric, "del")
			n++
		}
		k.Close()
	}
	c.Reply.Count(n)
	return nil
}

func count(mode engine.Mode) func(*engine.Call) error {
	return func(c *engine.Call) error {
		n := 0
		for i := 1; i < len(c.Args); i++ {
			k := c.Open(i, mode)
			if k.Exists() {
				n++
			}
			k.Close()
		}
		c.Reply.Count(n)
		return nil
	}
}

func typeOf(c *engine.Call) error {
	if k := c.Open(1, engine.ForInspecting); k.Exists() {
		c.Reply.Status(k.Type().Name)
	} else {
		c.Reply.Status("none")
	}
	return nil
}

func rename(c *engine.Call) error {
	_, err := renameKey(c, true)
	c.Reply.OK()
	return err
}

func renamenx(c *engine.Call) error {
	renamed, err := renameKey(c, false)
	c.Reply.Flag(renamed)
	return err
}

func renameKey(c *engine.Call, replace bool) (renamed bool, err error) {
	from := c.Open(1, engine.ForWriting)
	if !from.Exists() {
		return false, engine.ErrNoSuchKey
	}
	to := c.Open(2, engine.ForWriting)
	if bytes.Equal(from.Name, to.Name) || to.Exists() && !replace {
		return false, nil
	}
	if err := from.Renaming(to.Name); err != nil {
		return false, err
	}
	to.Supplant(func() {
		to.Take(from)
		from.Changed(config.EventGeneric, "rename_from")
		to.Changed(config.EventGeneric, "rename_to")
	})
	return true, nil
}

func copyKey(c *engine.Call) error {
	db, replace := c.DB(), false
	p := c.Parse(3)
	for p.More() {
		switch {
		case p.Word("REPLACE"):
			replace = true
		case p.Option("DB"):
			db = p.Database(c)
			p.Require(db == c.DB() || c.StandsAlone(), engine.ErrDBIndex)
		default:
			p.Fail(engine.ErrSyntax)
		}
	}
	if p.Require(db != c.DB() || !bytes.Equal(c.Args[1], c.Args[2]), errSameKey); p.Err() != nil {
		return p.Err()
	}
	from, to := c.Open(1, engine.ForReading), c.OpenIn(db, c.Args[2], engine.ForWriting)
	copied := from.Exists() && (replace || !to.Exists())
	if copied {
		to.Supplant(func() {
			to.Copy(from)
			to.Changed(config.EventGeneric, "copy_to")
		})
	}
	c.Reply.Flag(copied)
	return nil
}

func move(c *engine.Call) error {
	if err := c.Standalone("MOVE"); err != nil {
		return err
	}
	p := c.Parse(2)
	db := p.Database(c)
	if p.Require(db != c.DB(), errSameKey); p.Err() != nil {
		return p.Err()
	}
	from, to := c.Open(1, engine.ForWriting), c.OpenIn(db, c.Args[1], engine.ForWriting)
	moved := from.Exists() && !to.Exists()
	if moved {
		to.Take(from)
		from.Changed(config.EventGeneric, "move_from")
		to.Changed(config.EventGeneric, "move_to")
	}
	c.Reply.Flag(moved)
	return nil
}

// objectRow returns a subcommand of OBJECT that describes a key which exists.
func objectRow(name, since string, describe func(*engine.Call, *engine.Key) error, summary string) engine.Command {
	return engine.Command{
		Name: name, Arity: 3, Flags: engine.ReadOnly, Keys: engine.OneKey(2, engine.RO),
		Since: since, Syntax: "key", Summary: summary, Tips: varying,
		Run: func(c *engine.Call) error {
			if k := c.Open(2, engine.ForInspecting|engine.NoMissEvent); k.Exists() {
				return describe(c, k)
			}
			c.Reply.Null()
			return nil
		},
	}
}

func encoding(c *engine.Call, k *engine.Key) error {
	c.Reply.BulkString(k.Type().Encoding(&k.Record))
	return nil
}

func idletime(c *engine.Call, k *engine.Key) error {
	if c.CountsFrequency() {
		return errLFU
	}
	c.Reply.Int(k.IdleSeconds())
	return nil
}

func refcount(c *engine.Call, _ *engine.Key) error {
	c.Reply.Int(1)
	return nil
}

func frequency(c *engine.Call, k *engine.Key) error {
	if !c.CountsFrequency() {
		return errNoLFU
	}
	c.Reply.Int(k.Frequency())
	return nil
}
