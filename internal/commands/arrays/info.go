package arrays

import (
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/array"
)

func arcount(c *engine.Call) error {
	r, err := read(c, nil)
	if err != nil {
		return err
	}
	c.Reply.Count(array.Count(r))
	return nil
}

func arlen(c *engine.Call) error {
	r, err := read(c, nil)
	if err != nil {
		return err
	}
	c.Reply.Uint(array.Length(r))
	return nil
}

func arinfo(c *engine.Call) error {
	p := c.Parse(2)
	full := p.Word("FULL")
	r, err := read(c, p.End())
	if err != nil {
		return err
	}
	if array.Count(r) == 0 {
		return engine.ErrNoSuchKey
	}
	next, directory := array.Next(r), array.DirectoryOf(r)
	if next > array.MaxIndex {
		next = 0
	}
	out, mark := fields{w: &c.Reply}, c.Reply.Begin()
	out.name("count").Count(array.Count(r))
	out.name("len").Uint(array.Length(r))
	out.name("next-insert-index").Uint(next)
	out.name("slices").Int(directory.Slices)
	out.name("directory-size").Count(directory.Entries)
	out.name("super-dir-entries").Count(directory.Nested)
	out.name("slice-size").Int(array.SliceSize)
	if full {
		dense, sparse := array.CensusOf(r)
		out.name("dense-slices").Int(dense.Slices)
		out.name("sparse-slices").Int(sparse.Slices)
		out.name("avg-dense-size").Double(ratio(dense.Positions, dense.Slices))
		out.name("avg-dense-fill").Double(ratio(dense.Elements, dense.Positions))
		out.name("avg-sparse-size").Double(ratio(sparse.Elements, sparse.Slices))
	}
	c.Reply.EndMap(mark, out.n)
	return nil
}

// fields counts the pairs of a map as they are written.
type fields struct {
	w *resp.Writer
	n int
}

func (f *fields) name(name string) *resp.Writer {
	f.n++
	f.w.BulkString(name)
	return f.w
}

func ratio(a, b int64) float64 { return float64(a) / float64(max(b, 1)) }
