package search

import (
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/search/index"
	"github.com/sorrel-db/sorrel/internal/search/query"
)

// In a cluster every shard parses the command again, and gives a ranking. If scores matter, a round
// before that takes a census, so that a document's score does not depend on its shard.

// An ask is what a node wants of the shards.
type ask struct {
	// Counting asks for a census, and otherwise the Census is for the ranking to use.
	Counting bool
	Census   index.Census
	// Side says which of the queries of FT.HYBRID is meant.
	Side int
}

// A part is a shard's answer to an ask.
type part struct {
	Census  index.Census
	Ranking ranking
}

// needsCensus reports whether anything that the request returns can depend on one.
func (r *request) needsCensus() bool {
	if r.Limit == 0 || !r.WithScores && (len(r.Order) > 0 || r.Unranked) {
		return false
	}
	var weighs func(n *query.Node) bool
	weighs = func(n *query.Node) bool {
		if n == nil || n.Op == query.Tags || n.Op == query.Range || n.Op == query.Radius {
			return false
		}
		weighed := n.Op != query.And && n.Op != query.Or && n.Op != query.Vector
		for _, child := range n.Children {
			weighed = weighed || weighs(child)
		}
		return weighed
	}
	// The standard scorer gives nothing for a tag, a number, a place or a vector.
	return r.Scorer != index.BM25Standard || r.Explain || weighs(r.Root)
}

// gather returns the cluster's ranking. The request has its Limit and Order.
func (r *request) gather(side int) (ranking, error) {
	wanted := ask{Side: side}
	if r.needsCensus() {
		parts, err := engine.Gather[part](r.call, ask{Counting: true, Side: side}, r.Deadline)
		if err != nil {
			return ranking{}, err
		}
		for i := range parts {
			wanted.Census.Add(&parts[i].Census)
		}
	}
	parts, err := engine.Gather[part](r.call, wanted, r.Deadline)
	if err != nil {
		return ranking{}, err
	}
	rankings := make([]ranking, len(parts))
	for i := range parts {
		rankings[i] = parts[i].Ranking
	}
	all := r.merge(rankings)
	if r.profile != nil {
		r.profile.shards = append(r.profile.shards, all.Plans...)
	}
	return all, nil
}

// answer is the shard's side of gather. aim gives the request its Root, Limit and Order.
func (r *request) answer(aim func(side int), rank func() (ranking, error)) error {
	return engine.Answer(r.call, func(wanted ask) (p part, err error) {
		if aim(wanted.Side); wanted.Counting {
			if err = r.catchUp(); err == nil {
				p.Census, err = r.family.searcher.Census(r.store, r.Query)
			}
			return p, err
		}
		// Any of this shard's nearest may be among the cluster's, and on the page.
		if r.Census = &wanted.Census; r.knn() != nil && r.Limit > 0 {
			r.Limit = index.Unlimited
		}
		err = r.consistently(func() (err error) {
			p.Ranking, err = rank()
			return err
		})
		if r.profile != nil && err == nil {
			p.Ranking.Plans = r.profile.plans[len(r.profile.plans)-1:]
		}
		return p, err
	})
}

// fromEachShard returns what work finds on each shard, or here alone. A shard that only answers gets no parts.
func fromEachShard[Part any](r *request, work func() (Part, error)) ([]Part, error) {
	switch c := r.call; {
	case c.Gathers():
		return engine.Gather[Part](c, true, r.Deadline)
	case c.Answers():
		return nil, engine.Answer(c, func(bool) (Part, error) { return work() })
	}
	own, err := work()
	return []Part{own}, err
}
