package bitmaps

import (
	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/cpu"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/number"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/bitmap"
	"github.com/sorrel-db/sorrel/internal/types/str"
)

const (
	errOffset = resp.Error("ERR bit offset is not an integer or out of range")
	errBit    = resp.Error("ERR bit is not an integer or out of range")
)

// maxOffset returns the last bit of the longest string that the settings allow.
func maxOffset(c *engine.Call) int64 { return min(c.MaxStringBytes(), 1<<59)<<3 - 1 }

// bitsOf returns a key's string, which is empty if the key does not exist.
func bitsOf(k *engine.Key) []byte {
	if !k.Exists() {
		return nil
	}
	return k.Value()
}

func prefetchBit(r *record.Record, arg []byte) {
	if offset, ok := number.ParseInt(arg); ok && offset >= 0 && offset>>3 < int64(len(r.Value())) {
		cpu.PrefetchBytes(r.Value()[offset>>3:][:1])
	}
}

func getbit(c *engine.Call) error {
	p := c.Parse(2)
	offset := p.IntOr(0, maxOffset(c), errOffset)
	if err := p.Err(); err != nil {
		return err
	}
	k, err := c.Read(1, str.Type)
	if err != nil {
		return err
	}
	c.Reply.Flag(bitmap.Get(bitsOf(k), offset))
	return nil
}

func setbit(c *engine.Call) error {
	p := c.Parse(2)
	offset, set := p.IntOr(0, maxOffset(c), errOffset), p.IntOr(0, 1, errBit) == 1
	if err := p.Err(); err != nil {
		return err
	}
	k, err := c.Write(1, str.Type)
	if err != nil {
		return err
	}
	b, at := bitsOf(k), int(offset>>3)
	old := bitmap.Get(b, offset)
	if old != set || at >= len(b) {
		k.Ensure(str.Type)
		if part := str.Range(&k.Record, at, 1); old != set {
			part[0] ^= bitmap.Mask(offset)
		}
		k.Changed(config.EventString, "setbit")
	}
	c.Reply.Flag(old)
	return nil
}
