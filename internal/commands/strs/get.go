package strs

import (
	"github.com/sorrel-db/sorrel/internal/commands/ttl"
	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/str"
)

const (
	errDelexCondition = resp.Error("ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE")
	errDelexType      = resp.Error("ERR Key should be of string type if conditions are specified")
)

// replyValue replies with the key's string, or null if it has none.
func replyValue(c *engine.Call, k *engine.Key) error {
	switch {
	case !k.Exists():
		c.Reply.Null()
	case k.Is(str.Type):
		c.ReplyValue(k)
	default:
		return engine.ErrWrongType
	}
	return nil
}

func get(c *engine.Call) error { return replyValue(c, c.Open(1, engine.ForReading)) }

func mget(c *engine.Call) error {
	c.Reply.Array(len(c.Args) - 1)
	for i := 1; i < len(c.Args); i++ {
		k := c.Open(i, engine.ForReading)
		if replyValue(c, k) != nil {
			c.Reply.Null()
		}
		k.Close()
	}
	return nil
}

func getdel(c *engine.Call) error {
	k := c.Open(1, engine.ForReading|engine.ForWriting)
	if err := replyValue(c, k); err != nil || !k.Exists() {
		return err
	}
	k.Delete()
	k.Changed(config.EventGeneric, "del")
	c.Journal("DEL").Bytes(k.Name)
	return nil
}

func getex(c *engine.Call) error {
	var o options
	if err := o.parse(c, 2, deadlines|optPersist); err != nil {
		return err
	}
	k := c.Open(1, engine.ForReading|engine.ForWriting)
	if err := replyValue(c, k); err != nil || !k.Exists() {
		return err
	}
	if err := o.resolve(c); err != nil {
		return err
	}
	if o.deadline != 0 {
		ttl.Set(c, k, o.deadline)
	} else if o.has(optPersist) {
		ttl.Clear(c, k)
	}
	return nil
}

func digest(c *engine.Call) error {
	k, err := c.Read(1, str.Type)
	if err != nil || !k.Exists() {
		c.Reply.Null()
		return err
	}
	sum := digestOf(k.Value())
	c.Reply.Bulk(sum[:])
	return nil
}

func delexKeys(args [][]byte, places []engine.KeyPlace) []engine.KeyPlace {
	if len(args) > 2 {
		return append(places, engine.KeyPlace{Index: 1, Flags: engine.RW | engine.Delete})
	}
	return append(places, engine.KeyPlace{Index: 1, Flags: engine.RM | engine.Delete})
}

func delex(c *engine.Call) error {
	if len(c.Args) != 2 && len(c.Args) != 4 {
		return engine.WrongArity(c.Command())
	}
	var o options
	mode := engine.ForWriting
	if len(c.Args) > 2 {
		mode |= engine.ForReading
	}
	k := c.Open(1, mode)
	switch {
	case !k.Exists():
		c.Reply.Int(0)
		return nil
	case len(c.Args) > 2 && !k.Is(str.Type):
		return errDelexType
	case o.parse(c, 2, comparisons) != nil:
		return errDelexCondition
	}
	allowed, err := o.allows(k)
	if c.Reply.Flag(allowed); allowed {
		k.Delete()
		k.Changed(config.EventGeneric, "del")
		c.Journal("DEL").Bytes(k.Name)
	}
	return err
}
