package search

import (
	"slices"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/search/document"
	"github.com/sorrel-db/sorrel/internal/search/index"
)

// Attach is the engine.Follower's.
func (f *family) Attach(e *engine.Engine) {
	f.engine = e
	e.SetDefinitions(f)
}

// Covers is the engine.Follower's.
func (f *family) Covers(db int, name []byte) bool {
	for range f.shelf(db).covering(name) {
		return true
	}
	return false
}

// Follow gives each index all that a step has changed at once.
func (f *family) Follow(c *engine.Call, changes *engine.Changes, final bool) {
	w := f.indexer(c.Config())
	defer f.release(w)
	for db, name := range changes.Names {
		for x := range f.shelf(db).covering(name) {
			if !slices.Contains(w.affected, placedIndex{x, db}) {
				w.affected = append(w.affected, placedIndex{x, db})
			}
		}
	}
	for _, x := range w.affected {
		w.begin(x.searchIndex)
		changes.Each(x.db, w.edition.Covers, func(k *engine.Key) { w.take(k.Name, &k.Record) })
		f.apply(c, w, final)
	}
	if final && c.HasTurn() {
		for _, store := range f.provisional {
			store.Confirm(c.Position())
		}
		f.provisional = nil
	}
}

func (f *family) apply(c *engine.Call, w *indexer, final bool) {
	if w.used == 0 {
		return
	}
	store := w.edition.store
	if !final && !slices.Contains(f.provisional, store) {
		f.provisional = append(f.provisional, store)
	}
	if w.edition.TemporarySeconds > 0 && c.Session() != nil {
		w.index.usedAt.Store(c.Now())
	}
	if store.Apply(w.docs[:w.used], index.Stamp{Position: c.Position(), Provisional: !final}) {
		f.upkeep.nudge()
	}
}

// Flushed drops the indexes with their keys, as Redis does.
func (f *family) Flushed(c *engine.Call, db int) {
	if db <= 0 {
		f.dictionaries.Flush(c)
		f.setEdition(c, engine.Edition{})
	}
	if all := *f.catalog.Load(); db < 0 && len(all) > 0 {
		f.replace(c, func(next catalog) { clear(next) })
	} else if _, found := all[db]; found {
		f.replace(c, func(next catalog) { delete(next, db) })
	}
}

// Swapped has the indexes go with their keys.
func (f *family) Swapped(c *engine.Call, a, b int) {
	f.replace(c, func(next catalog) { next[a], next[b] = next[b], next[a] })
}

type placedIndex struct {
	*searchIndex
	db int
}

// An indexer gathers a batch of documents for one index, under their keys' shards.
type indexer struct {
	source   document.Source
	analyzer index.Analyzer
	affected []placedIndex

	index   *searchIndex
	edition *edition
	docs    []*index.Document
	used    int
}

func (f *family) indexer(cfg *config.Config) *indexer {
	w := f.indexers.Get().(*indexer)
	w.analyzer.MinStem, w.analyzer.MinPhonetic, w.analyzer.Gap = cfg.Search.MinStemLength, cfg.Search.MinPhoneticLength, cfg.Search.MultiTextSlop
	return w
}

func (f *family) release(w *indexer) {
	const keptDocs, keptBytes = 256, 1 << 20
	if len(w.docs) > keptDocs {
		w.docs = slices.Clone(w.docs[:keptDocs])
	}
	w.forgetLarge()
	clear(w.affected)
	if w.index, w.edition, w.affected = nil, nil, w.affected[:0]; w.analyzer.Held() <= keptBytes {
		f.indexers.Put(w)
	}
}

func (w *indexer) forgetLarge() {
	const keptBytes = 256 << 10
	for i, d := range w.docs[:min(w.used, len(w.docs))] {
		if d.Held() > keptBytes {
			w.docs[i] = new(index.Document)
		}
	}
	w.used = 0
}

func (w *indexer) begin(x *searchIndex) {
	w.forgetLarge()
	w.index, w.edition = x, x.edition.Load()
}

// take adds what is under a name that the index covers, which may be nothing, to the batch.
func (w *indexer) take(name []byte, r *record.Record) {
	if w.used == len(w.docs) {
		w.docs = append(w.docs, new(index.Document))
	}
	d, def := w.docs[w.used], w.edition.Definition
	d.Key, d.Gone = name, true
	if w.source.Open(r); r.Exists() && r.Kind() == document.KindOf(def) && w.source.Passes(def) {
		needed, failure := true, w.source.Read(def, &d.Content)
		if failure == nil {
			needed, failure = w.edition.store.Analyze(&w.analyzer, def, d)
		}
		if !needed {
			return
		}
		if d.Gone = failure != nil; d.Gone {
			w.index.noteFailure(name, failure)
		}
	}
	w.used++
}
