package search

import (
	"bytes"
	"math"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/search/aggregate"
	"github.com/sorrel-db/sorrel/internal/search/document"
	"github.com/sorrel-db/sorrel/internal/search/expr"
	"github.com/sorrel-db/sorrel/internal/search/index"
	"github.com/sorrel-db/sorrel/internal/search/schema"
)

// maxIsolatedHits is the most hits whose keys a pipeline reads as of one instant. Among more, some
// are nearly always changing, and to stop that would stall every writer.
const maxIsolatedHits = 1024

// hitRows gives the hits of a request to a pipeline.
type hitRows struct {
	*request
	result *index.Result
	hits   []index.Hit
}

func (r *request) rowsOf(result *index.Result) *hitRows { return &hitRows{r, result, result.Hits} }

func (rs *hitRows) Len() int   { return len(rs.hits) }
func (rs *hitRows) Total() int { return rs.result.Total }

// held returns the field of an input if hits have the very value that the input asks for.
func (r *request) held(in aggregate.Input) *schema.Field {
	f := r.Field(in.Name)
	if f == nil || f.Kind == schema.Geo || !index.Holds(f) {
		return nil
	}
	if in.Origin == aggregate.Indexed || in.Origin == aggregate.Attribute && !r.JSON && (f.Kind == schema.Numeric || f.Unnormalized) {
		return f
	}
	return nil
}

// A reader gives one input of a hit. Unless it opensKey, it does without the source.
type reader struct {
	slot     int
	opensKey bool
	read     func(hit int, source *document.Source) expr.Value
}

func (rs *hitRows) Loader(inputs []aggregate.Input) (aggregate.Loader, error) {
	readers, opensKey := make([]reader, len(inputs)), false
	for i, in := range inputs {
		readers[i] = rs.reader(in)
		readers[i].slot, opensKey = in.Slot, opensKey || readers[i].opensKey
	}
	var hit int
	var row []expr.Value
	var refused error
	fill := func(source *document.Source) {
		copied := 0
		for _, r := range readers {
			if rs.tooLarge(copied) {
				refused = engine.ErrHugeReply
				return
			}
			row[r.slot] = r.read(hit, source)
			copied += row[r.slot].Bytes()
		}
	}
	return func(i int, values []expr.Value) (present bool, err error) {
		switch hit, row, present = i, values, true; {
		case !opensKey:
			fill(nil)
		case len(rs.hits) > maxIsolatedHits:
			present, err = rs.loadLatest(&rs.hits[i], fill)
		default:
			err = rs.load(rs.result, &rs.hits[i], fill)
		}
		if refused != nil {
			err = refused
		}
		return present, err
	}, nil
}

func numberOrMissing(f float64) expr.Value {
	if math.IsNaN(f) {
		return expr.Value{}
	}
	return expr.Number(f)
}

func (rs *hitRows) reader(in aggregate.Input) reader {
	switch in.Origin {
	case aggregate.Key:
		return reader{read: func(i int, _ *document.Source) expr.Value { return expr.String(string(rs.hits[i].Key())) }}
	case aggregate.Score:
		return reader{read: func(i int, _ *document.Source) expr.Value { return expr.Number(rs.hits[i].Score) }}
	case aggregate.Yielded:
		key := index.SortKey{Yield: in.Name}
		return reader{read: func(i int, _ *document.Source) expr.Value {
			return numberOrMissing(rs.result.SortValue(&rs.hits[i], &key).Number)
		}}
	case aggregate.Terms:
		return reader{opensKey: true, read: rs.termsReader()}
	case aggregate.Whole:
		return reader{opensKey: true, read: rs.readWhole}
	}
	f, held := rs.Field(in.Name), rs.held(in) != nil
	switch {
	case f == nil:
		path, err := rs.NewPath([]byte(in.Name))
		if err != nil || rs.JSON && !bytes.HasPrefix(path.Text, []byte("$")) {
			return reader{read: func(int, *document.Source) expr.Value { return expr.Value{} }}
		}
		f = &schema.Field{Path: path}
	case held && f.Kind == schema.Numeric:
		return reader{read: func(i int, _ *document.Source) expr.Value { return numberOrMissing(rs.hits[i].Number(f)) }}
	case held:
		var recent recentStrings
		return reader{read: func(i int, _ *document.Source) (v expr.Value) {
			if text, found := rs.hits[i].Text(f); found {
				v = expr.String(recent.of(text))
			}
			return v
		}}
	}
	return reader{opensKey: true, read: func(_ int, source *document.Source) expr.Value { return source.Value(f.Path, rs.dialect >= 3) }}
}

// recentStrings spares most allocations for a field that has few different values.
type recentStrings [256]string

func (r *recentStrings) of(text []byte) string {
	hash := byte(len(text))
	for _, b := range text[max(len(text)-8, 0):] {
		hash = hash*31 + b
	}
	if r[hash] != string(text) {
		r[hash] = string(text)
	}
	return r[hash]
}

func (rs *hitRows) readWhole(_ int, source *document.Source) expr.Value {
	var pairs []expr.Value
	source.Each(rs.dialect >= 3, func(name, value []byte) {
		pairs = append(pairs, expr.String(string(name)), expr.String(string(value)))
	})
	return expr.Map(pairs)
}

// termsReader lists the query's terms that a document's texts have, in the query's order.
func (rs *hitRows) termsReader() func(int, *document.Source) expr.Value {
	terms := rs.newTermSet(rs.result)
	var content document.Content
	return func(_ int, source *document.Source) expr.Value {
		if source.Read(rs.Definition, &content) != nil {
			return expr.Null()
		}
		var list []expr.Value
		for _, n := range terms.foundIn(&content) {
			term := terms.result.Terms[n]
			list = append(list, expr.String(term.Form.Mark()+term.Text))
		}
		return expr.List(list)
	}
}
