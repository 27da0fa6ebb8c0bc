package vsets

import (
	"slices"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/vset"
	"github.com/sorrel-db/sorrel/internal/vector"
)

func quantisation(e vector.Element) string {
	return [...]string{vector.Float32: "f32", vector.Q8: "int8", vector.Binary: "bin"}[e]
}

func vcard(c *engine.Call) error {
	k, err := c.Read(1, vset.Type)
	if err == nil {
		c.Reply.Count(vset.Len(&k.Record))
	}
	return err
}

func vdim(c *engine.Call) error {
	switch k, err := c.Read(1, vset.Type); {
	case err != nil:
		return err
	case !k.Exists():
		return resp.Error("ERR key does not exist")
	default:
		c.Reply.Count(vset.Read(&k.Record).Shape().Dim)
		return nil
	}
}

func vinfo(c *engine.Call) error {
	k, err := c.Read(1, vset.Type)
	if err != nil || !k.Exists() {
		c.Reply.NullArray()
		return err
	}
	s := vset.Read(&k.Record)
	shape, stats := s.Shape(), s.Stats()
	fields := [...]struct {
		name  string
		value int
	}{
		{"hnsw-m", shape.M}, {"vector-dim", shape.Dim}, {"projection-input-dim", shape.InputDim}, {"size", s.Len()},
		{"max-level", stats.TopLevel}, {"attributes-count", int(stats.Attributed)}, {"vset-uid", int(stats.UID)},
		{"hnsw-max-node-uid", int(stats.Additions)},
	}
	c.Reply.Map(1 + len(fields))
	c.Reply.Status("quant-type")
	c.Reply.Status(quantisation(shape.Element))
	for _, f := range fields {
		c.Reply.Status(f.name)
		c.Reply.Count(f.value)
	}
	return nil
}

func vismember(c *engine.Call) error {
	_, _, found, err := element(c, engine.ForReading)
	c.Reply.Bool(found)
	return err
}

// describe replies about the element that a command names, or with null if there is none.
func describe(c *engine.Call, reply func(vset.Set, vector.ID)) error {
	k, id, found, err := element(c, engine.ForReading)
	if found {
		reply(vset.Read(&k.Record), id)
	} else {
		c.Reply.Null()
	}
	return err
}

func vgetattr(c *engine.Call) error {
	return describe(c, func(s vset.Set, id vector.ID) { replyOptional(&c.Reply, s.Attributes(id)) })
}

func vemb(c *engine.Call, w *workspace) error {
	raw := len(c.Args) > 3
	if slices.ContainsFunc(c.Args[3:], func(arg []byte) bool { return !engine.Is(arg, "RAW") }) {
		return resp.Error("ERR invalid option")
	}
	return describe(c, func(s vset.Set, id vector.ID) {
		row, norm := s.Vector(id)
		if raw {
			replyRaw(&c.Reply, s.Space(), row, norm)
			return
		}
		w.values = s.Space().Restore(w.values, row, norm)
		c.Reply.Array(len(w.values))
		for _, x := range w.values {
			c.Reply.Double(float64(x))
		}
	})
}

func replyRaw(r *resp.Writer, space vector.Space, row []byte, norm float32) {
	mark, n := r.Begin(), 3
	r.Status(quantisation(space.Element))
	r.Bulk(row[:space.BlobSize()])
	if r.Double(float64(norm)); space.Element == vector.Q8 {
		r.Double(float64(space.Range(row)))
		n++
	}
	r.EndArray(mark, n)
}

func vlinks(c *engine.Call) error {
	scores := len(c.Args) > 3
	if len(c.Args) > 4 || scores && !engine.Is(c.Args[3], "WITHSCORES") {
		return engine.WrongArity(c.Command())
	}
	return describe(c, func(s vset.Set, id vector.ID) {
		opts := search{scores: scores}
		own, _ := s.Vector(id)
		c.Reply.Array(s.Level(id) + 1)
		for level := s.Level(id); level >= 0; level-- {
			var neighbours []vector.Match
			for _, other := range s.Links(id, level) {
				row, _ := s.Vector(other)
				neighbours = append(neighbours, vector.Match{Distance: s.Space().Distance(own, row), ID: other})
			}
			opts.reply(&c.Reply, s, neighbours)
		}
	})
}
