package hashes

import (
	"strconv"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/number"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/hash"
)

const (
	errFieldNotInteger  = resp.Error("ERR hash value is not an integer")
	errFieldNotFloat    = resp.Error("ERR hash value is not a float")
	errIncrementEndless = resp.Error("ERR value is NaN or Infinity")
	errSumEndless       = resp.Error("ERR increment would produce NaN or Infinity")
)

func limits(c *engine.Call) hash.Limits {
	settings := c.Config()
	return hash.Limits{Fields: settings.HashMaxListpackEntries, Bytes: settings.HashMaxListpackValue}
}

// write opens the command's hash for changing. It does not create a missing one.
func write(c *engine.Call) (*engine.Key, hash.Hash, error) {
	k, err := c.Write(1, hash.Type)
	return k, hash.Of(&k.Record), err
}

func hset(c *engine.Call) error {
	added, err := setPairs(c)
	c.Reply.Count(added)
	return err
}

func hmset(c *engine.Call) error {
	_, err := setPairs(c)
	c.Reply.OK()
	return err
}

func setPairs(c *engine.Call) (added int, err error) {
	if len(c.Args)%2 != 0 {
		return 0, engine.WrongArity(c.Command())
	}
	k, _, err := write(c)
	if err != nil {
		return 0, err
	}
	return store(k, c.Args[2:], 0, false), nil
}

// store sets fields from pairs of names and values, giving them a deadline unless
// they keep theirs. It says what changed and returns how many are new.
func store(k *engine.Key, pairs [][]byte, deadline int64, keep bool) (added int) {
	k.Ensure(hash.Type)
	h, limits := hash.Of(&k.Record), limits(k.Call())
	var s hash.Slot
	for i := 0; i < len(pairs); i += 2 {
		if h.Find(pairs[i], &s); !s.Found {
			added++
		}
		if keep {
			deadline = s.Deadline
		}
		h.Put(&s, hash.Field{Key: pairs[i], Value: pairs[i+1], Deadline: deadline}, limits)
		k.Subkey(pairs[i])
	}
	k.Changed(config.EventHash, "hset")
	return added
}

// writeField opens the hash for changing and looks up the field that follows the key.
func writeField(c *engine.Call, s *hash.Slot) (*engine.Key, error) {
	k, h, err := write(c)
	if err == nil {
		h.Find(c.Args[2], s)
	}
	return k, err
}

// putField gives the field that writeField looked up a value, keeping its deadline.
func putField(k *engine.Key, s *hash.Slot, value []byte, event string) {
	c := k.Call()
	k.Ensure(hash.Type)
	hash.Of(&k.Record).Put(s, hash.Field{Key: c.Args[2], Value: value, Deadline: s.Deadline}, limits(c))
	k.Subkey(c.Args[2])
	k.Changed(config.EventHash, event)
}

func hsetnx(c *engine.Call) error {
	var s hash.Slot
	k, err := writeField(c, &s)
	if err == nil && !s.Found {
		putField(k, &s, c.Args[3], "hset")
	}
	c.Reply.Flag(!s.Found)
	return err
}

func hincrby(c *engine.Call) error {
	increment, ok := number.ParseInt(c.Args[3])
	if !ok {
		return engine.ErrNotInteger
	}
	var s hash.Slot
	k, err := writeField(c, &s)
	if err != nil {
		return err
	}
	var n int64
	if s.Found {
		if n, ok = number.ParseInt(s.Value); !ok {
			return errFieldNotInteger
		}
	}
	if n, ok = number.AddInt(n, increment); !ok {
		return engine.ErrOverflow
	}
	c.Scratch = strconv.AppendInt(c.Scratch[:0], n, 10)
	putField(k, &s, c.Scratch, "hincrby")
	c.Reply.Int(n)
	return nil
}

func hincrbyfloat(c *engine.Call) error {
	increment, ok := number.ParseLongDouble(c.Args[3])
	if !ok {
		return engine.ErrNotFloat
	}
	if increment.IsInf() {
		return errIncrementEndless
	}
	var s hash.Slot
	k, err := writeField(c, &s)
	if err != nil {
		return err
	}
	var n number.LongDouble
	if s.Found {
		if n, ok = number.ParseLongDouble(s.Value); !ok {
			return errFieldNotFloat
		}
	}
	if c.Scratch, ok = number.AddLongDouble(c.Scratch[:0], n, increment); !ok {
		return errSumEndless
	}
	putField(k, &s, c.Scratch, "hincrbyfloat")
	c.Journal("HSETEX").Bytes(k.Name).Word("KEEPTTL").Word("FIELDS").Int(1).Bytes(c.Args[2], c.Scratch)
	c.Reply.Bulk(c.Scratch)
	return nil
}

func hdel(c *engine.Call) error {
	k, _, err := write(c)
	if err != nil {
		return err
	}
	c.Reply.Count(remove(k, c.Args[2:], false))
	return nil
}

func hgetdel(c *engine.Call) error {
	k, names, err := openWithFields(c, c.Write)
	if err != nil {
		return err
	}
	remove(k, names, true)
	return nil
}

// remove deletes fields, replying with their values if asked to. It says what changed
// and returns how many there were.
func remove(k *engine.Key, names [][]byte, reply bool) (removed int) {
	h := hash.Of(&k.Record)
	if reply {
		k.Call().Reply.Array(len(names))
	}
	var s hash.Slot
	for _, name := range names {
		if h.Find(name, &s); reply {
			replyValue(k.Call(), &s)
		}
		if s.Found {
			h.Remove(&s)
			k.Subkey(name)
			removed++
		}
	}
	if removed > 0 {
		k.Shrank(config.EventHash, "hdel")
	}
	return removed
}
