package search

import (
	"cmp"
	"strconv"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/info"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/search/schema"
	"github.com/sorrel-db/sorrel/internal/search/shape"
	"github.com/sorrel-db/sorrel/internal/search/text"
)

type flag struct {
	name string
	set  bool
}

func setFlags(flags ...flag) (names []string) {
	for _, f := range flags {
		if f.set {
			names = append(names, f.name)
		}
	}
	return names
}

func (f *family) info(c *engine.Call) error {
	var q request
	if f.begin(&q, c, c.Args[1]) != nil {
		return errUnknownIndex
	}
	parts, err := fromEachShard(&q, q.figures)
	if err != nil || c.Answers() {
		return err
	}
	sum := &parts[0]
	for i := range parts[1:] {
		sum.add(&parts[1+i])
	}
	x, d, w := q.index, q.Definition, &c.Reply
	r := beginRecord(w)
	r.key("index_name").BulkString(x.name)
	writeStrings(r.key("index_options"), setFlags(
		flag{"NOFREQS", d.NoFrequencies}, flag{"NOFIELDS", d.NoFields}, flag{"NOOFFSETS", d.NoOffsets}, flag{"NOHL", d.NoHighlight}, flag{"MAXTEXTFIELDS", d.WideText}))
	writeDefinition(r.key("index_definition"), d)
	r.key("attributes").Array(len(d.Fields))
	for _, field := range d.Fields {
		writeField(w, field)
	}
	writeStatistics(r, sum)
	r.count("hash_indexing_failures", sum.Failures[0].Count)
	if r.key("indexing").Flag(sum.Indexing); sum.Indexing {
		r.number("percent_indexed", min(float64(sum.Seen)/float64(max(sum.Total, 1)), 0.99))
	} else {
		r.number("percent_indexed", 1)
	}
	r.count("number_of_uses", x.uses.Load())
	own, all := f.cursors.Count(x)
	cursors := beginRecord(r.key("cursor_stats"))
	cursors.count("global_total", int64(all))
	cursors.count("index_capacity", int64(q.cursorLimits().PerIndex))
	cursors.count("index_total", int64(own))
	cursors.end()
	if d.CustomStopWords {
		writeStrings(r.key("stopwords_list"), d.StopWords.List())
	}
	dialects := beginRecord(r.key("dialect_stats"))
	for dialect := 1; dialect <= 4; dialect++ {
		dialects.count("dialect_"+strconv.Itoa(dialect), int64(x.dialects.Load()>>dialect&1))
	}
	dialects.end()
	writeFailures(r, sum.Failures[0])
	r.key("field statistics").Array(len(d.Fields))
	for i, field := range d.Fields {
		statistics := beginFieldRecord(w, field)
		writeFailures(statistics, sum.Failures[1+i])
		statistics.end()
	}
	r.end()
	return nil
}

func writeDefinition(w *resp.Writer, d *schema.Definition) {
	r := beginRecord(w)
	path := func(name string, p *schema.Path) {
		if p != nil {
			r.key(name).Bulk(p.Text)
		}
	}
	r.word("key_type", map[bool]string{false: "HASH", true: "JSON"}[d.JSON])
	r.key("prefixes").Array(len(d.Prefixes))
	for _, prefix := range d.Prefixes {
		w.Bulk(prefix)
	}
	if d.Filter != nil {
		r.key("filter").BulkString(d.FilterText)
	}
	if d.Language != text.English {
		r.word("default_language", d.Language.String())
	}
	path("language_field", d.LanguageField)
	r.number("default_score", d.Score)
	path("score_field", d.ScoreField)
	path("payload_field", d.PayloadField)
	r.word("indexes_all", strconv.FormatBool(d.IndexAll))
	r.end()
}

func beginFieldRecord(w *resp.Writer, f *schema.Field) *replyRecord {
	r := beginRecord(w)
	r.key("identifier").Bulk(f.Path.Text)
	r.key("attribute").BulkString(f.Name)
	return r
}

func writeField(w *resp.Writer, f *schema.Field) {
	r := beginFieldRecord(w, f)
	switch r.word("type", f.Kind.String()); f.Kind {
	case schema.Text:
		r.number("WEIGHT", f.Weight)
	case schema.Tag:
		if r.key("SEPARATOR"); f.Separator == text.NoSeparator {
			w.Bulk(nil)
		} else {
			w.Bulk([]byte{f.Separator})
		}
	case schema.Shape:
		r.word("coord_system", map[shape.System]string{shape.Flat: "FLAT", shape.Spherical: "SPHERICAL"}[f.System])
	case schema.Vector:
		writeVectorOptions(r, f.Vector)
	default:
	}
	flags := setFlags(flag{"CASESENSITIVE", f.CaseSensitive}, flag{"SORTABLE", f.Sortable}, flag{"UNF", f.Unnormalized}, flag{"NOSTEM", f.NoStem},
		flag{"NOINDEX", f.NoIndex}, flag{"WITHSUFFIXTRIE", f.SuffixTrie}, flag{"INDEXEMPTY", f.IndexEmpty}, flag{"INDEXMISSING", f.IndexMissing})
	if w.RESP3 {
		writeStrings(r.key("flags"), flags)
		r.end()
		return
	}
	for _, name := range flags {
		w.Status(name)
	}
	w.EndArray(r.mark, 2*r.pairs+len(flags))
}

func writeVectorOptions(r *replyRecord, v *schema.VectorOptions) {
	r.word("algorithm", v.Algorithm)
	r.word("data_type", v.Type)
	r.count("dim", int64(v.Dimensions))
	r.word("distance_metric", v.Metric)
	switch v.Algorithm {
	case schema.HNSW:
		r.count("M", int64(v.Links))
		r.count("ef_construction", int64(v.BuildEffort))
	case schema.Vamana:
		r.count("graph_max_degree", int64(v.Links))
		r.count("construction_window_size", int64(v.BuildEffort))
		r.word("compression", cmp.Or(v.Compression, "NO_COMPRESSION"))
	}
}

func writeStatistics(r *replyRecord, sum *figures) {
	s := &sum.Store
	megabytes := func(name string, bytes int64) { r.number(name, float64(bytes)/(1<<20)) }
	ratio := func(name string, a, b int64) { r.number(name, float64(a)/float64(max(b, 1))) }
	r.count("num_docs", int64(s.Docs))
	r.count("max_doc_id", int64(s.Added))
	r.count("num_terms", int64(sum.Terms))
	r.count("num_records", s.Records)
	megabytes("inverted_sz_mb", s.Postings)
	megabytes("vector_index_sz_mb", s.Vectors)
	megabytes("offset_vectors_sz_mb", s.Positions)
	megabytes("doc_table_size_mb", s.Documents)
	megabytes("sortable_values_size_mb", s.Values)
	megabytes("key_table_size_mb", s.Keys)
	megabytes("total_index_memory_sz_mb", s.Bytes())
	ratio("records_per_doc_avg", s.Records, int64(s.Docs))
	ratio("bytes_per_record_avg", s.Postings, s.Records)
	ratio("offsets_per_term_avg", s.Occurrences, s.Records)
	ratio("offset_bits_per_record_avg", 8*s.Positions, s.Occurrences)
	r.count("segments", int64(s.Segments))
}

func writeFailures(outer *replyRecord, tally failures) {
	if tally.Last == "" {
		tally.Last, tally.Key = "N/A", "N/A"
	}
	r := beginRecord(outer.key("Index Errors"))
	r.count("indexing failures", tally.Count)
	r.key("last indexing error").BulkString(tally.Last)
	r.key("last indexing error key").BulkString(tally.Key)
	r.end()
}

// describe writes the section of INFO.
func (f *family) describe(field info.Writer) {
	var indexes, indexing, docs, bytes, failed int64
	for _, s := range *f.catalog.Load() {
		for _, x := range s.indexes {
			stats := x.edition.Load().store.Statistics()
			indexes, docs, bytes, failed = indexes+1, docs+int64(stats.Docs), bytes+stats.Bytes(), failed+x.failuresOf(nil).Count
			if x.progress().running {
				indexing++
			}
		}
	}
	field.Int("search_number_of_indexes", indexes)
	field.Int("search_number_of_active_indexes_indexing", indexing)
	field.Int("search_total_num_docs_in_indexes", docs)
	field.Int("search_used_memory_indexes", bytes)
	field.Int("search_errors_indexing_failures", failed)
}
