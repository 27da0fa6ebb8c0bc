package codec

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/sorrel-db/sorrel/internal/rdb"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/types/series"
)

// The versions of a series' encoding, by what each brought.
const (
	seriesWithOptions   = 1
	seriesWithChunks    = 2
	seriesWithPolicy    = 3
	seriesWithOverflow  = 4
	seriesWithAlignment = 6
	seriesWithoutResets = 7
	seriesWithIgnore    = 8
	seriesWithNaN       = 9
)

const (
	optionUncompressed = 1
	optionCompressed   = 2
	plainSampleBytes   = 16
)

func seriesRow() *row {
	return &row{typ: series.Type, choose: always(typeModule), encode: encodeSeries, digest: digestSeries, mayBeEmpty: true, forms: []form{
		{rdbType: typeModule, module: series.Type.Name, decode: decodeSeries, skip: (*rdb.Reader).SkipModuleData},
	}}
}

// itemWriter takes the items of a module's value, for a file or for a digest.
type itemWriter interface {
	ModuleUint(n uint64)
	ModuleDouble(f float64)
	ModuleText(b []byte)
}

func writeInts(w itemWriter, numbers ...int64) {
	for _, n := range numbers {
		w.ModuleUint(uint64(n))
	}
}

func flagOf(set bool) int64 {
	if set {
		return 1
	}
	return 0
}

func encodeSeries(w *rdb.Writer, r *record.Record, _ byte) {
	s, buf := series.Of(r), new(series.Buffer)
	w.Module(series.Type.Name, seriesWithNaN)
	w.ModuleText(r.Key())
	writeSeriesHead(w, s, buf)
	write := writeCompressedChunk
	if s.Options().Uncompressed {
		write = writePlainChunk
	}
	chunks := s.ChunkCount()
	if writeInts(w, int64(max(chunks, 1))); chunks == 0 {
		write(w, nil)
	}
	for samples := range s.Scan(0, series.MaxTime, false, buf) {
		write(w, samples)
	}
	w.ModuleEnd()
}

// writeSeriesHead writes all between a series' name and its chunks.
func writeSeriesHead(w itemWriter, s series.Series, buf *series.Buffer) {
	o, links := s.Options(), s.Links()
	last, _ := s.Last()
	writeInts(w, o.Retention, int64(o.ChunkBytes), optionCompressed-flagOf(o.Uncompressed), last.Time)
	w.ModuleDouble(last.Value)
	if writeInts(w, int64(s.Len(buf)), int64(o.Policy), flagOf(links.Source != nil)); links.Source != nil {
		w.ModuleText(links.Source)
	}
	writeInts(w, o.IgnoreTime)
	w.ModuleDouble(o.IgnoreValue)
	writeInts(w, int64(s.LabelCount()))
	for name, value := range s.Labels() {
		w.ModuleText(name)
		w.ModuleText(value)
	}
	writeInts(w, int64(len(links.Rules)))
	for i := range links.Rules {
		w.ModuleText(links.Destinations[i])
		writeRule(w, &links.Rules[i])
	}
}

// A chunk without samples has room for some, which Redis fills next.
const emptyChunkBytes = series.MinChunkBytes

func writeCompressedChunk(w *rdb.Writer, samples []series.Sample) {
	var first series.Sample
	if len(samples) > 0 {
		first = samples[0]
	}
	g := newGorilla(first, make([]byte, emptyChunkBytes))
	for i := 1; i < len(samples); i++ {
		g.encode(samples[i])
	}
	writeInts(w, int64(len(g.data)), int64(len(samples)), int64(g.at), int64(math.Float64bits(first.Value)), first.Time,
		g.time, g.interval, int64(g.value), int64(g.leading), int64(g.trailing))
	w.ModuleText(g.data)
}

func writePlainChunk(w *rdb.Writer, samples []series.Sample) {
	data := make([]byte, max(len(samples)*plainSampleBytes, emptyChunkBytes))
	for i, s := range samples {
		binary.LittleEndian.PutUint64(data[i*plainSampleBytes:], uint64(s.Time))
		binary.LittleEndian.PutUint64(data[i*plainSampleBytes+8:], math.Float64bits(s.Value))
	}
	writeInts(w, int64(binary.LittleEndian.Uint64(data)), int64(len(samples)), int64(len(data)))
	w.ModuleText(data)
}

type digestItems struct{ *digester }

func (d digestItems) ModuleUint(n uint64)    { d.number(n) }
func (d digestItems) ModuleDouble(f float64) { d.number(math.Float64bits(f)) }
func (d digestItems) ModuleText(b []byte)    { d.text(b) }

func digestSeries(d *digester, r *record.Record) {
	s, buf := series.Of(r), new(series.Buffer)
	writeSeriesHead(digestItems{d}, s, buf)
	for samples := range s.Scan(0, series.MaxTime, false, buf) {
		for _, sample := range samples {
			d.mix(uint64(sample.Time), math.Float64bits(sample.Value))
		}
	}
}

// seriesReader reads one series, of any version of the encoding.
type seriesReader struct {
	*rdb.Reader
	s series.Series
}

// since reads an integer that a version has brought, or returns 0.
func (in seriesReader) since(version int) int64 {
	if in.ModuleVersion() < version {
		return 0
	}
	return in.integer()
}

func (in seriesReader) integer() int64 { return int64(in.ModuleUint()) }

func (in seriesReader) text() []byte {
	defer in.Release()
	return append([]byte{}, in.ModuleText()...)
}

func decodeSeries(d *Decoder) {
	d.create(0)
	in := seriesReader{d.in, series.Of(d.r)}
	if !in.Require(in.ModuleVersion() <= seriesWithNaN, "a time series comes from a newer version") {
		return
	}
	in.ModuleText() // the name that the key had
	o, source := in.options(series.PolicyNamed(d.Config.Series.DuplicatePolicy))
	in.s.SetOptions(o)
	var labels [][]byte
	for n := in.ModuleUint(); n > 0 && in.OK(); n-- {
		labels = append(labels, in.text(), in.text())
	}
	in.s.SetLabels(labels)
	in.s.SetLinks(in.links(source))
	for n := in.ModuleUint(); n > 0 && in.OK(); n-- {
		switch {
		case in.ModuleVersion() < seriesWithChunks:
			in.add(series.Sample{Time: in.integer(), Value: in.ModuleDouble()})
		case o.Uncompressed:
			in.plainChunk()
		default:
			in.compressedChunk()
		}
	}
	in.ModuleEnd()
}

// options reads a series' settings and the name of its source.
func (in seriesReader) options(defaultPolicy series.Policy) (o series.Options, source []byte) {
	o.Retention = in.integer()
	size := in.ModuleUint()
	o.Uncompressed = in.since(seriesWithOptions)&optionUncompressed != 0
	if in.ModuleVersion() < seriesWithChunks {
		size *= plainSampleBytes
	} else { // the last sample and the number of samples, which the chunks tell again
		in.ModuleUint()
		in.ModuleDouble()
		in.ModuleUint()
	}
	o.ChunkBytes = int32(min(max(size&^7, series.MinChunkBytes), series.MaxChunkBytes))
	policy := in.since(seriesWithPolicy)
	if o.Policy = defaultPolicy; policy != 0 {
		o.Policy = series.Policy(policy)
	}
	if in.since(seriesWithChunks) != 0 {
		source = in.text()
	}
	if in.ModuleVersion() >= seriesWithIgnore {
		o.IgnoreTime, o.IgnoreValue = in.integer(), in.ModuleDouble()
	}
	if !in.Require(min(o.Retention, o.IgnoreTime, policy) >= 0 && policy <= int64(series.AddUp) && o.IgnoreValue >= 0, "damaged settings of a time series") {
		return series.Options{}, nil
	}
	return o, source
}

func (in seriesReader) links(source []byte) series.Links {
	l, n := series.Links{Source: source}, in.ModuleUint()
	for in.Require(n <= series.MaxRules, "a time series has too many rules"); n > 0 && in.OK(); n-- {
		name := in.text()
		in.Require(!slices.ContainsFunc(l.Destinations, func(other []byte) bool { return bytes.Equal(other, name) }), "two rules have one destination")
		l.Destinations, l.Rules = append(l.Destinations, name), append(l.Rules, in.rule())
	}
	return l
}

func (in seriesReader) add(sample series.Sample) {
	if last, _ := in.s.Last(); in.Require(sample.Time >= last.Time, "the samples of a time series are out of order") {
		in.s.Put(sample, series.KeepLast)
	}
}

const faultChunk = "damaged chunk of a time series"

func (in seriesReader) plainChunk() {
	defer in.Release()
	_, n, _, data := in.ModuleUint(), in.ModuleUint(), in.ModuleUint(), in.ModuleText()
	for in.Require(n <= uint64(len(data)/plainSampleBytes), faultChunk); n > 0 && in.OK(); n, data = n-1, data[plainSampleBytes:] {
		in.add(series.Sample{Time: int64(binary.LittleEndian.Uint64(data)), Value: math.Float64frombits(binary.LittleEndian.Uint64(data[8:]))})
	}
}

func (in seriesReader) compressedChunk() {
	defer in.Release()
	_, n, _ := in.ModuleUint(), in.ModuleUint(), in.ModuleUint()
	sample, ok := series.Sample{Value: math.Float64frombits(in.ModuleUint())}, true
	sample.Time = in.integer()
	for range 5 { // the encoder's last state
		in.ModuleUint()
	}
	for g := newGorilla(sample, in.ModuleText()); n > 0 && in.Require(ok, faultChunk); n-- {
		in.add(sample)
		sample, ok = g.decode()
	}
}
