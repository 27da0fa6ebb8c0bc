package sorting

import (
	"bytes"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/slots"
	"github.com/sorrel-db/sorrel/internal/types/hash"
	"github.com/sorrel-db/sorrel/internal/types/str"
)

// A pattern leads from an element to a value: "#" to the element itself, "a*b" to the
// string at the key with the element in place of the star, and "a*b->f" to a field of
// the hash there. Any other leads to nothing.
type pattern struct {
	itself, namesKeys     bool
	prefix, suffix, field []byte
}

func parsePattern(text []byte) (p pattern) {
	p.itself = string(text) == "#"
	p.prefix, p.suffix, p.namesKeys = bytes.Cut(text, []byte("*"))
	if suffix, field, _ := bytes.Cut(p.suffix, []byte("->")); len(field) > 0 {
		p.suffix, p.field = suffix, field
	}
	return p
}

// staysInSlot reports whether all keys that a pattern can name are in the slot of the sorted key.
// The element must not come before the end of the hash tag.
func staysInSlot(c *engine.Call, text []byte) bool {
	prefix, _, starred := bytes.Cut(text, []byte("*"))
	return (!starred || slots.Tag(prefix) != nil) && slots.Of(prefix) == slots.Of(c.Args[1])
}

// follow returns the value for an element. It is good until the command changes a key:
// time stands still, so nothing expires in a key that has been opened once.
func (p *pattern) follow(c *engine.Call, element []byte) (value []byte, found bool) {
	if !p.namesKeys {
		return element, p.itself
	}
	c.Scratch = append(append(append(c.Scratch[:0], p.prefix...), element...), p.suffix...)
	k := c.OpenIn(c.DB(), c.Scratch, engine.ForReading)
	defer k.Close()
	switch {
	case p.field == nil && k.Is(str.Type):
		return k.Value(), true
	case p.field != nil && k.Is(hash.Type):
		var slot hash.Slot
		hash.Of(&k.Record).Find(p.field, &slot)
		return slot.Value, slot.Found
	}
	return nil, false
}
