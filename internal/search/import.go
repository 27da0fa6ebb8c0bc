package search

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/rdb"
	"github.com/sorrel-db/sorrel/internal/search/schema"
)

// The versions of the encoding in which Redis's search module saves its definitions: the first that
// has rules for keys, and those that add a field's path, a vector's flag for several values and INDEXALL.
const (
	withRules    = 17
	withPaths    = 18
	withSeveral  = 21
	withIndexAll = 24
)

// The bits of an index's flags.
const (
	keepsOffsets     = 0x1
	keepsFields      = 0x2
	hasStopWords     = 0x8
	keepsFrequencies = 0x10
	keepsByteOffsets = 0x40
	isWide           = 0x80
	hasSynonyms      = 0x100
	isTemporary      = 0x200
)

var errEncoding = errors.New("the search module's data has an unknown form")

// An importer turns that module's items into the arguments of FT.CREATE.
type importer struct {
	version int
	items   []rdb.ModuleItem
	failed  bool
	args    []string
}

func importDefinitions(version int, items []rdb.ModuleItem) ([]byte, error) {
	in := importer{version: version, items: items, failed: version < withRules}
	var saved []savedIndex
	in.repeat(func() { saved = append(saved, in.index()) })
	switch {
	case len(saved) == 0 && !in.failed:
		return nil, nil // whatever a later version adds, there is no index to lose
	case len(saved) == 0:
		return nil, errEncoding
	case in.failed || len(in.items) > 0:
		return nil, fmt.Errorf("the search index %q is saved in a form that cannot be read, such as SVS-VAMANA's", engine.Excerpt(saved[len(saved)-1].Name))
	}
	for _, x := range saved {
		if _, err := schema.Parse(x.Args); err != nil {
			return nil, fmt.Errorf("the search index %q: %w", engine.Excerpt(x.Name), err)
		}
	}
	return encodeSaved(saved), nil
}

func (in *importer) next(text, real bool) (item rdb.ModuleItem) {
	if in.failed = in.failed || len(in.items) == 0 || in.items[0].IsText != text || in.items[0].IsReal != real; !in.failed {
		item, in.items = in.items[0], in.items[1:]
	}
	return item
}

func (in *importer) integer() int64 { return in.next(false, false).Integer }
func (in *importer) count() string  { return strconv.FormatInt(in.integer(), 10) }
func (in *importer) real() string   { return strconv.FormatFloat(in.next(false, true).Real, 'g', -1, 64) }
func (in *importer) text() string   { return strings.TrimSuffix(in.next(true, false).Text, "\x00") }

// atNumber reports whether more of a field follows. Whatever comes after a field begins with a string.
func (in *importer) atNumber() bool { return !in.failed && len(in.items) > 0 && !in.items[0].IsText }

func (in *importer) repeat(read func()) {
	for n := in.integer(); n > 0 && !in.failed; n-- {
		read()
	}
}

func (in *importer) texts() (all []string) {
	in.repeat(func() { all = append(all, in.text()) })
	return all
}

// choice reads the number of one of some words.
func (in *importer) choice(words string) string {
	all, n := strings.Fields(words), in.integer()
	if n < 0 || n >= int64(len(all)) {
		in.failed = true
		return ""
	}
	return all[n]
}

func (in *importer) add(args ...string) { in.args = append(in.args, args...) }

func (in *importer) addList(option string, values []string) {
	in.add(option, strconv.Itoa(len(values)))
	in.add(values...)
}

func (in *importer) index() savedIndex {
	x := savedIndex{Name: []byte(in.text())}
	flags := in.integer()
	in.args = []string{"SCHEMA"}
	in.repeat(in.field)
	fields := in.args
	in.args = setFlags(flag{"NOOFFSETS", flags&keepsOffsets == 0}, flag{"NOFIELDS", flags&keepsFields == 0},
		flag{"NOFREQS", flags&keepsFrequencies == 0}, flag{"NOHL", flags&keepsByteOffsets == 0}, flag{"MAXTEXTFIELDS", flags&isWide != 0})
	in.rule()
	if flags&hasStopWords != 0 {
		in.addList("STOPWORDS", in.texts())
	}
	if flags&hasSynonyms != 0 {
		in.repeat(func() { x.Synonyms = append(x.Synonyms, savedSynonym{[]byte(in.text()), asBytes(in.texts())}) })
	}
	if milliseconds := in.integer(); flags&isTemporary != 0 && milliseconds > 0 {
		in.add("TEMPORARY", strconv.FormatInt(max(milliseconds/1000, 1), 10))
	}
	x.Aliases, x.Args = asBytes(in.texts()), asBytes(append(in.args, fields...))
	return x
}

func (in *importer) rule() {
	in.add("ON", in.text())
	in.addList("PREFIX", in.texts())
	for _, option := range []string{"FILTER", "LANGUAGE_FIELD", "SCORE_FIELD", "PAYLOAD_FIELD"} {
		if in.integer() != 0 {
			in.add(option, in.text())
		}
	}
	in.add("SCORE", in.real(), "LANGUAGE", in.choice("english arabic basque catalan chinese danish dutch finnish french german greek hindi hungarian "+
		"italian indonesian irish lithuanian nepali norwegian portuguese romanian russian spanish swedish tamil turkish armenian serbian yiddish"))
	if in.version >= withIndexAll {
		in.add("INDEXALL", in.choice("DISABLE ENABLE"))
	}
}

func (in *importer) field() {
	name := in.text()
	if path := name; in.version >= withPaths && in.integer() != 0 {
		in.add(in.text(), "AS", name)
	} else {
		in.add(path, "AS", name)
	}
	kind, options := in.integer(), in.integer()
	in.integer() // its place among the sortable values
	switch kind {
	case 1:
		in.integer() // its place among the text fields
		if in.add("TEXT", "WEIGHT", in.real()); options&0x8 != 0 {
			in.add("PHONETIC", "dm:en")
		}
	case 2:
		in.add("NUMERIC")
	case 4:
		in.add("GEO")
	case 8:
		in.add(setFlags(flag{"TAG", true}, flag{"CASESENSITIVE", in.integer()&1 != 0})...)
		if separator := in.text(); separator != "" {
			in.add("SEPARATOR", separator)
		}
	case 16:
		in.vector()
	case 32:
		if in.add("GEOSHAPE"); in.atNumber() {
			in.add(in.choice("FLAT SPHERICAL"))
		} else {
			in.add("FLAT")
		}
	default:
		in.failed = true
	}
	in.add(setFlags(flag{"NOSTEM", options&0x2 != 0}, flag{"WITHSUFFIXTRIE", options&0x40 != 0}, flag{"INDEXEMPTY", options&0x100 != 0},
		flag{"INDEXMISSING", options&0x200 != 0}, flag{"SORTABLE", options&0x1 != 0}, flag{"UNF", options&0x21 == 0x21}, flag{"NOINDEX", options&0x4 != 0})...)
}

func (in *importer) vector() {
	in.integer() // the size of a vector
	algorithm := in.choice("FLAT HNSW tiered")
	if algorithm == "tiered" {
		algorithm = in.choice("FLAT HNSW")
		in.integer() // a threshold of its background work
	}
	options := []string{"TYPE", in.choice("FLOAT32 FLOAT64 BFLOAT16 FLOAT16 INT8 UINT8"), "DIM", in.count(), "DISTANCE_METRIC", in.choice("L2 IP COSINE")}
	if in.version >= withSeveral {
		in.integer()
	}
	in.integer() // the initial capacity
	if algorithm == schema.HNSW {
		options = append(options, "M", in.count(), "EF_CONSTRUCTION", in.count(), "EF_RUNTIME", in.count())
	} else {
		in.integer() // the size of a block
	}
	in.add("VECTOR")
	in.addList(algorithm, options)
}
