package lists

import (
	"bytes"
	"math"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/list"
)

const (
	errRankZero = resp.Error("ERR RANK can't be zero: use 1 to start from the first match, 2 from the second ... " +
		"or use negative to start from the end of the list")
	errCountNegative  = resp.Error("ERR COUNT can't be negative")
	errMaxLenNegative = resp.Error("ERR MAXLEN can't be negative")
)

func length(k *engine.Key) int {
	if !k.Exists() {
		return 0
	}
	return list.Of(&k.Record).Len()
}

// position turns an index, which counts from the back if negative, into one of n positions.
func position(index int64, n int) (at int, ok bool) {
	if index < 0 {
		index += int64(n)
	}
	return int(index), index >= 0 && index < int64(n)
}

// span returns the first of the positions, among n, that lie between two indexes, and how
// many there are.
func span(start, stop int64, n int) (first, count int) {
	first, _ = position(start, n)
	last, _ := position(stop, n)
	if first, last = max(first, 0), min(last, n-1); first > last {
		return 0, 0
	}
	return first, last - first + 1
}

// direction splits a count whose sign says from which end to look.
func direction(count int64) (list.End, int) {
	if count < 0 {
		return list.Back, int(-count)
	}
	return list.Front, int(count)
}

func replyElements(c *engine.Call, from list.Cursor, n int) {
	c.Reply.Array(n)
	for range n {
		c.Reply.Bulk(from.Next())
	}
}

func llen(c *engine.Call) error {
	k, err := c.Read(1, list.Type)
	if err != nil {
		return err
	}
	c.Reply.Count(length(k))
	return nil
}

func lindex(c *engine.Call) error {
	k, err := c.Read(1, list.Type)
	if err != nil {
		return err
	}
	p := c.Parse(2)
	if at, ok := position(p.Int(), length(k)); k.Exists() && p.Err() != nil {
		return p.Err()
	} else if ok {
		c.Reply.Bulk(list.Of(&k.Record).At(at))
	} else {
		c.Reply.Null()
	}
	return nil
}

func lrange(c *engine.Call) error {
	p := c.Parse(2)
	start, stop := p.Int(), p.Int()
	if err := p.Err(); err != nil {
		return err
	}
	k, err := c.Read(1, list.Type)
	if err != nil {
		return err
	}
	first, n := span(start, stop, length(k))
	replyElements(c, list.Of(&k.Record).Cursor(first, list.Front), n)
	return nil
}

// search describes which copies of an element LPOS looks for.
type search struct {
	rank   int64
	count  int64 // 0 for all, or -1 for one that is not in an array
	maxLen int64 // 0 for no limit
}

func parseSearch(c *engine.Call) (search, error) {
	s, p := search{rank: 1, count: -1}, c.Parse(3)
	for p.More() {
		switch {
		case p.Option("RANK"):
			s.rank = p.IntBetween(-math.MaxInt64, math.MaxInt64)
			p.Require(s.rank != 0, errRankZero)
		case p.Option("COUNT"):
			s.count = p.IntOr(0, math.MaxInt64, errCountNegative)
		case p.Option("MAXLEN"):
			s.maxLen = p.IntOr(0, math.MaxInt64, errMaxLenNegative)
		default:
			p.Fail(engine.ErrSyntax)
		}
	}
	return s, p.Err()
}

// run visits the positions that the search finds in a key, and returns their number.
func (s search) run(k *engine.Key, element []byte, visit func(at int)) (found int) {
	n := length(k)
	if n == 0 {
		return 0
	}
	from, rank := direction(s.rank)
	reach, cursor := n, list.Of(&k.Record).CursorAt(from)
	if s.maxLen > 0 {
		reach = min(n, int(s.maxLen))
	}
	for i := range reach {
		if !bytes.Equal(cursor.Next(), element) {
			continue
		}
		if rank--; rank > 0 {
			continue
		}
		if from == list.Back {
			i = n - 1 - i
		}
		visit(i)
		if found++; s.count < 0 || int64(found) == s.count {
			break
		}
	}
	return found
}

func lpos(c *engine.Call) error {
	s, err := parseSearch(c)
	if err != nil {
		return err
	}
	k, err := c.Read(1, list.Type)
	if err != nil {
		return err
	}
	if s.count >= 0 {
		mark := c.Reply.Begin()
		c.Reply.EndArray(mark, s.run(k, c.Args[2], c.Reply.Count))
	} else if s.run(k, c.Args[2], c.Reply.Count) == 0 {
		c.Reply.Null()
	}
	return nil
}
