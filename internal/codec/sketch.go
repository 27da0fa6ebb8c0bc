package codec

import (
	"github.com/sorrel-db/sorrel/internal/rdb"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/types/sketch"
)

const badSketch = "a filter or sketch is inconsistent or too large"

func sketchRow(typ *record.Type, version int, encode func(*rdb.Writer, *record.Record), decode func(*Decoder)) *row {
	return &row{
		typ: typ, choose: always(typeModule), mayBeEmpty: true,
		encode: func(w *rdb.Writer, r *record.Record, _ byte) {
			w.Module(typ.Name, version)
			encode(w, r)
			w.ModuleEnd()
		},
		digest: func(d *digester, r *record.Record) {
			w := rdb.NewPayload(rdb.Latest)
			encode(w, r)
			d.text(w.Payload())
		},
		forms: []form{{rdbType: typeModule, module: typ.Name, skip: (*rdb.Reader).SkipModuleData, decode: func(d *Decoder) {
			if d.create(0); d.in.Require(d.in.ModuleVersion() == version, "unknown version of a filter or sketch") {
				decode(d)
				d.in.ModuleEnd()
			}
		}}},
	}
}

func writeUints(w *rdb.Writer, numbers ...uint64) {
	for _, n := range numbers {
		w.ModuleUint(n)
	}
}

func readUints(in *rdb.Reader, numbers ...*uint64) {
	for _, n := range numbers {
		*n = in.ModuleUint()
	}
}

func writePart(w *rdb.Writer, r *record.Record, i int) {
	a := sketch.Part[sketch.Array](r, i)
	w.BeginModuleText(a.Size)
	for piece := range a.Pieces(r.Mem, 0, a.Size) {
		w.Bytes(piece)
	}
}

// readPart allocates only once the bytes have been read.
func readPart(d *Decoder, size uint64) {
	if b := d.in.ModuleText(); d.in.Require(uint64(len(b)) == size, badSketch) && d.in.OK() {
		sketch.AddPart(d.r, sketch.Array{}, size).Store(d.r.Mem, 0, b)
	}
}

func bloomRow() *row {
	return sketchRow(sketch.BloomType, 4, func(w *rdb.Writer, r *record.Record) {
		b := sketch.Head[sketch.Bloom](r)
		writeUints(w, b.Items, uint64(sketch.Parts(r)), b.Options, b.Expansion)
		for i := range sketch.Parts(r) {
			l := sketch.Part[sketch.Layer](r, i)
			w.ModuleUint(l.Capacity)
			w.ModuleDouble(l.Rate)
			w.ModuleUint(l.Hashes)
			w.ModuleDouble(l.BitsPerItem)
			writeUints(w, l.Size*8, 0)
			writePart(w, r, i)
			w.ModuleUint(l.Items)
		}
	}, func(d *Decoder) {
		var b sketch.Bloom
		var layers uint64
		readUints(d.in, &b.Items, &layers, &b.Options, &b.Expansion)
		d.in.Require(b.Valid(layers), badSketch)
		for sketch.Start(d.r, b); layers > 0 && d.in.OK(); layers-- {
			l := sketch.Layer{Capacity: d.in.ModuleUint(), Rate: d.in.ModuleDouble(), Hashes: d.in.ModuleUint(), BitsPerItem: d.in.ModuleDouble()}
			bits, power, data := d.in.ModuleUint(), d.in.ModuleUint(), d.in.ModuleText()
			l.Size, l.Items = uint64(len(data)), d.in.ModuleUint()
			if d.in.Require(l.Valid(bits) && (power == 0 || bits == 1<<power), badSketch) {
				sketch.AddPart(d.r, l, l.Size).Store(d.r.Mem, 0, data)
			}
		}
	})
}

func cuckooRow() *row {
	return sketchRow(sketch.CuckooType, 4, func(w *rdb.Writer, r *record.Record) {
		c := sketch.Head[sketch.Cuckoo](r)
		writeUints(w, uint64(sketch.Parts(r)), c.Buckets, c.Items, c.Deleted, c.BucketSize, c.MaxKicks, c.Expansion)
		for i := range sketch.Parts(r) {
			w.ModuleUint(c.LayerBytes(i) / c.BucketSize)
			writePart(w, r, i)
		}
	}, func(d *Decoder) {
		var c sketch.Cuckoo
		var layers uint64
		readUints(d.in, &layers, &c.Buckets, &c.Items, &c.Deleted, &c.BucketSize, &c.MaxKicks, &c.Expansion)
		d.in.Require(c.Valid(layers), badSketch)
		sketch.Start(d.r, c)
		for i := 0; d.in.OK() && i < int(layers); i++ {
			d.in.Require(d.in.ModuleUint() == c.LayerBytes(i)/c.BucketSize, badSketch)
			readPart(d, c.LayerBytes(i))
		}
	})
}

func cmsRow() *row {
	return sketchRow(sketch.CMSType, 0, func(w *rdb.Writer, r *record.Record) {
		c := sketch.Head[sketch.CMS](r)
		writeUints(w, c.Width, c.Depth, c.Count)
		writePart(w, r, 0)
	}, func(d *Decoder) {
		var c sketch.CMS
		readUints(d.in, &c.Width, &c.Depth, &c.Count)
		size, ok := c.Bytes()
		d.in.Require(ok, badSketch)
		sketch.Start(d.r, c)
		readPart(d, size)
	})
}
