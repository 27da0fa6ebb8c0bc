package sketches

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/sketch"
)

// BloomFamily returns the BF commands.
func BloomFamily() engine.Family {
	t := sketch.BloomType
	return family(t, "bf", engine.CatBloom, "1.0.0",
		prefetching(row("bf.add", 3, grows, bloomAdd, "key item", "Adds an item to a Bloom filter.")),
		prefetching(row("bf.madd", -3, grows, bloomAdd, "key item [item ...]", "Adds items to a Bloom filter.")),
		prefetching(row("bf.exists", 3, quick, exists(t, sketch.BloomHas), "key item", "Says whether an item may have been added.")),
		prefetching(row("bf.mexists", -3, quick, exists(t, sketch.BloomHas), "key item [item ...]", "Says for each item whether it may have been added.")),
		row("bf.insert", -4, grows, bloomInsert, "key [CAPACITY capacity] [ERROR error] [EXPANSION expansion] [NOCREATE] [NONSCALING] ITEMS item [item ...]", "Adds items, with the shape for a new filter."),
		row("bf.reserve", -4, grows, bloomReserve, "key rate capacity [EXPANSION expansion] [NONSCALING]", "Creates an empty Bloom filter."),
		row("bf.card", 2, quick, bloomCard, "key", "Counts the items that were new when added."),
		row("bf.info", -2, quick, on(t, errNotFound, bloomInfo), "key [CAPACITY | SIZE | FILTERS | ITEMS | EXPANSION]", "Describes a Bloom filter."),
		row("bf.debug", 2, quick, on(t, errNotFound, bloomDebug), "key", "Describes each layer of a Bloom filter."),
		row("bf.scandump", 3, quick, on(t, errNotFound, bloomDump), "key iterator", "Gives the next chunk of a Bloom filter."),
		row("bf.loadchunk", 4, grows, bloomLoad, "key iterator data", "Stores a chunk from BF.SCANDUMP."),
	)
}

type bloomShape struct {
	rate                float64
	capacity, expansion int64
	fixed               bool
}

func defaultBloom(c *engine.Call) bloomShape {
	f := &c.Config().Filters
	return bloomShape{rate: f.ErrorRate, capacity: f.BloomCapacity, expansion: f.BloomExpansion}
}

// create journals the whole shape, so that a replay does not depend on settings.
func (s bloomShape) create(c *engine.Call, k *engine.Key) error {
	head, rate := sketch.Bloom{Options: sketch.BloomExactSize | sketch.BloomWideHash, Expansion: uint64(s.expansion)}, min(s.rate, 0.25)
	if s.fixed || s.expansion == 0 {
		head.Options |= sketch.BloomFixed
	} else {
		rate /= 2
	}
	l, ok := sketch.PlanLayer(uint64(s.capacity), rate, c)
	if !ok {
		return errMemory
	}
	k.Ensure(sketch.BloomType)
	sketch.Start(&k.Record, head)
	sketch.AddPart(&k.Record, l, l.Size)
	c.Journal("BF.LOADCHUNK").Bytes(k.Name).Int(1).Bytes(bloomHeader(k))
	return nil
}

func bloomReserve(c *engine.Call) error {
	if len(c.Args) > 7 {
		return wrongArity(c)
	}
	p, s, expands := c.Parse(2), defaultBloom(c), false
	s.rate = p.FloatOr(resp.Error("ERR bad error rate"))
	p.Require(s.rate > 0 && s.rate < 1, resp.Error("ERR error rate must be in the range (0.000000, 1.000000)"))
	s.capacity = ranged(&p, 1, maxCapacity, resp.Error("ERR bad capacity"), resp.Error("ERR capacity must be in the range [1, 1073741824]"))
	for p.More() {
		if p.Word("EXPANSION") {
			p.Require(p.More(), resp.Error("ERR no expansion"))
			s.expansion = ranged(&p, 0, maxExpansion, resp.Error("ERR bad expansion"), resp.Error("ERR expansion must be in the range [0, 32768]"))
			expands = s.expansion > 0
		} else if engine.Is(p.Bytes(), "NONSCALING") {
			s.fixed = true
		}
	}
	if p.Require(!s.fixed || !expands, resp.Error("Nonscaling filters cannot expand")); p.Err() != nil {
		return p.Err()
	}
	k, err := vacant(c, sketch.BloomType)
	if err == nil {
		err = s.create(c, k)
	}
	if err != nil {
		return err
	}
	return done(k)
}

func bloomAdd(c *engine.Call) error {
	return bloomPut(c, defaultBloom(c), insertion{items: c.Args[2:], many: c.Command().Arity < 0})
}

func bloomInsert(c *engine.Call) error {
	s, in := defaultBloom(c), insertion{}
	err := in.options(c, func(p *engine.Parser) bool {
		switch {
		case p.Option("CAPACITY"):
			s.capacity = p.IntOr(1, maxCapacity, errBadCapacity)
		case p.Option("ERROR"):
			s.rate = p.FloatOr(resp.Error("Bad error rate"))
			p.Require(s.rate > 0 && s.rate < 1, resp.Error("Bad error rate"))
		case p.Option("EXPANSION"):
			s.expansion = p.IntOr(0, maxExpansion, resp.Error("Bad expansion"))
		case p.Word("NONSCALING"):
			s.fixed = true
		default:
			return false
		}
		return true
	})
	if err != nil {
		return err
	}
	return bloomPut(c, s, in)
}

func bloomPut(c *engine.Call, s bloomShape, in insertion) error {
	k, err := c.Write(1, sketch.BloomType)
	if err == nil && !k.Exists() {
		if err = errNotFound; !in.noCreate {
			err = s.create(c, k)
		}
	}
	if err != nil {
		return err
	}
	var mark resp.Mark
	if in.many {
		mark = c.Reply.Begin()
	}
	taken, replies, anyNew := 0, 0, false
	for _, item := range in.items {
		isNew, err := sketch.BloomAdd(&k.Record, item, c)
		if replies++; err != nil {
			failure := growthError(err, "ERR non scaling filter is full")
			if !in.many {
				return failure
			}
			c.Reply.Error(string(failure))
			break
		}
		c.Reply.Bool(isNew)
		taken, anyNew = taken+1, anyNew || isNew
	}
	if in.many {
		c.Reply.EndArray(mark, replies)
	}
	if anyNew {
		if changed(k); c.Journaling() {
			c.Journal("BF.MADD").Bytes(k.Name).Bytes(in.items[:taken]...)
		}
	}
	return nil
}

func bloomCard(c *engine.Call) error {
	k, err := c.Read(1, sketch.BloomType)
	if k.Is(sketch.BloomType) {
		c.Reply.Uint(sketch.Head[sketch.Bloom](&k.Record).Items)
	} else {
		c.Reply.Int(0)
	}
	return err
}

func bloomInfo(c *engine.Call, k *engine.Key) error {
	r := &k.Record
	b, n, capacity := sketch.Head[sketch.Bloom](r), sketch.Parts(r), uint64(0)
	for i := range n {
		capacity += sketch.Part[sketch.Layer](r, i).Capacity
	}
	names := [...]string{"Capacity", "Size", "Number of filters", "Number of items inserted", "Expansion rate"}
	values := [...]uint64{capacity, 32 + 64*uint64(n) + sketch.Bytes(r), uint64(n), b.Items, b.Expansion}
	from, to := 0, len(names)
	if len(c.Args) > 2 {
		from = slices.IndexFunc([]string{"CAPACITY", "SIZE", "FILTERS", "ITEMS", "EXPANSION"}, func(w string) bool { return engine.Is(c.Args[2], w) })
		if to = from + 1; from < 0 || len(c.Args) > 3 {
			return either(len(c.Args) > 3, wrongArity(c), resp.Error("Invalid information value"))
		}
	}
	named := c.Reply.RESP3 || to-from > 1
	if named {
		c.Reply.Map(to - from)
	} else {
		c.Reply.Array(1)
	}
	for i := from; i < to; i++ {
		if named {
			c.Reply.Status(names[i])
		}
		if i == len(names)-1 && b.Options&sketch.BloomFixed != 0 {
			c.Reply.Null()
		} else {
			c.Reply.Uint(values[i])
		}
	}
	return nil
}

func bloomDebug(c *engine.Call, k *engine.Key) error {
	r := &k.Record
	c.Reply.Array(1 + sketch.Parts(r))
	c.Reply.BulkString(fmt.Sprint("size:", sketch.Head[sketch.Bloom](r).Items))
	for i := range sketch.Parts(r) {
		l := sketch.Part[sketch.Layer](r, i)
		c.Reply.BulkString(fmt.Sprintf("bytes:%d bits:%d hashes:%d hashwidth:64 capacity:%d size:%d ratio:%.6g", l.Size, l.Size*8, l.Hashes, l.Capacity, l.Items, l.Rate))
	}
	return nil
}

// The first chunk of a dump is a dumpedBloom and a dumpedLayer for each layer, packed.
type (
	dumpedBloom struct {
		Items                      uint64
		Layers, Options, Expansion uint32
	}
	dumpedLayer struct {
		Bytes, Bits, Items uint64
		Rate, BitsPerItem  float64
		Hashes             uint32
		Capacity           uint64
		Power              uint8
	}
)

func pack[T any](dst []byte, fixedSize T) []byte {
	dst, _ = binary.Append(dst, binary.LittleEndian, fixedSize) // fails only for other types
	return dst
}

func bloomHeader(k *engine.Key) []byte {
	r := &k.Record
	b := sketch.Head[sketch.Bloom](r)
	out := pack(nil, dumpedBloom{b.Items, uint32(sketch.Parts(r)), uint32(b.Options), uint32(b.Expansion)})
	for i := range sketch.Parts(r) {
		l := sketch.Part[sketch.Layer](r, i)
		out = pack(out, dumpedLayer{l.Size, l.Size * 8, l.Items, l.Rate, l.BitsPerItem, uint32(l.Hashes), l.Capacity, 0})
	}
	return out
}

func bloomDump(c *engine.Call, k *engine.Key) error {
	p := c.Parse(2)
	pos := p.IntOr(math.MinInt64, math.MaxInt64, resp.Error("Second argument must be numeric"))
	if c.Reply.Array(2); pos == 0 {
		c.Reply.Int(1)
		c.Reply.Bulk(bloomHeader(k))
	} else if !replyChunk(c, &k.Record, uint64(pos-1)) {
		c.Reply.Int(0)
		c.Reply.Bulk(nil)
	}
	return p.Err()
}

const errBadData = resp.Error("ERR received bad data")

func bloomLoad(c *engine.Call) error {
	p := c.Parse(2)
	pos, data := p.IntOr(math.MinInt64, math.MaxInt64, resp.Error("ERR Second argument must be numeric")), c.Args[3]
	k, err := c.Write(1, sketch.BloomType)
	switch p.Require(err == nil, err); {
	case p.Err() != nil:
		return p.Err()
	case !k.Exists() && pos == 1:
		return bloomLoadHeader(c, k, bytes.NewReader(data))
	case !k.Exists() || pos < int64(len(data)):
		return either(k.Exists(), errBadData, errNotFound)
	}
	return loadChunk(k, pos, data, resp.Error("ERR invalid offset - no link found"), resp.Error("ERR invalid chunk - Too big for current filter"))
}

func bloomLoadHeader(c *engine.Call, k *engine.Key, in *bytes.Reader) error {
	var h dumpedBloom
	var d dumpedLayer
	err := binary.Read(in, binary.LittleEndian, &h)
	head := sketch.Bloom{Items: h.Items, Options: uint64(h.Options), Expansion: uint64(h.Expansion)}
	if err != nil || !head.Valid(uint64(h.Layers)) || in.Len() != int(h.Layers)*binary.Size(d) {
		return errBadData
	}
	layers, total := make([]sketch.Layer, h.Layers), uint64(0)
	for i := range layers {
		err := binary.Read(in, binary.LittleEndian, &d)
		layers[i] = sketch.Layer{Array: sketch.Array{Size: d.Bytes}, Items: d.Items, Capacity: d.Capacity, Hashes: uint64(d.Hashes), Rate: d.Rate, BitsPerItem: d.BitsPerItem}
		if total += d.Bytes; err != nil || !layers[i].Valid(d.Bits) || d.Power != 0 && d.Bits != 1<<d.Power {
			return errBadData
		}
	}
	if total > 2*sketch.MaxBytes || !c.Affords(int64(total)) {
		return errMemory
	}
	k.Ensure(sketch.BloomType)
	sketch.Start(&k.Record, head)
	for _, l := range layers {
		sketch.AddPart(&k.Record, l, l.Size)
	}
	return done(k)
}
