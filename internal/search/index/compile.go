package index

import (
	"math"
	"slices"

	"github.com/sorrel-db/sorrel/internal/search/query"
)

// compile returns the matcher for a clause.
func (r *run) compile(n *query.Node) matcher {
	if n == nil || !r.tick() || n.Op >= query.Tags && n.Op <= query.Missing && (n.Field == nil || n.Field.NoIndex) {
		return &listed{}
	}
	switch n.Op {
	case query.And, query.Phrase:
		return r.intersection(n)
	case query.Or:
		return r.union(n, r.compile)
	case query.Tags:
		return r.union(n, func(tag *query.Node) matcher { return r.terms(tag, lexicon(n.Field.Number)) })
	case query.Not:
		r.negated = !r.negated
		defer func() { r.negated = !r.negated }()
		return &negation{child: r.compile(n.Children[0])}
	case query.Optional:
		return &optional{everything: everything{weight: n.Weight}, child: r.compile(n.Children[0])}
	case query.Range:
		return newRange(n)
	case query.Radius:
		return newRadius(n)
	case query.Relates:
		return &shapes{node: n}
	case query.Vector:
		return r.vector(n)
	case query.Missing:
		return r.single(r.term(n, ofMissing, missingTerm(n.Field)))
	case query.All:
		return &everything{weight: n.Weight}
	case query.Keys:
		return r.keys(n.Keys)
	default:
		return r.terms(n, ofWords)
	}
}

func isEmpty(m matcher) bool {
	l, ok := m.(*listed)
	return ok && l.name == ""
}

func (r *run) intersection(n *query.Node) matcher {
	x := &intersection{weight: n.Weight, children: make([]matcher, len(n.Children)), rarest: make([]bound, 0, len(n.Children))}
	for i, child := range n.Children {
		x.children[i] = r.compile(child)
	}
	switch {
	case len(x.children) == 1 && n.Weight == 1:
		return x.children[0]
	case n.Op == query.Phrase:
		x.near = &proximity{slop: max(n.Slop, 0), inOrder: true}
	case n.Slop >= 0:
		x.near = &proximity{slop: n.Slop, inOrder: n.InOrder}
	case n.InOrder:
		x.near = &proximity{slop: math.MaxInt32, inOrder: true}
	}
	return x
}

func (r *run) union(n *query.Node, compile func(*query.Node) matcher) matcher {
	children := make([]matcher, 0, len(n.Children))
	for _, child := range n.Children {
		if m := compile(child); !isEmpty(m) {
			children = append(children, m)
		}
	}
	return unite(children, n.Weight)
}

func unite(children []matcher, weight float64) matcher {
	if len(children) == 0 {
		return &listed{}
	}
	if t, ok := children[0].(*term); len(children) == 1 && ok {
		t.weight *= weight
		return t
	}
	if len(children) == 1 && weight == 1 {
		return children[0]
	}
	return &union{children: children, weight: weight}
}

// terms returns the matcher for a word, a tag or a pattern of either.
func (r *run) terms(n *query.Node, l lexicon) matcher {
	if l == ofWords && !n.Fields.Meets(r.textFields) {
		return &listed{}
	}
	if n.Op == query.Term {
		spelling := make([]byte, 0, 64)
		if n.Form != query.Word {
			spelling = append(spelling, byte(n.Form))
		}
		return r.single(r.term(n, l, append(spelling, n.Text...)))
	}
	if n.Op <= query.Infix && len(n.Text) < r.MinPrefix {
		return &listed{}
	}
	terms := r.expand(n, l, r.MaxExpansions)
	if len(terms) > r.MaxExpansions {
		if terms = terms[:r.MaxExpansions]; !r.Partial {
			r.fail(ErrExpansions)
		} else if !slices.Contains(r.result.Warnings, string(ErrExpansions)) {
			r.result.Warnings = append(r.result.Warnings, string(ErrExpansions))
		}
	}
	children := make([]matcher, len(terms))
	for i, t := range terms {
		children[i] = r.single(t)
	}
	if len(children) > 1 {
		return &union{children: children, weight: n.Weight, forms: true}
	}
	return unite(children, n.Weight)
}

// single completes the matcher of a term, which may be nil.
func (r *run) single(t *term) matcher {
	if t == nil {
		return &listed{}
	}
	if r.scored && !r.negated || r.WithTerms || r.WithPlan {
		r.countHolders(t)
		t.idf = r.rarity(t)
	}
	if r.WithTerms && !r.negated && t.lexicon == ofWords {
		form, text := t.form()
		r.result.Terms = append(r.result.Terms, Term{text, form, t.fields, t.holders})
	}
	return t
}

// keys returns the matcher for some keys. The store is locked.
func (r *run) keys(keys [][]byte) matcher {
	var ids []DocID
	for _, key := range keys {
		if seg, doc := r.store.locate(key); seg != nil {
			ids = append(ids, seg.ids[doc])
		}
	}
	return r.listed("ID-LIST", ids)
}
