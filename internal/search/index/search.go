package index

import (
	"math"
	"sync"
	"time"

	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/search/query"
	"github.com/sorrel-db/sorrel/internal/search/schema"
)

// The errors of a query that meets a limit, and of one on an index that is gone.
const (
	ErrTimeout    = resp.Error("Timeout limit was reached")
	ErrExpansions = resp.Error("Max prefix expansions limit was reached")
	ErrMemory     = resp.Error("The query needs more than 256 MB of working memory")
	ErrDropped    = resp.Error("The index was dropped while the query ran")

	maxWorkingBytes = 256 << 20
	keptBytes       = 4 << 20
	sliceBytes      = 24
	yieldBytes      = 24 // of one document's value in a Yield
)

// Unlimited, as a query's Limit, asks for all matches.
const Unlimited = math.MaxInt32

// A Query says which documents are sought and in what order.
type Query struct {
	Root *query.Node
	// Limit is how many of the first hits are wanted. All are counted.
	Limit int
	// Order, if empty, is by score. With Unranked it is instead that in which the documents were indexed.
	Order    []SortKey
	Unranked bool
	// WithScores gives hits their scores even if the order is another, and Explain also explanations.
	WithScores, Explain bool
	Scorer              Scorer
	TanhFactor          float64
	Payload             []byte
	// WithTerms and WithPlan ask for those parts of the result.
	WithTerms, WithPlan bool

	// Now, in Unix milliseconds, decides which keys have expired.
	Now int64
	// Allow, if not nil, says which keys may be found.
	Allow func(key []byte) bool
	// Own, if not nil, says which keys count at all, even for scores. It is asked about every document.
	Own func(key []byte) bool
	// Census, if not nil, stands in for the store's own. Scores are then not divided by the Best.
	Census *Census
	// A pattern of fewer bytes than MinPrefix matches nothing. One may fit MaxExpansions terms.
	MinPrefix, MaxExpansions int
	// Deadline is zero if there is none.
	Deadline time.Time
	// Partial has a query that meets its deadline or MaxExpansions return what it has, with a warning.
	Partial bool
	// Room is empty, and lends its memory to the result's hits.
	Room []Hit
}

// A Result is immutable, and stays good whatever happens to its store.
type Result struct {
	Total    int
	Hits     []Hit
	Yields   []Yield
	Warnings []string
	// Terms are the words that the query looks for and the index has, patterns expanded.
	Terms []Term
	Plan  Step
	Stamp Stamp
	// Best is the greatest score of any match, under BM25Normalized.
	Best float64

	changes uint64
}

// A Yield is a value that a query computes: the distance of a vector clause.
type Yield struct {
	Name string
	// Nearest is set for KNN.
	Nearest bool
	values  map[DocID]float64
}

// Of returns the value for a hit, or NaN.
func (y *Yield) Of(h *Hit) float64 {
	if value, found := y.values[h.ID()]; found {
		return value
	}
	return math.NaN()
}

// A Term is a word or tag of an index.
type Term struct {
	Text string
	Form query.Form
	// Fields are those in which the query looks for it.
	Fields schema.Mask
	// Docs is how many documents have it.
	Docs int
}

// A run is one query at work.
type run struct {
	*Query
	*workspace
	store      *Store
	view       *view
	textFields schema.Mask
	root       matcher
	result     *Result
	err        error
	ticks      uint
	planBytes  int
	negated    bool // the clause being compiled lies under a negation
	scored     bool
	exact      bool // holders are never estimated
	scorer     scorer
	bestScore  float64
	taken      *Census   // is being taken, and nothing is sought
	ties       []SortKey // what orders hits of equal score

	segment *segment
	ordinal int // of the segment in the view
}

// workspace is the memory that one run leaves to the next.
type workspace struct {
	scratch   scratch
	spareSets []bitset
}

// A Searcher runs queries on any store. Its zero value is ready, and it is safe for concurrent use.
type Searcher struct{ workspaces sync.Pool }

func (x *Searcher) begin(s *Store, q *Query) *run {
	w, _ := x.workspaces.Get().(*workspace)
	if w == nil {
		w = new(workspace)
	}
	return &run{Query: q, workspace: w, store: s, result: new(Result)}
}

func (x *Searcher) end(r *run) {
	if r.scratch.bytes() <= keptBytes {
		x.workspaces.Put(r.workspace)
	}
}

// Search runs a query on the store as it is now. Only while it answers vector clauses or looks up
// keys does it hold up writers.
func (x *Searcher) Search(s *Store, q *Query) (*Result, error) {
	r := x.begin(s, q)
	defer x.end(r)
	r.plan()
	if r.err == nil {
		r.collect()
	}
	if r.err == ErrTimeout && q.Partial { //nolint:errorlint // never wrapped
		r.result.Warnings, r.err = append(r.result.Warnings, string(ErrTimeout)), nil
	}
	if q.WithPlan {
		r.result.Plan = r.root.describe()
	}
	return r.result, r.err
}

func (r *run) plan() {
	locates := false
	r.Root.Walk(func(n *query.Node) { locates = locates || n.Op == query.Vector || n.Op == query.Keys })
	if locates {
		r.store.mu.RLock()
		defer r.store.mu.RUnlock()
		r.use(r.store.lockedView())
	} else {
		r.use(r.store.currentView())
	}
	r.scored = r.Limit > 0 && (r.WithScores || len(r.Order) == 0 && !r.Unranked)
	r.scorer = scorer{kind: r.Scorer, average: r.view.averageLength}
	if r.Census != nil {
		r.scorer.average = float64(r.Census.Length) / float64(max(r.Census.Docs, 1))
	}
	r.root = r.compile(r.Root)
}

func (r *run) use(v *view) {
	if v.closed {
		r.fail(ErrDropped)
	}
	r.view, r.result.Stamp, r.result.changes = v.withoutExpired(r.Now).only(r.Own), v.stamp, v.changes
	r.textFields = v.schema.TextMask(func(*schema.Field) bool { return true })
}

// Terms returns, in order, the tags of a field, or for nil the words of the text fields, that a
// node from query.Term to query.Fuzzy matches and a live document has. Of q it heeds Now, Allow and Deadline.
func (x *Searcher) Terms(s *Store, q *Query, field *schema.Field, n *query.Node) (terms []Term, _ error) {
	r := x.begin(s, q)
	defer x.end(r)
	r.use(s.currentView())
	l := ofWords
	if r.exact = true; field != nil {
		l = lexicon(field.Number)
	}
	var found []*term
	if n.Op != query.Term {
		found = r.expand(n, l, math.MaxInt)
	} else if t := r.term(n, l, []byte(n.Text)); t != nil {
		found = append(found, t)
	}
	for _, t := range found {
		if q.Allow == nil && !t.restricted {
			r.countHolders(t)
		} else {
			for i := range r.view.segments {
				t.holders += r.match(t, i).count
			}
		}
		if r.tick() && t.holders > 0 {
			terms = append(terms, Term{Text: t.text, Fields: n.Fields, Docs: t.holders})
		}
	}
	return terms, r.err
}

// Current reports whether the store still has a hit of a result as it was. The answer holds for as
// long as the key cannot change.
func (s *Store) Current(r *Result, h *Hit) bool {
	return s.changes.Load() == r.changes || s.holds(h.Key(), h.contents.prints[h.doc])
}

func (r *run) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// stopped reads the clock, and reports whether the run has failed. Matchers then finish quickly
// with results that nobody uses.
func (r *run) stopped() bool {
	if r.err == nil && !r.Deadline.IsZero() && time.Until(r.Deadline) < 0 {
		r.err = ErrTimeout
	}
	return r.err != nil
}

// tick counts a small piece of work, and reports whether to go on.
func (r *run) tick() bool {
	if r.ticks++; r.ticks%256 == 0 {
		return !r.stopped()
	}
	return r.err == nil
}

// charge counts memory that the plan keeps, and fails the run if that passes the limit.
func (r *run) charge(bytes int) {
	r.planBytes += bytes
	r.afford(0)
}

// afford reports whether the run's memory, and some more, is within the limit.
func (r *run) afford(more int) bool {
	if r.planBytes+r.scratch.bytes()+more > maxWorkingBytes {
		r.fail(ErrMemory)
	}
	return r.err == nil
}
