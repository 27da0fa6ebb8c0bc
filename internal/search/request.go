package search

import (
	"errors"
	"math"
	"time"

	"github.com/sorrel-db/sorrel/internal/acl"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/search/document"
	"github.com/sorrel-db/sorrel/internal/search/index"
	"github.com/sorrel-db/sorrel/internal/search/protocol"
	"github.com/sorrel-db/sorrel/internal/search/query"
	"github.com/sorrel-db/sorrel/internal/search/schema"
	"github.com/sorrel-db/sorrel/internal/search/text"
)

// errStale says that a document has changed since it was found.
var errStale = errors.New("the documents keep changing")

// A request is a query on an index, as any command puts it. The command has the MayTurn flag, and:
//
//  1. calls [family.begin];
//  2. offers each argument that is not its own to option or requireOption;
//  3. calls prepare with the query's text;
//  4. sets what it wants in Query, such as Limit and Order, and calls find;
//  5. calls load for each hit of which it needs more than the index holds.
//
// To see its hits all as of one instant, it does the last two inside consistently.
type request struct {
	index.Query
	*edition
	family   *family
	call     *engine.Call
	index    *searchIndex
	catalog  *catalog
	db       int
	started  time.Time
	maxBytes int64

	dialect                        int
	params                         map[string][]byte
	language                       text.Language
	verbatim, noStopWords, inOrder bool
	slop                           int
	timeoutMs                      int64
	inFields                       schema.Mask
	filters                        []*query.Node

	source  document.Source
	stemmer text.Stemmer
	// profile, if not nil, gathers how the request has run.
	profile *profile
}

// begin starts a request on the index that has a name or alias. It keeps the memory of r.
func (f *family) begin(r *request, c *engine.Call, name []byte) error {
	all, cfg := f.catalog.Load(), &c.Config().Search
	x := (*all)[c.DB()].find(name)
	if x == nil {
		return protocol.Errorf("No such index %s", engine.Excerpt(name))
	}
	*r = request{
		edition: x.edition.Load(), family: f, call: c, index: x, catalog: all, db: c.DB(), started: time.Now(), source: r.source, stemmer: r.stemmer,
		dialect: cfg.DefaultDialect, slop: -1, timeoutMs: cfg.TimeoutMs, inFields: schema.Everywhere(),
		Query: index.Query{TanhFactor: float64(cfg.TanhFactor), MinPrefix: cfg.MinPrefix, MaxExpansions: cfg.MaxExpansions, Partial: cfg.OnTimeout == "return"},
	}
	r.maxBytes = c.Config().ProtoMaxBulkLen
	r.Scorer, _ = index.ParseScorer(cfg.DefaultScorer)
	if r.language = r.Language; !c.MayReadAnyKey() {
		r.Allow = func(key []byte) bool { return c.May(acl.Read, key) }
	}
	if !c.Answers() {
		x.uses.Add(1)
	}
	if r.Own = c.OwnKeys(); r.TemporarySeconds > 0 {
		x.usedAt.Store(c.Now())
	}
	return nil
}

// prepare makes Root of a query's text and the options, and sets the Deadline.
func (r *request) prepare(source []byte) error {
	root, err := query.Parse(string(source), query.Options{
		Schema: r.Definition, Dialect: r.dialect, Params: r.params, NoStopWords: r.noStopWords, Language: r.language,
	})
	if err != nil {
		return err
	}
	if r.inFields != schema.Everywhere() {
		root.Restrict(r.inFields)
	}
	if r.slop >= 0 || r.inOrder {
		root.Walk(func(n *query.Node) {
			if n.Op == query.And && n.Slop < 0 {
				n.Slop, n.InOrder = r.slop, n.InOrder || r.inOrder
			}
		})
	}
	if !r.verbatim {
		expansion := query.Expansion{Schema: r.Definition, Language: r.language, MinPhonetic: r.call.Config().Search.MinPhoneticLength}
		err = expansion.Expand(root)
	}
	for _, filter := range r.filters {
		root = query.Filtered(root, filter)
	}
	r.Root = root
	r.index.dialects.Or(1 << r.dialect)
	r.setDeadline()
	return err
}

func (r *request) setDeadline() {
	if r.timeoutMs > 0 {
		r.Deadline = r.started.Add(time.Duration(min(r.timeoutMs, math.MaxInt32)) * time.Millisecond)
	}
}

func (r *request) overdue() error {
	if !r.Deadline.IsZero() && time.Until(r.Deadline) < 0 {
		return index.ErrTimeout
	}
	return nil
}

// endsAt reports whether the deadline ends a loop over hits after one of them, with an error or
// else with a warning.
func (r *request) endsAt(hit int, warnings *[]string) (bool, error) {
	const hitsPerReading = 256
	if (hit+1)%hitsPerReading != 0 {
		return false, nil
	}
	err := r.overdue()
	if err == nil || !r.Partial {
		return err != nil, err
	}
	*warnings = append(*warnings, err.Error())
	return true, nil
}

// tooLarge reports whether so many bytes are more than a page or a row may copy from documents.
func (r *request) tooLarge(bytes int) bool { return int64(bytes) > r.maxBytes }

// catchUp brings the index up to date with the call's own step, and with the fields that have expired.
func (r *request) catchUp() error {
	c := r.call
	if x := r.index; x.adopted.Load() {
		if x.progress().running {
			return engine.ErrNotReady
		}
		x.adopted.Store(false)
	}
	c.ShowChanges()
	r.Now = c.Now()
	for _, key := range r.store.WithExpiredFields(r.Now) {
		if err := c.Visit(r.db, key, func(*engine.Key) {}); err != nil {
			return err
		}
	}
	c.ShowChanges()
	return nil
}

// find runs the query. Any error is for the handler to return as it is.
func (r *request) find() (*index.Result, error) {
	if err := r.catchUp(); err != nil {
		return nil, err
	}
	r.WithPlan = r.profile != nil
	result, err := r.family.searcher.Search(r.store, &r.Query)
	if result.Stamp.Provisional && !r.call.HasTurn() {
		return nil, r.call.NeedTurn() // and so waits for the end of that step
	}
	if r.call.DependOn(result.Stamp.Position); r.WithPlan {
		r.profile.plans = append(r.profile.plans, result.Plan)
	}
	return result, err
}

// load shows a hit's document as it was found, under its shard, or returns errStale.
func (r *request) load(result *index.Result, h *index.Hit, read func(*document.Source)) error {
	current := false
	err := r.call.Visit(r.db, h.Key(), func(k *engine.Key) {
		if current = r.family.catalog.Load() == r.catalog && isDocument(r.Definition, k) && r.store.Current(result, h); current {
			r.source.Open(&k.Record)
			read(&r.source)
		}
	})
	if err == nil && !current {
		return errStale
	}
	return err
}

// loadLatest is load for a command that takes a document as it is now. It reports whether there still is one.
func (r *request) loadLatest(h *index.Hit, read func(*document.Source)) (found bool, _ error) {
	err := r.call.Visit(r.db, h.Key(), func(k *engine.Key) {
		if found = isDocument(r.Definition, k); found {
			r.source.Open(&k.Record)
			read(&r.source)
		}
	})
	return found, err
}

// consistently repeats work until it ends otherwise than with errStale. After two tries it has the
// command run again with the turn. The shards that it then opens stay held, so it soon succeeds.
func (r *request) consistently(work func() error) error {
	const triesAlone, triesWithTurn = 2, 300
	for tries := 1; ; tries++ {
		err := work()
		switch {
		case !errors.Is(err, errStale) || tries == triesWithTurn:
			return err
		case !r.call.HasTurn() && (tries == triesAlone || r.family.catalog.Load() != r.catalog):
			return r.call.NeedTurn()
		}
	}
}
