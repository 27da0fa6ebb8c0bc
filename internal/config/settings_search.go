package config

import (
	"math"
	"strings"
)

// Search holds the settings of the FT commands.
type Search struct {
	DefaultDialect                                  int
	DefaultScorer, OnTimeout                        string
	TimeoutMs, CursorMaxIdleMs                      int64
	MaxSearchResults, MaxAggregateResults           int
	MaxExpansions, MinPrefix, CursorLimit           int
	MinStemLength, MinPhoneticLength, MultiTextSlop int
	SkipUnreadable                                  bool
	TanhFactor                                      int
}

func searchSettings(c *Config) []*setting {
	const most = math.MaxInt32
	s := &c.Search
	all := []*setting{
		works("search-default-dialect", "1", integer(&s.DefaultDialect, 1, 4), "The dialect of a query that names none."),
		works("search-default-scorer", "BM25STD",
			oneOf(&s.DefaultScorer, "BM25STD", "BM25STD.TANH", "BM25STD.NORM", "BM25", "TFIDF", "TFIDF.DOCNORM", "DISMAX", "DOCSCORE", "HAMMING"),
			"The scorer of a query that names none."),
		works("search-bm25std-tanh-factor", "4", integer(&s.TanhFactor, 1, 10000), "By what `BM25STD.TANH` divides a score first."),
		works("search-timeout", "5000", integer(&s.TimeoutMs, 0, math.MaxInt64), "The milliseconds that a query may take; 0 for no limit."),
		works("search-on-timeout", "fail", oneOf(&s.OnTimeout, "fail", "return"),
			"Whether a query that meets its limit of time or of expansions fails, or returns what it has."),
		works("search-max-prefix-expansions", "50000", integer(&s.MaxExpansions, 1, most),
			"How many terms one prefix, suffix, wildcard or fuzzy word may stand for.").alias("search-max-expansions"),
		works("search-skip-unreadable", "no", boolean(&s.SkipUnreadable),
			"Loads a file of Redis's without its indexes or dictionaries if they cannot be read, rather than refuse it. Redis has no such setting."),
		works("search-min-prefix", "2", integer(&s.MinPrefix, 1, most), "The fewest bytes of a prefix, suffix or infix that matches anything."),
		works("search-max-search-results", "1000000", integer(&s.MaxSearchResults, 0, most), "The greatest offset and count in the `LIMIT` of `FT.SEARCH`."),
		works("search-max-aggregate-results", "2147483647", integer(&s.MaxAggregateResults, 0, most), "The same for `FT.AGGREGATE`."),
		works("search-cursor-max-idle", "300000", integer(&s.CursorMaxIdleMs, 1, math.MaxInt64), "The most milliseconds for which an unread cursor is kept."),
		works("search-index-cursor-limit", "128", integer(&s.CursorLimit, 0, most), "How many cursors one index may have open."),
		works("search-min-stem-len", "4", integer(&s.MinStemLength, 2, most), "The fewest characters of a word whose stem is indexed."),
		works("search-min-phonetic-term-len", "3", integer(&s.MinPhoneticLength, 1, most), "The fewest characters of a word that is matched by sound."),
		works("search-multi-text-slop", "100", integer(&s.MultiTextSlop, 0, 1<<16), "How many positions lie between the texts of a JSON array.").with(immutable),
	}
	for _, tuning := range [][2]string{
		{"workers", "0"}, {"threads", "20"}, {"io-threads", "1"}, {"min-operation-workers", "4"}, {"workers-priority-bias-threshold", "1"},
		{"bg-index-sleep-gap", "100"}, {"bg-index-sleep-duration-us", "1"}, {"conn-per-shard", "0"}, {"cursor-reply-threshold", "1"},
		{"fork-gc-clean-threshold", "100"}, {"fork-gc-retry-interval", "5"}, {"fork-gc-run-interval", "30"}, {"fork-gc-sleep-before-exit", "0"},
		{"gc-scan-size", "100"}, {"max-doctablesize", "1000000"}, {"tiered-hnsw-buffer-limit", "1024"}, {"topology-validation-timeout", "30000"},
		{"union-iterator-heap", "20"}, {"vss-max-resize", "0"},
	} {
		all = append(all, noEffect("search-"+tuning[0], tuning[1], integer(new(int64), 0, math.MaxInt64), "Tunes the inner workings of Redis's search."))
	}
	for _, name := range []string{"no-gc", "no-mem-pools", "partial-indexed-docs", "raw-docid-encoding"} {
		all = append(all, noEffect("search-"+name, "no", boolean(new(bool)), "Tunes the inner workings of Redis's search."))
	}
	return all
}

// SearchArgument returns the name that a search setting has in FT.CONFIG and among a module's arguments.
func SearchArgument(setting string) string {
	name := strings.ToUpper(strings.TrimPrefix(setting, "search-"))
	switch name {
	case "MAX-PREFIX-EXPANSIONS", "MAX-EXPANSIONS", "MIN-PREFIX", "MAX-SEARCH-RESULTS", "MAX-AGGREGATE-RESULTS", "MIN-STEM-LEN",
		"GC-SCAN-SIZE", "MAX-DOCTABLESIZE", "NO-GC":
		return strings.ReplaceAll(name, "-", "")
	}
	return strings.ReplaceAll(name, "-", "_")
}
