package timeseries

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/number"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/series"
)

// maxEmptyValues bounds the values in one reply with EMPTY, whose size no data bounds.
const maxEmptyValues = 1 << 22

const errTooEmpty = resp.Error("ERR TSDB: EMPTY would give more than 4194304 values; use COUNT, a shorter range or longer buckets")

// appendValue spells a value for RESP2: with an exponent if it is below 1 or from 1e16 on.
func appendValue(b []byte, v float64) []byte {
	switch size := math.Abs(v); {
	case v == 0, 1 <= size && size < 1e7 && v*1000 == math.Trunc(v*1000), size < 1e15 && v == math.Trunc(v):
		return number.AppendFloat(b, v)
	case 1 <= size && size < 1e16:
		return strconv.AppendFloat(b, v, 'f', -1, 64)
	case math.IsNaN(v):
		return append(b, "NaN"...)
	case math.IsInf(v, 1):
		return append(b, "Infinity"...)
	case math.IsInf(v, -1):
		return append(b, "-Infinity"...)
	}
	b = strconv.AppendFloat(b, v, 'E', -1, 64)
	sign := bytes.LastIndexByte(b, 'E') + 1
	digits := bytes.TrimLeft(b[sign+1:], "0")
	if b[sign] == '-' {
		sign++
	}
	return append(b[:sign], digits...)
}

// replyRow writes the time of some samples, and their values.
func replyRow(w *resp.Writer, row []series.Sample) {
	w.Array(1 + len(row))
	if w.Int(row[0].Time); w.RESP3 {
		for _, s := range row {
			w.Double(s.Value)
		}
		return
	}
	for _, s := range row {
		w.Buf = append(appendValue(append(w.Buf, '+'), s.Value), "\r\n"...)
	}
}

func replyRows(w *resp.Writer, rows []series.Sample, q *series.Query) {
	width := max(len(q.Aggregators), 1)
	w.Array(len(rows) / width)
	for row := range slices.Chunk(rows, width) {
		replyRow(w, row)
	}
}

// replyNewest writes the newest sample of a series or, if asked, its pending one.
func replyNewest(k *engine.Key, latest bool) error {
	w := &k.Call().Reply
	sample, found := seriesOf(k).Last()
	if latest {
		open, ok, err := pending(k)
		if err != nil {
			return err
		}
		if ok {
			sample, found = open, true
		}
	}
	if found {
		replyRow(w, []series.Sample{sample})
	} else {
		w.Array(0)
	}
	return nil
}

func get(c *engine.Call) error {
	if len(c.Args) > 3 {
		return engine.WrongArity(c.Command())
	}
	k, err := open(c, 1, engine.ForReading)
	if err != nil {
		return err
	}
	if len(c.Args) == 3 && !engine.Is(c.Args[2], "LATEST") {
		return resp.Error("ERR TSDB: wrong 3rd argument")
	}
	return replyNewest(k, len(c.Args) == 3)
}

// rowsOf runs a query on a series, within what is left of a reply's room for EMPTY.
func rowsOf(r *series.Reader, k *engine.Key, q *series.Query, latest bool, room int) (_ []series.Sample, err error) {
	if latest {
		if q.Pending, q.HasPending, err = pending(k); err != nil {
			return nil, err
		}
	}
	rows, ok := r.Run(seriesOf(k), q, room)
	if !ok {
		return nil, errTooEmpty
	}
	return rows, nil
}

// period returns the handler of TS.RANGE or TS.REVRANGE.
func (f *family) period(reverse bool) func(c *engine.Call) error {
	return func(c *engine.Call) error {
		k, err := open(c, 1, engine.ForReading)
		if err != nil {
			return err
		}
		r, o := f.reader(), optionsFrom(c, 4)
		defer f.release(r)
		q := o.query(c.Args[2], c.Args[3], reverse, r.Aggregators[:0])
		if o.err != nil {
			return o.err
		}
		rows, err := rowsOf(r, k, &q, o.has("LATEST"), maxEmptyValues)
		replyRows(&c.Reply, rows, &q)
		return err
	}
}

// replyPairs begins n pairs, which are a map in RESP3 and arrays of their own in RESP2.
func replyPairs(w *resp.Writer, n int) {
	if w.RESP3 {
		w.Map(n)
	} else {
		w.Array(n)
	}
}

// replyNamed begins one of those, in which a name is followed by an array of n elements in
// RESP3, and by those elements in RESP2.
func replyNamed(w *resp.Writer, name []byte, n int) {
	if w.RESP3 {
		w.Bulk(name)
		w.Array(n)
	} else {
		w.Array(1 + n)
		w.Bulk(name)
	}
}

// replyLabel writes a label, whose value is nil if it is missing.
func replyLabel(w *resp.Writer, name, value []byte) {
	if !w.RESP3 {
		w.Array(2)
	}
	w.Bulk(name)
	replyOptional(w, value)
}

func replyOptional(w *resp.Writer, text []byte) {
	if text == nil {
		w.Null()
	} else {
		w.Bulk(text)
	}
}

func replyLabels(w *resp.Writer, s series.Series) {
	replyPairs(w, s.LabelCount())
	for name, value := range s.Labels() {
		replyLabel(w, name, value)
	}
}

func replyField(w *resp.Writer, name string, n int64) {
	w.Status(name)
	w.Int(n)
}

func (f *family) info(c *engine.Call) error {
	if len(c.Args) > 3 {
		return engine.WrongArity(c.Command())
	}
	k, err := open(c, 1, engine.ForReading)
	if err != nil {
		return err
	}
	links, err := linksOf(k)
	if err != nil {
		return err
	}
	w, s := &c.Reply, seriesOf(k)
	debug := engine.Is(nth(c.Args, 2), "DEBUG")
	if debug {
		w.Map(16)
	} else {
		w.Map(14)
	}
	f.replyExtent(w, k)
	replySettings(w, s, readable(c, links), max(s.ChunkCount(), 1))
	if debug {
		w.Status("keySelfName")
		w.Bulk(k.Name)
		replyChunks(w, s.Chunks())
	}
	return nil
}

func (f *family) replyExtent(w *resp.Writer, k *engine.Key) {
	r, s := f.reader(), seriesOf(k)
	defer f.release(r)
	var first series.Sample
	if rows, _ := r.Run(s, &series.Query{To: series.MaxTime, Limit: 1}, 0); len(rows) > 0 {
		first = rows[0]
	}
	last, _ := s.Last()
	replyField(w, "totalSamples", int64(s.Len(&r.Buffer)))
	replyField(w, "memoryUsage", int64(series.Type.Size(&k.Record)))
	replyField(w, "firstTimestamp", first.Time)
	replyField(w, "lastTimestamp", last.Time)
}

func replySettings(w *resp.Writer, s series.Series, links series.Links, chunks int) {
	o := s.Options()
	replyField(w, "retentionTime", o.Retention)
	replyField(w, "chunkCount", int64(chunks))
	replyField(w, "chunkSize", int64(o.ChunkBytes))
	for _, word := range [...]string{"chunkType", encodingOf(o), "duplicatePolicy", o.Policy.String(), "labels"} {
		w.Status(word)
	}
	replyLabels(w, s)
	w.Status("sourceKey")
	replyOptional(w, links.Source)
	w.Status("rules")
	replyPairs(w, len(links.Rules))
	for i, rule := range links.Rules {
		replyNamed(w, links.Destinations[i], 3)
		w.Int(rule.Buckets.Width)
		replyField(w, strings.ToUpper(rule.Tally.Aggregator.String()), rule.Buckets.Align)
	}
	replyField(w, "ignoreMaxTimeDiff", o.IgnoreTime)
	w.Status("ignoreMaxValDiff")
	w.Double(o.IgnoreValue)
}

func replyChunks(w *resp.Writer, chunks []series.Chunk) {
	if len(chunks) == 0 {
		chunks = []series.Chunk{{First: -1, Last: -1}}
	}
	w.Status("Chunks")
	w.Array(len(chunks))
	for _, chunk := range chunks {
		w.Map(5)
		replyField(w, "startTimestamp", chunk.First)
		replyField(w, "endTimestamp", chunk.Last)
		replyField(w, "samples", int64(chunk.Samples))
		replyField(w, "size", int64(chunk.Bytes))
		w.Status("bytesPerSample")
		w.Double(float64(chunk.Bytes) / float64(max(chunk.Samples, 1)))
	}
}
