package hashes

import (
	"github.com/sorrel-db/sorrel/internal/commands/ttl"
	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/types/hash"
)

// What the commands on deadlines answer for each field.
const (
	noField    = -2
	noDeadline = -1
	refused    = 0
	updated    = 1
	deleted    = 2
)

// fewFields is how many changed fields a command can note without allocating.
const fewFields = 16

func expireFields(k *engine.Key, limit int) {
	c := k.Call()
	var entry *engine.Entry
	n := hash.Of(&k.Record).Expire(c.Now(), limit, func(name []byte) {
		if entry == nil {
			entry = c.Journal("HDEL").Bytes(k.Name)
		}
		entry.Bytes(name)
		k.Subkey(name)
	})
	if n > 0 {
		c.Counters().ExpiredParts += int64(n)
		k.Shrank(config.EventHash, "hexpired")
	}
}

func httl(unit ttl.Unit) func(*engine.Call) error {
	var roundUp int64 // a field's time rounds up, where a key's rounds to the nearest second
	if unit == ttl.EX || unit == ttl.EXAT {
		roundUp = 499
	}
	return func(c *engine.Call) error {
		k, names, err := openWithFields(c, c.Read)
		if err != nil {
			return err
		}
		var s hash.Slot
		c.Reply.Array(len(names))
		for _, name := range names {
			switch hash.Of(&k.Record).Find(name, &s); {
			case !s.Found:
				c.Reply.Int(noField)
			case s.Deadline == 0:
				c.Reply.Int(noDeadline)
			default:
				c.Reply.Int(unit.Show(s.Deadline+roundUp, c.Now()))
			}
		}
		return nil
	}
}

func hexpire(unit ttl.Unit) func(*engine.Call) error {
	return func(c *engine.Call) error {
		k, _, err := write(c)
		if err != nil {
			return err
		}
		var o options
		if err := o.parseExpire(c, unit); err != nil {
			return err
		}
		c.Reply.Array(len(o.fields))
		redate(k, &o, c.Reply.Int)
		return nil
	}
}

func hpersist(c *engine.Call) error {
	k, names, err := openWithFields(c, c.Write)
	if err != nil {
		return err
	}
	c.Reply.Array(len(names))
	redate(k, &options{fields: names}, c.Reply.Int)
	return nil
}

func hgetex(c *engine.Call) error {
	k, h, err := write(c)
	if err != nil {
		return err
	}
	var o options
	if err := o.parseAccess(c, false); err != nil {
		return err
	}
	if o.deadline != 0 && c.Lapsed(o.deadline) {
		if remove(k, o.fields, true) > 0 {
			c.Journal("HDEL").Bytes(k.Name).Bytes(o.fields...)
		}
		return nil
	}
	if err := replyValues(c, h, o.fields); err != nil {
		return err
	}
	if o.deadline != 0 || o.untimed {
		redate(k, &o, func(int64) {})
	}
	return nil
}

// redate gives the fields that meet the condition the deadline, which if 0 persists
// them and if lapsed deletes them. It reports each outcome, and says what changed.
func redate(k *engine.Key, o *options, report func(outcome int64)) {
	c, h := k.Call(), hash.Of(&k.Record)
	lapsed := o.deadline != 0 && c.Lapsed(o.deadline)
	changed := make([][]byte, 0, fewFields)
	var s hash.Slot
	for _, name := range o.fields {
		outcome := int64(updated)
		switch h.Find(name, &s); {
		case !s.Found:
			outcome = noField
		case o.deadline == 0 && s.Deadline == 0:
			outcome = noDeadline
		case !o.condition.allows(s.Deadline, o.deadline):
			outcome = refused
		case lapsed:
			outcome = deleted
			h.Remove(&s)
		default:
			h.SetDeadline(name, &s, o.deadline)
		}
		if report(outcome); outcome >= updated {
			changed = append(changed, name)
			k.Subkey(name)
		}
	}
	switch {
	case len(changed) == 0:
	case lapsed:
		c.Journal("HDEL").Bytes(k.Name).Bytes(changed...)
		k.Shrank(config.EventHash, "hdel")
	case o.deadline == 0:
		c.Journal("HPERSIST").Bytes(k.Name).Word("FIELDS").Int(int64(len(changed))).Bytes(changed...)
		k.Changed(config.EventHash, "hpersist")
	default:
		c.Journal("HPEXPIREAT").Bytes(k.Name).Int(o.deadline).Word("FIELDS").Int(int64(len(changed))).Bytes(changed...)
		k.Schedule(o.deadline)
		k.Changed(config.EventHash, "hexpire")
	}
}

func hsetex(c *engine.Call) error {
	var o options
	if err := o.parseAccess(c, true); err != nil {
		return err
	}
	k, h, err := write(c)
	if err != nil {
		return err
	}
	var s hash.Slot
	for i := 0; (o.fnx || o.fxx) && i < len(o.fields); i += 2 {
		if h.Find(o.fields[i], &s); s.Found != o.fxx {
			c.Reply.Flag(false)
			return nil
		}
	}
	store(k, o.fields, o.deadline, o.untimed)
	switch {
	case o.deadline == 0:
	case c.Lapsed(o.deadline):
		names := make([][]byte, 0, fewFields)
		for i := 0; i < len(o.fields); i += 2 {
			names = append(names, o.fields[i])
		}
		c.Journal("HDEL").Bytes(k.Name).Bytes(names...)
		k.Schedule(o.deadline) // the hash stays due until the sweep has looked
		remove(k, names, false)
	default:
		c.Journal("HSETEX").Bytes(k.Name).Word("PXAT").Int(o.deadline).Word("FIELDS").Int(int64(len(o.fields) / 2)).Bytes(o.fields...)
		for i := 0; i < len(o.fields); i += 2 {
			k.Subkey(o.fields[i])
		}
		k.Schedule(o.deadline)
		k.Changed(config.EventHash, "hexpire")
	}
	c.Reply.Flag(true)
	return nil
}
