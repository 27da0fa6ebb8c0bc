package search

import (
	"cmp"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/search/query"
	"github.com/sorrel-db/sorrel/internal/search/schema"
	"github.com/sorrel-db/sorrel/internal/search/spelling"
	"github.com/sorrel-db/sorrel/internal/search/text"
)

func (f *family) spellingCommands() []engine.Command {
	return append(f.dictionaries.Commands(), engine.Command{
		Name: "ft.spellcheck", Arity: -3, Flags: queries, Run: f.spellCheck, Since: "1.4.0",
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
	if err := s.parse(schema.NewArgs(c.Args[3:])); err != nil {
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
	if err == nil {
		words, err = f.dictionaries.Consult(words, s.include, s.exclude, s.distance, s.overdue)
	}
	spelling.Write(&c.Reply, words)
	return err
}

func (s *spellCheck) parse(p schema.Args) error {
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
			p.Fail(schema.Errorf("Unknown argument `%s`", engine.Excerpt(p.Bytes())))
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

func (s *spellCheck) misspellings() (all []spelling.Misspelling, _ error) {
	wanted := words(nil, s.Root)
	s.Root = query.New(query.All)
	everything, err := s.find()
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for _, word := range wanted {
		if seen[word.Text] {
			continue
		}
		near := *word
		seen[word.Text], near.Op, near.Distance = true, query.Fuzzy, s.distance
		terms, err := s.family.searcher.Terms(s.store, &s.Query, nil, word)
		if err == nil && len(terms) == 0 {
			terms, err = s.family.searcher.Terms(s.store, &s.Query, nil, &near)
			m := spelling.Misspelling{Word: word.Text, Corrections: map[string]float64{}}
			for _, term := range terms {
				m.Corrections[term.Text] = float64(term.Docs) / float64(max(everything.Total, term.Docs))
			}
			all = append(all, m)
		}
		if err = cmp.Or(err, s.overdue()); err != nil {
			return nil, err
		}
	}
	return all, nil
}
