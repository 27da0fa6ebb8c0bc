package strs

import (
	"slices"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/str"
)

const (
	errOffset     = resp.Error("ERR offset is out of range")
	errLCSType    = resp.Error("ERR The specified keys must contain string values")
	errLCSOptions = resp.Error("ERR If you want both the length and indexes, please just use IDX.")
	errLCSMemory  = resp.Error("ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len")
)

// valueOf returns a key's string, which is empty if the key does not exist.
func valueOf(k *engine.Key) []byte {
	if !k.Exists() {
		return nil
	}
	return k.Value()
}

func strlen(c *engine.Call) error {
	k, err := c.Read(1, str.Type)
	c.Reply.Count(len(valueOf(k)))
	return err
}

func getrange(c *engine.Call) error {
	p := c.Parse(2)
	start, end := p.Int(), p.Int()
	if p.Err() != nil {
		return p.Err()
	}
	k, err := c.Read(1, str.Type)
	if err != nil {
		return err
	}
	value := valueOf(k)
	n, crossed := int64(len(value)), start < 0 && start > end
	if start < 0 {
		start = max(start+n, 0)
	}
	if end < 0 {
		end = max(end+n, 0)
	}
	if end = min(end, n-1); crossed || start > end {
		start, end = 0, -1
	}
	c.Reply.Bulk(value[start : end+1])
	return nil
}

// overwrite puts bytes at an offset of a key's string, and replies with its new length.
func overwrite(c *engine.Call, k *engine.Key, off int64, b []byte, event string) error {
	if off > c.MaxStringBytes()-int64(len(b)) {
		return engine.ErrTooLong
	}
	k.Ensure(str.Type)
	copy(str.Range(&k.Record, int(off), len(b)), b)
	k.Changed(config.EventString, event)
	c.Reply.Count(len(k.Value()))
	return nil
}

func appendTo(c *engine.Call) error {
	k, err := c.Write(1, str.Type)
	if err != nil {
		return err
	}
	return overwrite(c, k, int64(len(valueOf(k))), c.Args[2], "append")
}

func setrange(c *engine.Call) error {
	p := c.Parse(2)
	off := p.Int()
	if p.Require(off >= 0, errOffset); p.Err() != nil {
		return p.Err()
	}
	k, err := c.Write(1, str.Type)
	if err != nil || len(c.Args[3]) == 0 {
		c.Reply.Count(len(valueOf(k)))
		return err
	}
	return overwrite(c, k, off, c.Args[3], "setrange")
}

func lcs(c *engine.Call) error {
	first, err1 := c.Read(1, str.Type)
	second, err2 := c.Read(2, str.Type)
	if err1 != nil || err2 != nil {
		return errLCSType
	}
	var onlyLen, indexes, withLen bool
	var minLen int64
	p := c.Parse(3)
	for p.More() {
		switch {
		case p.Word("LEN"):
			onlyLen = true
		case p.Word("IDX"):
			indexes = true
		case p.Word("WITHMATCHLEN"):
			withLen = true
		case p.Option("MINMATCHLEN"):
			minLen = p.Int()
		default:
			p.Fail(engine.ErrSyntax)
		}
	}
	a, b := valueOf(first), valueOf(second)
	p.Require(!onlyLen || !indexes, errLCSOptions)
	p.Require(float64(len(a)+1)*float64(len(b)+1)*4 <= float64(c.Config().ProtoMaxBulkLen), errLCSMemory)
	if p.Err() != nil {
		return p.Err()
	}
	matches, common := str.LCS(a, b), c.Scratch[:0]
	for _, m := range slices.Backward(matches) {
		common = append(common, a[m.A:][:m.Len]...)
	}
	switch {
	case indexes:
		replyMatches(c, slices.DeleteFunc(matches, func(m str.Match) bool { return int64(m.Len) < minLen }), len(common), withLen)
	case onlyLen:
		c.Reply.Count(len(common))
	default:
		c.Reply.Bulk(common)
	}
	return nil
}

func replyMatches(c *engine.Call, matches []str.Match, length int, withLen bool) {
	c.Reply.Map(2)
	c.Reply.BulkString("matches")
	c.Reply.Array(len(matches))
	for _, m := range matches {
		mark, n := c.Reply.Begin(), 2
		for _, start := range [...]int{m.A, m.B} {
			c.Reply.Array(2)
			c.Reply.Count(start)
			c.Reply.Count(start + m.Len - 1)
		}
		if withLen {
			c.Reply.Count(m.Len)
			n++
		}
		c.Reply.EndArray(mark, n)
	}
	c.Reply.BulkString("len")
	c.Reply.Count(length)
}
