package arrays

import (
	"bytes"
	"math"
	"strconv"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/number"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/array"
)

const (
	errIndex = resp.Error("ERR invalid array index")
	errLimit = resp.Error("ERR LIMIT must be positive")

	noLimit = math.MaxInt64
)

// parseUnsigned reads a 64-bit number, which may have blanks, a sign and zeros before it.
func parseUnsigned(arg []byte) (uint64, bool) {
	if n, ok := number.ParseInt(arg); ok {
		return uint64(n), n >= 0
	}
	digits, negative := bytes.CutPrefix(bytes.TrimLeft(arg, " \t\n\v\f\r"), []byte("-"))
	if !negative {
		digits = bytes.TrimPrefix(digits, []byte("+"))
	}
	n, err := strconv.ParseUint(arena.AsString(digits), 10, 64)
	return n, err == nil && (n == 0 || !negative)
}

func takeIndex(p *engine.Parser) uint64 {
	index, ok := parseUnsigned(p.Bytes())
	p.Require(ok && index <= array.MaxIndex, errIndex)
	return index
}

func takeLimit(p *engine.Parser) int64 {
	limit := p.Int()
	p.Require(limit > 0, errLimit)
	return limit
}

// checkIndexes makes sure that after the key come groups of arguments, each of which is
// some indexes and then some values. A command can then take them without failing halfway.
func checkIndexes(c *engine.Call, indexes, values int) error {
	p := c.Parse(2)
	if p.Left()%(indexes+values) != 0 {
		return engine.WrongArity(c.Command())
	}
	for p.More() {
		for range indexes {
			takeIndex(&p)
		}
		p.Take(values)
	}
	return p.Err()
}

func limits(c *engine.Call) array.Limits {
	return array.Limits{MaxSparse: c.Config().ArraySparseKMax, MinDense: c.Config().ArraySparseKMin}
}

// read returns the command's array, unless parsing has failed. A missing key reads as
// an empty array.
func read(c *engine.Call, parsing error) (*record.Record, error) {
	if parsing != nil {
		return nil, parsing
	}
	k, err := c.Read(1, array.Type)
	if !k.Exists() {
		k = c.ScratchValue(array.Type)
	}
	return &k.Record, err
}

// write opens the command's array for writing, unless parsing has failed.
func write(c *engine.Call, parsing error) (*engine.Key, error) {
	if parsing != nil {
		return nil, parsing
	}
	return c.Write(1, array.Type)
}
