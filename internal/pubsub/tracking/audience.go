package tracking

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
)

// audience is the clients that hear of changes without having read the keys: all of them
// for a flush, and some by prefix.
type audience struct {
	prefixCount atomic.Int64

	mu       sync.RWMutex // guards the rest
	all      map[*Client]struct{}
	byPrefix map[string]*group
	byLength map[int]int
	lengths  []int // of the prefixes, ascending
}

// group is the clients of one prefix.
type group struct{ clients map[*Client]struct{} }

func (a *audience) add(c *Client, prefixes []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.all == nil {
		a.all, a.byPrefix, a.byLength = map[*Client]struct{}{}, map[string]*group{}, map[int]int{}
	}
	a.all[c] = struct{}{}
	for _, prefix := range prefixes {
		if a.byPrefix[prefix] == nil {
			a.byPrefix[prefix] = &group{map[*Client]struct{}{}}
			a.byLength[len(prefix)]++
		}
		a.byPrefix[prefix].clients[c] = struct{}{}
	}
	a.recount()
}

func (a *audience) remove(c *Client) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.all, c)
	for _, prefix := range c.prefixes {
		g := a.byPrefix[prefix]
		if delete(g.clients, c); len(g.clients) > 0 {
			continue
		}
		delete(a.byPrefix, prefix)
		if a.byLength[len(prefix)]--; a.byLength[len(prefix)] == 0 {
			delete(a.byLength, len(prefix))
		}
	}
	a.recount()
}

func (a *audience) recount() {
	a.prefixCount.Store(int64(len(a.byPrefix)))
	if len(a.lengths) != len(a.byLength) {
		a.lengths = slices.Sorted(maps.Keys(a.byLength))
	}
}

// broadcast tells each prefix's clients, in one message, which of its keys have changed.
func (a *audience) broadcast(l *Log) {
	a.mu.RLock()
	defer a.mu.RUnlock()
	var groups []*group
	changes := map[*group][]*event{}
	for _, e := range l.distinctChanges() {
		for _, n := range a.lengths {
			if n > len(e.key) {
				break
			}
			if g := a.byPrefix[string(e.key[:n])]; g != nil {
				if changes[g] == nil {
					groups = append(groups, g)
				}
				changes[g] = append(changes[g], e)
			}
		}
	}
	for _, g := range groups {
		l.tellGroup(g, changes[g])
	}
}

func (l *Log) tellGroup(g *group, changes []*event) {
	var authors []*Client // those who are spared some of the changes
	for _, e := range changes {
		if _, in := g.clients[e.client]; in && e.client.noLoop() && !slices.Contains(authors, e.client) {
			authors = append(authors, e.client)
		}
	}
	l.notice.ofChanges(changes)
	for c := range g.clients {
		if !slices.Contains(authors, c) {
			l.notice.tell(c)
		}
	}
	for _, c := range authors {
		if others := slices.DeleteFunc(slices.Clone(changes), func(e *event) bool { return e.client == c }); len(others) > 0 {
			l.notice.ofChanges(others)
			l.notice.tell(c)
		}
	}
}

func (a *audience) tellAll(n *notice) {
	a.mu.RLock()
	defer a.mu.RUnlock()
	for c := range a.all {
		n.tell(c)
	}
}
