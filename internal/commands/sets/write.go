package sets

import (
	"bytes"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/types/set"
)

// Limits returns the bounds on the compact forms that are in force.
func Limits(c *engine.Call) set.Limits {
	cfg := c.Config()
	return set.Limits{Ints: cfg.SetMaxIntsetEntries, Members: cfg.SetMaxListpackEntries, MemberBytes: cfg.SetMaxListpackValue}
}

// addTo adds members to a key, which need not exist, and returns how many are new.
func addTo(k *engine.Key, members [][]byte) int {
	k.Ensure(set.Type)
	s, limits := set.Of(&k.Record), Limits(k.Call())
	s.Expect(limits, members[0], len(members))
	added := s.AddAll(limits, members)
	if added > 0 {
		k.Changed(config.EventSet, "sadd")
	}
	return added
}

func sadd(c *engine.Call) error {
	k, err := c.Write(1, set.Type)
	if err != nil {
		return err
	}
	added := addTo(k, c.Args[2:])
	c.CountAs(added)
	c.Reply.Count(added)
	return nil
}

func srem(c *engine.Call) error {
	k, err := c.Write(1, set.Type)
	if err != nil {
		return err
	}
	s, removed := set.Of(&k.Record), 0
	for member := range s.Ahead(c.Args[2:]) {
		if s.Remove(member) {
			removed++
		}
	}
	if removed > 0 {
		k.Shrank(config.EventSet, "srem")
		c.CountAs(removed)
	}
	c.Reply.Count(removed)
	return nil
}

func smove(c *engine.Call) error {
	source, err := c.Write(1, set.Type)
	if err != nil {
		return err
	}
	destination, err := c.Write(2, set.Type)
	switch s := set.Of(&source.Record); {
	case err != nil && source.Exists():
		return err
	case bytes.Equal(source.Name, destination.Name):
		c.Reply.Flag(s.Has(c.Args[3]))
	case s.Remove(c.Args[3]):
		source.Shrank(config.EventSet, "srem")
		addTo(destination, c.Args[3:])
		c.Reply.Int(1)
	default:
		c.Reply.Int(0)
	}
	return nil
}

func spop(c *engine.Call) error {
	count, counted := int64(1), len(c.Args) > 2
	if counted {
		p := c.Parse(2)
		p.Require(p.Left() == 1, engine.ErrSyntax)
		if count = p.Count(); p.Err() != nil {
			return p.Err()
		}
	}
	k, err := c.Write(1, set.Type)
	switch s := set.Of(&k.Record); {
	case err != nil:
		return err
	case !counted && !k.Exists():
		c.Reply.Null()
	case !counted:
		popRandom(c, k, 1)
	case count == 0 || !k.Exists():
		c.Reply.Set(0)
	case count < int64(s.Len()):
		c.Reply.Set(int(count))
		popRandom(c, k, int(count))
	default:
		replyMembers(c, s)
		n := s.Len()
		k.Emptied(config.EventSet, "spop")
		c.CountAs(n)
		c.Journal("DEL").Bytes(k.Name)
	}
	return nil
}

// journalBatch bounds the members of one journal entry, which must stay a legal request.
const journalBatch = 1024

// popRandom removes n members and replies with each.
func popRandom(c *engine.Call, k *engine.Key, n int) {
	var entry *engine.Entry
	for i := range n {
		if i%journalBatch == 0 {
			entry = c.Journal("SREM").Bytes(k.Name)
		}
		c.Scratch = set.Of(&k.Record).Pop(c.Rand(), c.Scratch[:0])
		c.Reply.Bulk(c.Scratch)
		entry.Bytes(c.Scratch)
	}
	k.Shrank(config.EventSet, "spop")
	c.CountAs(n)
}
