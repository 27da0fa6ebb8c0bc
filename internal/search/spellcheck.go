package search

import (
	"cmp"
	"slices"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/search/protocol"
	"github.com/sorrel-db/sorrel/internal/search/query"
	"github.com/sorrel-db/sorrel/internal/search/spelling"
	"github.com/sorrel-db/sorrel/internal/search/text"
)

func (f *family) spellingCommands() []engine.Command {
	return append(f.dictionaries.Commands(f.defining, informed), engine.Command{
		Name: "ft.spellcheck", Arity: -3, Flags: queries, Run: engine.Agreeing(f.spellCheck), Since: "1.4.0",
		Syntax:  "index query [DISTANCE distance] [TERMS <INCLUDE | EXCLUDE> dictionary] [DIALECT dialect]",
		Summary: "Proposes corrections for the words of a query that no document has.",
	})
}

// A spellCheck is one FT.SPELLCHECK.
type spellCheck struct {
	request
	distance         int
	include, exclude []string
}

func (f *family) spellCheck(c *engine.Call) error {
	s := spellCheck{distance: 1}
	if f.begin(&s.request, c, c.Args[1]) != nil {
		return errUnknownIndex
	}
	if err := s.parse(protocol.NewArgs(c.Args[3:])); err != nil {
		return err
	}
	if len(s.include)+len(s.exclude) > 0 && !c.HasTurn() {
		return c.NeedTurn() // under which dictionaries change
	}
	s.verbatim = true
	if err := s.prepare(c.Args[2]); err != nil {
		return err
	}
	words, err := s.misspellings()
	if err == nil && !c.Answers() {
		words, err = f.dictionaries.Consult(words, s.include, s.exclude, s.distance, s.overdue)
	}
	spelling.Write(&c.Reply, words)
	return err
}

func (s *spellCheck) parse(p protocol.Args) error {
	for p.More() {
		switch {
		case p.Word("DISTANCE"):
			s.distance = int(p.IntOr(1, text.MaxDistance, resp.Error("bad distance given, distance must be a natural number between 1 to 4")))
		case p.Word("TERMS"):
			list := &s.include
			if !p.Word("INCLUDE") {
				list = &s.exclude
				p.Require(p.Word("EXCLUDE"), resp.Error("bad format, exclude/include operation was not given"))
			}
			*list = append(*list, string(p.Value("TERMS")))
		case !s.option(&p):
			p.Fail(protocol.Errorf("Unknown argument `%s`", engine.Excerpt(p.Bytes())))
		}
	}
	return p.Err()
}

// words appends the plain words of a clause. Tags are no words.
func words(list []*query.Node, n *query.Node) []*query.Node {
	switch {
	case n == nil || n.Op == query.Tags:
		return list
	case n.Op == query.Term:
		return append(list, n)
	}
	for _, child := range n.Children {
		list = words(list, child)
	}
	return list
}

// A vocabulary is what one index knows of the words of a query.
type vocabulary struct {
	Docs int
	// Near has, for each word that no document has, the terms near it and how many documents have those.
	Near map[string]map[string]int
}

func (s *spellCheck) misspellings() (all []spelling.Misspelling, _ error) {
	seen := map[string]bool{}
	wanted := slices.DeleteFunc(words(nil, s.Root), func(word *query.Node) (repeated bool) {
		repeated, seen[word.Text] = seen[word.Text], true
		return repeated
	})
	parts, err := fromEachShard(&s.request, func() (vocabulary, error) { return s.lookUp(wanted) })
	if err != nil {
		return nil, err
	}
	for _, word := range wanted {
		m, docs, known := spelling.Misspelling{Word: word.Text, Corrections: map[string]float64{}}, 0, false
		for _, part := range parts {
			near, missing := part.Near[word.Text]
			docs, known = docs+part.Docs, known || !missing
			for term, holders := range near {
				m.Corrections[term] += float64(holders)
			}
		}
		for term, holders := range m.Corrections {
			m.Corrections[term] = holders / max(float64(docs), holders)
		}
		if !known {
			all = append(all, m)
		}
	}
	return all, nil
}

func (s *spellCheck) lookUp(wanted []*query.Node) (v vocabulary, _ error) {
	s.Root = query.New(query.All)
	everything, err := s.find()
	if err != nil {
		return v, err
	}
	v = vocabulary{everything.Total, map[string]map[string]int{}}
	for _, word := range wanted {
		near := *word
		near.Op, near.Distance = query.Fuzzy, s.distance
		terms, err := s.family.searcher.Terms(s.store, &s.Query, nil, word)
		if err == nil && len(terms) == 0 {
			terms, err = s.family.searcher.Terms(s.store, &s.Query, nil, &near)
			v.Near[word.Text] = map[string]int{}
			for _, term := range terms {
				v.Near[word.Text][term.Text] = term.Docs
			}
		}
		if err = cmp.Or(err, s.overdue()); err != nil {
			return v, err
		}
	}
	return v, nil
}
