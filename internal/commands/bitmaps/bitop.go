package bitmaps

import (
	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/bitmap"
	"github.com/sorrel-db/sorrel/internal/types/str"
)

const errNotSources = resp.Error("ERR BITOP NOT must be called with a single source key.")

func parseOp(word []byte, sources int) (bitmap.Op, error) {
	for i, name := range [...]string{
		bitmap.And: "AND", bitmap.Or: "OR", bitmap.Xor: "XOR", bitmap.Not: "NOT",
		bitmap.Diff: "DIFF", bitmap.Diff1: "DIFF1", bitmap.AndOr: "ANDOR", bitmap.One: "ONE",
	} {
		switch op := bitmap.Op(i); {
		case !engine.Is(word, name):
		case op == bitmap.Not && sources > 1:
			return 0, errNotSources
		case (op == bitmap.Diff || op == bitmap.Diff1 || op == bitmap.AndOr) && sources < 2:
			return 0, resp.Errorf("BITOP %s must be called with at least two source keys.", name)
		default:
			return op, nil
		}
	}
	return 0, engine.ErrSyntax
}

func bitop(c *engine.Call) error {
	op, err := parseOp(c.Args[1], len(c.Args)-3)
	if err != nil {
		return err
	}
	sources, size := make([][]byte, 0, 32), 0
	for i := 3; i < len(c.Args); i++ {
		k, err := c.Read(i, str.Type)
		if err != nil {
			return err
		}
		sources, size = append(sources, bitsOf(k)), max(size, len(bitsOf(k)))
		k.Close()
	}
	// The destination may be a source, so it changes last.
	result := c.ScratchValue(str.Type)
	bitmap.Combine(op, result.Splice(0, 0, size), sources)
	c.Reply.Count(c.Open(2, engine.ForWriting).Store(result, config.EventString, "set"))
	return nil
}
