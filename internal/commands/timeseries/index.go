package timeseries

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/types/series"
)

// index leads from a label to the names of the keys that may have it, in any database.
//
// It lists too much rather than too little. It hears when a series comes under a name or is
// given labels, and never when one goes, so no deletion, flush, swap or rollback can make it
// wrong: a query checks each key itself. What is out of date is dropped in the background.
//
// Its lock is taken after shards. What it lists for a name changes only under the name's shard.
type index struct {
	mu       sync.Mutex
	names    map[string]*listing
	postings map[label]*posting
	// queue holds each listing once, in the order in which they are next checked.
	queue []*listing
	// added counts the labels that have ever been listed, and checked is what it was at the last check.
	added   atomic.Int64
	checked int64
	meter   meter
}

// A meter counts the index's memory toward maxmemory.
type meter interface{ ChargeIndex(bytes int64) }

// What the parts of the index take of the Go heap beside their texts, with their share of the
// maps and slices that lead to them.
const (
	listingBytes = 120
	postingBytes = 304
	entryBytes   = 36 // of one name under one label
)

func (l *listing) bytes() int64 { return int64(listingBytes + len(l.name)) }
func (p *posting) bytes() int64 { return int64(postingBytes + len(p.name) + len(p.value)) }

type label struct{ name, value string }

// listing is a key's name, and where it is listed.
type listing struct {
	name     string
	postings []*posting
}

// posting is the names that are listed under one label.
type posting struct {
	label
	listings map[*listing]struct{}
}

func newIndex() index { return index{names: map[string]*listing{}, postings: map[label]*posting{}} }

// add lists a series under its labels.
func (x *index) add(k *engine.Key, m meter) {
	s := seriesOf(k)
	if s.LabelCount() == 0 {
		return
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.meter = m
	l := x.names[string(k.Name)]
	if l == nil {
		l = &listing{name: string(k.Name)}
		x.names[l.name], x.queue = l, append(x.queue, l)
		m.ChargeIndex(l.bytes())
	}
	for name, value := range s.Labels() {
		p := x.postings[label{string(name), string(value)}]
		if p == nil {
			p = &posting{label{string(name), string(value)}, map[*listing]struct{}{}}
			x.postings[p.label] = p
			m.ChargeIndex(p.bytes())
		}
		if _, listed := p.listings[l]; !listed {
			p.listings[l], l.postings = struct{}{}, append(l.postings, p)
			x.added.Add(1)
			m.ChargeIndex(entryBytes)
		}
	}
}

// lockCandidates returns the candidates of one moment, and holds their shards.
func (x *index) lockCandidates(c *engine.Call, filter []condition) []string {
	before := x.added.Load()
	names := x.candidates(filter)
	if c.LockNamed(names); x.added.Load() == before {
		return names
	}
	c.LockAll()
	return x.candidates(filter)
}

// candidates returns, in order, the names that may fit a filter, by its rarest condition.
func (x *index) candidates(filter []condition) (names []string) {
	x.mu.Lock()
	var rarest []*posting
	least := math.MaxInt
	for _, c := range filter {
		if postings, n := x.lookUp(c); c.narrows() && n < least {
			rarest, least = postings, n
		}
	}
	for _, p := range rarest {
		for l := range p.listings {
			names = append(names, l.name)
		}
	}
	x.mu.Unlock()
	slices.Sort(names)
	return slices.Compact(names)
}

func (x *index) lookUp(c condition) (postings []*posting, names int) {
	for _, value := range c.values {
		if p := x.postings[label{string(c.label), string(value)}]; p != nil {
			postings, names = append(postings, p), names+len(p.listings)
		}
	}
	return postings, names
}

// tidy checks a few listings, more as the index grows, and goes on while it finds stale ones.
func (x *index) tidy(inspect engine.Inspector) {
	const few, perStale = 64, 4
	x.mu.Lock()
	left, budget := len(x.queue), few+x.added.Load()-x.checked
	x.checked = x.added.Load()
	x.mu.Unlock()
	for ; left > 0 && budget > 0; left, budget = left-1, budget-1 {
		if x.check(x.rotate(), inspect) {
			budget += perStale
		}
	}
}

// rotate returns the first listing of the queue, which goes to the end unless it is empty.
func (x *index) rotate() *listing {
	x.mu.Lock()
	defer x.mu.Unlock()
	l := x.queue[0]
	x.queue[0] = nil
	if x.queue = x.queue[1:]; len(l.postings) > 0 {
		x.queue = append(x.queue, l)
	} else {
		delete(x.names, l.name)
		x.meter.ChargeIndex(-l.bytes())
	}
	return l
}

// check takes a name off the labels that no key of that name has, and reports whether it was stale.
func (x *index) check(l *listing, inspect engine.Inspector) (stale bool) {
	found := map[label]bool{}
	inspect([]byte(l.name), func(k *engine.Key) {
		if k.Is(series.Type) {
			for name, value := range seriesOf(k).Labels() {
				found[label{string(name), string(value)}] = true
			}
		}
	}, func() {
		x.mu.Lock()
		defer x.mu.Unlock()
		stale = len(l.postings) != len(found) || len(found) == 0
		l.postings = slices.DeleteFunc(l.postings, func(p *posting) bool {
			if !found[p.label] {
				x.meter.ChargeIndex(-entryBytes)
				if delete(p.listings, l); len(p.listings) == 0 {
					delete(x.postings, p.label)
					x.meter.ChargeIndex(-p.bytes())
				}
			}
			return !found[p.label]
		})
	})
	return stale
}
