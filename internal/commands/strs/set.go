package strs

import (
	"math"

	"github.com/sorrel-db/sorrel/internal/commands/ttl"
	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/str"
)

const (
	errNumKeys = resp.Error("ERR invalid numkeys value")
	errPairs   = resp.Error("ERR wrong number of key-value pairs")
)

// setKeys tells a SET that reads the old value from one that only overwrites it.
func setKeys(args [][]byte, places []engine.KeyPlace) []engine.KeyPlace {
	flags := engine.OW | engine.Update
	for _, arg := range args[3:] {
		if engine.Is(arg, "GET") {
			flags = engine.RW | engine.Access | engine.Update
			break
		}
		if len(arg) > 3 && engine.Is(arg[:2], "IF") {
			flags = engine.RW | engine.Update
		}
	}
	return append(places, engine.KeyPlace{Index: 1, Flags: flags})
}

// store gives a key a string, and the lifetime that the options ask for.
func store(c *engine.Call, k *engine.Key, value []byte, o *options) {
	if o.lapsed(c) {
		o.expireAtOnce(c, k)
		return
	}
	deadline := o.deadline
	if o.has(optKeepTTL) && k.Exists() {
		deadline = k.Deadline()
	}
	copy(k.Put(str.Type, deadline, len(value)), value)
	if o.deadline != 0 && o.expireFirst {
		k.Notify(config.EventGeneric, "expire")
	}
	k.Changed(config.EventString, "set")
	if o.deadline != 0 && !o.expireFirst {
		k.Notify(config.EventGeneric, "expire")
	}
	if o.given != 0 {
		journalSet(c, k, value)
	}
}

// setOne is SET, once its options are read.
func setOne(c *engine.Call, value []byte, o *options) error {
	if err := o.resolve(c); err != nil {
		return err
	}
	mode := engine.ForWriting
	if o.has(optGet) {
		mode |= engine.ForReading
	}
	k := c.Open(1, mode)
	allowed, err := o.allows(k)
	switch {
	case err != nil:
	case o.has(optGet):
		err = replyValue(c, k)
	case allowed:
		c.Reply.OK()
	default:
		c.Reply.Null()
	}
	if allowed && err == nil {
		store(c, k, value, o)
	}
	return err
}

func set(c *engine.Call) error {
	var o options
	if err := o.parse(c, 3, conditions|optGet|deadlines|optKeepTTL); err != nil {
		return err
	}
	return setOne(c, c.Args[2], &o)
}

func setWithTTL(unit ttl.Unit) func(*engine.Call) error {
	return func(c *engine.Call) error {
		return setOne(c, c.Args[3], &options{given: optEX, unit: unit, amount: c.Args[2]})
	}
}

func getset(c *engine.Call) error { return setOne(c, c.Args[2], &options{given: optGet}) }

func setnx(c *engine.Call) error {
	k := c.Open(1, engine.ForWriting)
	if c.Reply.Flag(!k.Exists()); !k.Exists() {
		store(c, k, c.Args[2], &options{})
	}
	return nil
}

// setMany stores the pairs of arguments from first up to end if all their keys meet
// the condition, and reports whether they did.
func setMany(c *engine.Call, first, end int, o *options) bool {
	for i := first; i < end && o.has(conditions); i += 2 {
		k := c.Open(i, engine.Quietly)
		allowed, _ := o.allows(k) // only comparisons can fail
		if k.Close(); !allowed {
			return false
		}
	}
	for i := first; i < end; i += 2 {
		k := c.Open(i, engine.ForWriting)
		store(c, k, c.Args[i+1], o)
		k.Close()
	}
	return true
}

func mset(c *engine.Call) error {
	if len(c.Args)%2 == 0 {
		return engine.WrongArity(c.Command())
	}
	setMany(c, 1, len(c.Args), &options{})
	c.Reply.OK()
	return nil
}

func msetnx(c *engine.Call) error {
	if len(c.Args)%2 == 0 {
		return engine.WrongArity(c.Command())
	}
	c.Reply.Flag(setMany(c, 1, len(c.Args), &options{given: optNX}))
	return nil
}

func msetex(c *engine.Call) error {
	p := c.Parse(1)
	end := 2 + 2*p.IntOr(1, math.MaxInt32, errNumKeys)
	if p.Require(end <= int64(len(c.Args)), errPairs); p.Err() != nil {
		return p.Err()
	}
	o := options{expireFirst: true}
	if err := o.parse(c, int(end), optNX|optXX|deadlines|optKeepTTL); err != nil {
		return err
	}
	if err := o.resolve(c); err != nil {
		return err
	}
	c.Reply.Flag(setMany(c, 2, int(end), &o))
	return nil
}
