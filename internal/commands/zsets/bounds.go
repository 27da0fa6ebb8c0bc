package zsets

import (
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/number"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/zset"
)

const (
	errScoreBound = resp.Error("ERR min or max is not a float")
	errNameBound  = resp.Error("ERR min or max not valid string range item")
)

// measure is what the ends of a range are given in.
type measure uint8

const (
	byRank measure = iota
	byScore
	byName
)

// bound is one end of a range.
type bound struct {
	rank      int64
	score     float64
	name      []byte
	extreme   byte // '-' or '+' for what is before or after every name
	exclusive bool
}

func (b *bound) parse(by measure, arg []byte) error {
	var ok bool
	b.exclusive = len(arg) > 0 && arg[0] == '('
	switch {
	case by == byRank:
		if b.rank, ok = number.ParseInt(arg); !ok {
			return engine.ErrNotInteger
		}
	case by == byScore:
		if b.exclusive {
			arg = arg[1:]
		}
		if b.score, ok = number.ParseBound(arg); !ok {
			return errScoreBound
		}
	case len(arg) == 0:
		return errNameBound
	case b.exclusive || arg[0] == '[':
		b.name = arg[1:]
	case (arg[0] == '-' || arg[0] == '+') && (len(arg) == 1 || arg[1] == 0):
		b.extreme = arg[0]
	default:
		return errNameBound
	}
	return nil
}

// cut returns the rank at which a range starts or, if upper is set, stops.
func (b *bound) cut(r *record.Record, by measure, upper bool) int {
	switch {
	case by == byScore:
		return zset.CountBelow(r, b.score, upper != b.exclusive)
	case by == byRank:
		rank, n := b.rank, int64(zset.Len(r))
		if rank < 0 {
			rank += n
		}
		if upper && rank < n {
			rank++
		}
		return int(min(max(rank, 0), n))
	case b.extreme == '-':
		return 0
	case b.extreme == '+':
		return zset.Len(r)
	}
	return zset.CountBefore(r, b.name, upper != b.exclusive)
}

// bounds are both ends of a range.
type bounds struct {
	by        measure
	low, high bound
}

func (b *bounds) parse(by measure, low, high []byte) error {
	b.by = by
	if err := b.low.parse(by, low); err != nil {
		return err
	}
	return b.high.parse(by, high)
}

func (b *bounds) span(r *record.Record) zset.Span {
	return zset.Between(b.low.cut(r, b.by, false), b.high.cut(r, b.by, true))
}
