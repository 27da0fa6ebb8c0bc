package admin

import (
	"encoding/hex"

	"github.com/sorrel-db/sorrel/internal/codec"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/record"
)

func debugDigest(c *engine.Call) error {
	var sum codec.Digest
	c.LockAll()
	defer c.Select(c.DB())
	for _, size := range c.Sizes() {
		c.Select(size.DB)
		add := func(r *record.Record, _ *record.Type) { sum.AddKey(size.DB, r) }
		for cursor := c.Scan(0, 1000, add); cursor != 0; {
			cursor = c.Scan(cursor, 1000, add)
		}
	}
	c.Reply.Status(hex.EncodeToString(sum[:]))
	return nil
}

func debugDigestValue(c *engine.Call) error {
	c.Reply.Array(len(c.Args) - 2)
	for _, name := range c.Args[2:] {
		var digest codec.Digest
		k := c.OpenIn(c.DB(), name, engine.Quietly)
		if k.Exists() {
			digest = codec.DigestOf(&k.Record)
		}
		k.Close()
		c.Reply.Status(hex.EncodeToString(digest[:]))
	}
	return nil
}
