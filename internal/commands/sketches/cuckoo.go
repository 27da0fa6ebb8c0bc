package sketches

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/sketch"
)

const errPosition = resp.Error("Invalid position")

// CuckooFamily returns the CF commands.
func CuckooFamily() engine.Family {
	t := sketch.CuckooType
	has := exists(t, func(r *record.Record, item []byte) bool { return sketch.CuckooCount(r, item) > 0 })
	const insert = "key [CAPACITY capacity] [NOCREATE] ITEMS item [item ...]"
	return family(t, "cf", engine.CatCuckoo, "1.0.0",
		row("cf.add", 3, grows, cuckooAdd(false), "key item", "Adds an item to a cuckoo filter."),
		row("cf.addnx", 3, grows, cuckooAdd(true), "key item", "Adds an item unless it seems to be there."),
		row("cf.insert", -4, grows, cuckooAdd(false), insert, "Adds items to a cuckoo filter."),
		row("cf.insertnx", -4, grows, cuckooAdd(true), insert, "Adds the items that do not seem to be there."),
		row("cf.exists", 3, quick, has, "key item", "Says whether an item may be there."),
		row("cf.mexists", -3, quick, has, "key item [item ...]", "Says for each item whether it may be there."),
		row("cf.count", 3, quick, cuckooCount, "key item", "Says how often, at most, an item is there."),
		row("cf.del", 3, engine.Write|engine.Fast, cuckooDelete, "key item", "Removes an item once."),
		row("cf.compact", 2, engine.Write, on(t, resp.Error("Cuckoo filter was not found"), cuckooCompact), "key", "Moves items into older layers and frees empty ones."),
		row("cf.reserve", -3, grows, cuckooReserve, "key capacity [BUCKETSIZE size] [MAXITERATIONS moves] [EXPANSION expansion]", "Creates an empty cuckoo filter."),
		row("cf.info", 2, quick, on(t, errNotFound, cuckooInfo), "key", "Describes a cuckoo filter."),
		row("cf.debug", 2, quick, on(t, errNotFound, cuckooDebug), "key", "Describes a cuckoo filter in one line."),
		row("cf.scandump", 3, quick, on(t, errNotFound, cuckooDump), "key iterator", "Gives the next chunk of a cuckoo filter."),
		row("cf.loadchunk", 4, grows, cuckooLoad, "key iterator data", "Stores a chunk from CF.SCANDUMP."),
	)
}

// dumpedCuckoo is the first chunk of a dump, packed.
type dumpedCuckoo struct {
	Items, Buckets, Deleted, Layers uint64
	BucketSize, MaxKicks, Expansion uint16
}

func powerOfTwo(n int64) uint64 { return 1 << bits.Len64(uint64(n-1)) }

func planCuckoo(capacity, width, kicks, expansion int64) dumpedCuckoo {
	return dumpedCuckoo{0, powerOfTwo(max(capacity/width, 1)), 0, 1, uint16(width), uint16(kicks), uint16(powerOfTwo(expansion))}
}

// create journals the whole shape, so that a replay does not depend on settings.
func (d dumpedCuckoo) create(c *engine.Call, k *engine.Key) error {
	head := sketch.Cuckoo{Items: d.Items, Buckets: d.Buckets, Deleted: d.Deleted, BucketSize: uint64(d.BucketSize), MaxKicks: uint64(d.MaxKicks), Expansion: uint64(d.Expansion)}
	if !head.Valid(d.Layers) {
		return resp.Error("Invalid header")
	}
	var total uint64
	for i := range int(d.Layers) {
		total += head.LayerBytes(i)
	}
	if total > 2*sketch.MaxBytes || !c.Affords(int64(total)) {
		return errMemory
	}
	k.Ensure(sketch.CuckooType)
	sketch.Start(&k.Record, head)
	for i := range int(d.Layers) {
		sketch.AddPart(&k.Record, sketch.Array{}, head.LayerBytes(i))
	}
	c.Journal("CF.LOADCHUNK").Bytes(k.Name).Int(1).Bytes(pack(nil, d))
	return nil
}

func (d dumpedCuckoo) reserve(c *engine.Call) error {
	k, err := vacant(c, sketch.CuckooType)
	if err == nil {
		err = d.create(c, k)
	}
	if err != nil {
		return err
	}
	return done(k)
}

func cuckooReserve(c *engine.Call) error {
	p, f := c.Parse(2), c.Config().Filters
	requireArity(c, &p, len(c.Args)%2 == 1)
	capacity := p.IntOr(math.MinInt64, math.MaxInt64, errBadCapacity)
	for p.More() {
		switch {
		case p.Word("BUCKETSIZE"):
			f.BucketSize = ranged(&p, 1, 255, resp.Error("Couldn't parse BUCKETSIZE"), resp.Error("BUCKETSIZE: value must be in the range [1, 255]"))
		case p.Word("MAXITERATIONS"):
			f.MaxIterations = ranged(&p, 1, 65535, resp.Error("Couldn't parse MAXITERATIONS"), resp.Error("MAXITERATIONS: value must be in the range [1, 65535]"))
		case p.Word("EXPANSION"):
			f.CuckooExpansion = ranged(&p, 0, maxExpansion, resp.Error("Couldn't parse EXPANSION"), resp.Error("EXPANSION: value must be in the range [0, 32768]"))
		default:
			p.Take(2)
		}
	}
	if p.Require(capacity >= 2*f.BucketSize && capacity <= maxCapacity, resp.Error("Capacity must be in the range [2 * BUCKETSIZE, 1073741824]")); p.Err() != nil {
		return p.Err()
	}
	return planCuckoo(capacity, f.BucketSize, f.MaxIterations, f.CuckooExpansion).reserve(c)
}

func cuckooAdd(unique bool) func(*engine.Call) error {
	return func(c *engine.Call) error {
		f, in := c.Config().Filters, insertion{items: c.Args[2:]}
		if c.Command().Arity < 0 {
			err := in.options(c, func(p *engine.Parser) (taken bool) {
				if taken = p.Option("CAPACITY"); taken {
					f.CuckooCapacity = ranged(p, 2*f.BucketSize, maxCapacity, errBadCapacity, resp.Error("Capacity must be in the range [cf-bucket-size * 2, 1073741824]"))
				}
				return taken
			})
			if err != nil {
				return err
			}
		}
		k, err := c.Write(1, sketch.CuckooType)
		switch {
		case err != nil:
		case !k.Exists() && in.noCreate:
			err = errNotFound
		case !k.Exists():
			err = planCuckoo(f.CuckooCapacity, f.BucketSize, f.MaxIterations, f.CuckooExpansion).create(c, k)
		case int64(sketch.Parts(&k.Record)) >= f.MaxExpansions && !c.Repeating():
			err = resp.Error("Maximum expansions reached")
		}
		if err != nil {
			return err
		}
		return cuckooPut(c, k, in, unique)
	}
}

func cuckooPut(c *engine.Call, k *engine.Key, in insertion, unique bool) error {
	if in.many {
		c.Reply.Array(len(in.items))
	}
	added := false
	for _, item := range in.items {
		result := int64(1)
		if unique && sketch.CuckooCount(&k.Record, item) > 0 {
			result = 0
		} else if err := sketch.CuckooAdd(&k.Record, item, c); err == nil {
			added = true
			c.Journal("CF.ADD").Bytes(k.Name, item)
		} else if result = -1; !in.many {
			return growthError(err, "Filter is full")
		}
		if c.Reply.RESP3 && (!in.many || !unique) {
			c.Reply.Bool(result > 0)
		} else {
			c.Reply.Int(result)
		}
	}
	if added {
		changed(k)
	}
	return nil
}

func cuckooCount(c *engine.Call) error {
	var n uint64
	if k := c.Open(1, engine.ForReading); k.Is(sketch.CuckooType) {
		n = sketch.CuckooCount(&k.Record, c.Args[2])
	}
	c.Reply.Uint(n)
	return nil
}

func cuckooDelete(c *engine.Call) error {
	k := c.Open(1, engine.ForWriting)
	if !k.Is(sketch.CuckooType) {
		return resp.Error("Not found")
	}
	found := sketch.CuckooDelete(&k.Record, c.Args[2])
	if h := sketch.Head[sketch.Cuckoo](&k.Record); found {
		if sketch.Parts(&k.Record) > 1 && h.Deleted > h.Items/10 {
			sketch.CuckooCompact(&k.Record)
		}
		changed(k)
	}
	c.Reply.Bool(found)
	return nil
}

func cuckooCompact(_ *engine.Call, k *engine.Key) error {
	sketch.CuckooCompact(&k.Record)
	return done(k)
}

func cuckooInfo(c *engine.Call, k *engine.Key) error {
	h, n := sketch.Head[sketch.Cuckoo](&k.Record), uint64(sketch.Parts(&k.Record))
	c.Reply.Map(8)
	field(c, "Size", 40+16*n+sketch.Bytes(&k.Record))
	field(c, "Number of buckets", h.Buckets)
	field(c, "Number of filters", n)
	field(c, "Number of items inserted", h.Items)
	field(c, "Number of items deleted", h.Deleted)
	field(c, "Bucket size", h.BucketSize)
	field(c, "Expansion rate", h.Expansion)
	field(c, "Max iterations", h.MaxKicks)
	return nil
}

func cuckooDebug(c *engine.Call, k *engine.Key) error {
	h := sketch.Head[sketch.Cuckoo](&k.Record)
	c.Reply.BulkString(fmt.Sprintf("bktsize:%d buckets:%d items:%d deletes:%d filters:%d max_iterations:%d expansion:%d",
		h.BucketSize, h.Buckets, h.Items, h.Deleted, sketch.Parts(&k.Record), h.MaxKicks, h.Expansion))
	return nil
}

func cuckooDump(c *engine.Call, k *engine.Key) error {
	p, h := c.Parse(2), sketch.Head[sketch.Cuckoo](&k.Record)
	pos := p.IntOr(0, math.MaxInt64, errPosition)
	if c.Reply.Array(2); pos == 0 && h.Items > 0 {
		c.Reply.Int(1)
		c.Reply.Bulk(pack(nil, dumpedCuckoo{h.Items, h.Buckets, h.Deleted, uint64(sketch.Parts(&k.Record)), uint16(h.BucketSize), uint16(h.MaxKicks), uint16(h.Expansion)}))
	} else if h.Items == 0 || !replyChunk(c, &k.Record, uint64(pos-1)) {
		c.Reply.Int(0)
		c.Reply.Null()
	}
	return p.Err()
}

func cuckooLoad(c *engine.Call) error {
	p, d := c.Parse(2), dumpedCuckoo{}
	pos, data := p.IntOr(1, math.MaxInt64, errPosition), c.Args[3]
	if p.Err() != nil {
		return p.Err()
	}
	if pos == 1 {
		if n, err := binary.Decode(data, binary.LittleEndian, &d); err != nil || n != len(data) {
			d = dumpedCuckoo{} // which is refused after the key has been checked
		}
		return d.reserve(c)
	}
	return on(sketch.CuckooType, errNotFound, func(_ *engine.Call, k *engine.Key) error {
		const failed = resp.Error("Couldn't load chunk!")
		return loadChunk(k, pos, data, failed, failed)
	})(c)
}
