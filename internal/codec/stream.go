package codec

import (
	"cmp"
	"math"

	"github.com/sorrel-db/sorrel/internal/rdb"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/types/stream"
)

// Each RDB type of streams adds to the one before.
const (
	typeStream            = 15
	typeStreamWithMarks   = 19 // and the number of entries that each group has read
	typeStreamWithActive  = 21 // the time at which each consumer last received an entry
	typeStreamWithDedup   = 26
	typeStreamWithRelease = 27

	rawIDSize = 16
)

func streamRow() *row {
	r := &row{typ: stream.Type, choose: chooseStream, encode: encodeStream, digest: digestStream, mayBeEmpty: true}
	for _, rdbType := range []byte{typeStream, typeStreamWithMarks, typeStreamWithActive, typeStreamWithDedup, typeStreamWithRelease} {
		r.forms = append(r.forms, form{
			rdbType: rdbType,
			decode:  func(d *Decoder) { decodeStream(d, rdbType) },
			skip:    func(in *rdb.Reader) { skipStream(in, rdbType) },
		})
	}
	return r
}

// chooseStream lets an older version drop statistics and limits, but nothing that decides
// what is delivered or added.
func chooseStream(r *record.Record, version rdb.Version) (byte, string) {
	if version == rdb.Latest {
		return typeStreamWithRelease, ""
	}
	s := stream.Open(r)
	if s.Dedup().Receipts > 0 {
		return 0, "the records of a stream's idempotent producers"
	}
	for _, g := range s.Groups() {
		if g.ReleasedCount() > 0 {
			return 0, "pending entries that XNACK has released"
		}
	}
	if version == rdb.Version11 {
		return typeStreamWithActive, ""
	}
	return typeStream, ""
}

func writeID(w *rdb.Writer, id stream.ID) {
	w.Length(id.Ms)
	w.Length(id.Seq)
}

func writeRawID(w *rdb.Writer, id stream.ID) {
	w.BigEndian(id.Ms)
	w.BigEndian(id.Seq)
}

func readID(in *rdb.Reader) stream.ID    { return stream.ID{Ms: in.Length(), Seq: in.Length()} }
func readRawID(in *rdb.Reader) stream.ID { return stream.ID{Ms: in.BigEndian(), Seq: in.BigEndian()} }

func encodeStream(w *rdb.Writer, r *record.Record, rdbType byte) {
	s := stream.Open(r)
	encodeNodes(w, s)
	w.Count(s.Len())
	writeID(w, s.Marks().Last)
	if rdbType >= typeStreamWithMarks {
		writeID(w, s.First())
		writeID(w, s.Marks().MaxDeleted)
		w.Length(s.Marks().Added)
	}
	w.Count(s.GroupCount())
	for name, g := range s.Groups() {
		w.Text(name)
		encodeGroup(w, g, rdbType)
	}
	if rdbType >= typeStreamWithDedup {
		encodeDedup(w, s)
	}
}

func encodeDedup(w *rdb.Writer, s stream.Stream) {
	dedup := s.Dedup()
	w.Length(uint64(dedup.Seconds))
	w.Length(uint64(dedup.PerProducer))
	w.Count(dedup.Producers)
	var held []stream.Receipt // of one producer
	flush := func() {
		w.Text(held[0].Producer)
		w.Count(len(held))
		for _, receipt := range held {
			w.Text(receipt.Message)
			writeID(w, receipt.ID)
		}
		held = held[:0]
	}
	for receipt := range s.Receipts() {
		if len(held) > 0 && string(held[0].Producer) != string(receipt.Producer) {
			flush()
		}
		held = append(held, receipt)
	}
	if len(held) > 0 {
		flush()
	}
	w.Length(dedup.Added)
	w.Length(dedup.Duplicates)
}

func decodeStream(d *Decoder, rdbType byte) {
	d.create(0)
	in, s := d.in, stream.Edit(d.r)
	in.Repeat(func() { decodeNode(d, s) })
	in.Require(in.Count() == s.Len(), "a stream does not have its declared length")
	marks := stream.Marks{Last: readID(in), Added: uint64(s.Len())}
	if rdbType >= typeStreamWithMarks {
		readID(in) // the first, which follows from the entries
		marks.MaxDeleted, marks.Added = readID(in), in.Length()
	}
	if in.Require(!marks.Last.Less(s.Marks().Last) && marks.Added >= uint64(s.Len()) && marks.Added <= math.MaxInt64,
		"a stream's last ID or count of additions disagrees with its entries") {
		s.SetMarks(marks)
	}
	in.Repeat(func() { decodeGroup(in, s, rdbType) })
	limits := stream.DedupLimits{Seconds: uint32(d.Config.StreamIDMPDuration), PerProducer: uint32(d.Config.StreamIDMPMaxSize)}
	if s.SetDedupLimits(limits); rdbType >= typeStreamWithDedup {
		decodeDedup(in, s)
	}
}

// The bounds of XCFGSET.
const (
	maxDedupSeconds     = 86400
	maxDedupPerProducer = 10000
)

func decodeDedup(in *rdb.Reader, s stream.Stream) {
	seconds, size, usual := in.Length(), in.Length(), s.Dedup().DedupLimits
	if !in.Require(seconds <= maxDedupSeconds && size <= maxDedupPerProducer, "a stream's limits for producers are out of range") {
		return
	}
	s.SetDedupLimits(stream.DedupLimits{Seconds: cmp.Or(uint32(seconds), usual.Seconds), PerProducer: cmp.Or(uint32(size), usual.PerProducer)})
	in.Repeat(func() {
		producer := in.Text()
		in.Repeat(func() {
			receipt := stream.Receipt{Producer: producer, Message: in.Text(), ID: readID(in)}
			if _, twice := s.Recall(producer, receipt.Message); in.Require(!twice, "a producer has a message twice") {
				s.Remember(receipt)
			}
		})
	})
	s.SetDedupCounts(stream.DedupCounts{Added: in.Length(), Duplicates: in.Length()})
}

func skipStream(in *rdb.Reader, rdbType byte) {
	in.Repeat(func() {
		in.SkipText()
		in.SkipText()
	})
	if in.SkipLengths(3); rdbType >= typeStreamWithMarks {
		in.SkipLengths(5)
	}
	in.Repeat(func() { skipGroup(in, rdbType) })
	if rdbType < typeStreamWithDedup {
		return
	}
	in.SkipLengths(2)
	in.Repeat(func() {
		in.SkipText()
		in.Repeat(func() {
			in.SkipText()
			readID(in)
		})
	})
	in.SkipLengths(2)
}

func (d *digester) id(id stream.ID) { d.mix(id.Ms, id.Seq) }

// digestStream leaves out what a primary and its replica may differ in: the times of
// consumers and deliveries, and the receipts, which each forgets by its own clock.
func digestStream(d *digester, r *record.Record) {
	s := stream.Open(r)
	d.id(s.Marks().Last)
	d.id(s.Marks().MaxDeleted)
	d.mix(s.Marks().Added, uint64(s.Len()))
	var it stream.Iter
	for it.Seek(s, stream.ID{}); it.Valid(); it.Next() {
		d.id(it.ID())
		for fields := it.Fields(); fields.Left > 0; {
			name, value := fields.Next()
			d.text(name)
			d.text(value)
		}
	}
	for name, g := range s.Groups() {
		d.text(name)
		digestGroup(d, g)
	}
}
