package replication

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sorrel-db/sorrel/internal/persistence"
)

// stallLimit is how long replies wait for a replica that does not take what is sent. It then stops
// counting as healthy until it has caught up.
const stallLimit = 250 * time.Millisecond

// Phase is how far a replica's sync has come, as INFO spells it.
type Phase string

// The phases.
const (
	Waiting Phase = "wait_bgsave"
	Copying Phase = "send_bulk"
	Online  Phase = "online"
)

// Replica describes a replica, as its primary sees it.
type Replica struct {
	// NodeID is empty unless the replica is Sorrel.
	NodeID string
	IP     string
	Port   int
	Phase  Phase
	// Sent has left for the replica. It has applied and journaled up to Acked, and synced up to
	// Synced; each is -1 until it says so.
	Sent, Acked, Synced int64
	// AckedAt is when it last acknowledged, or else came online or connected.
	AckedAt time.Time
	// Healthy says that it keeps up, so that replies wait for what is sent to it.
	Healthy bool

	mute bool // it came by SYNC, and never acknowledges
}

func (r *Replica) lag() int64 { return int64(time.Since(r.AckedAt) / time.Second) }

// fleet is the attached replicas. As an engine.Guarantee, it holds output back until the healthy
// ones have been sent what that depends on.
type fleet struct {
	stream *persistence.Stream
	// handed is the least that any healthy replica has been sent.
	handed atomic.Int64
	feeds  atomic.Pointer[[]*feed] // replaced under mu

	mu       sync.Mutex // guards the rest, and the feeds' descriptions
	moved    sync.Cond  // handed has
	replicas []*Replica // of the feeds
	watches  map[*watch]struct{}
	emptyAt  time.Time
}

type watch struct {
	met func([]*Replica) bool
	end func()
}

func (f *fleet) init(stream *persistence.Stream) {
	f.stream, f.moved.L, f.watches, f.emptyAt = stream, &f.mu, map[*watch]struct{}{}, time.Now()
	f.setFeeds(nil)
	f.handed.Store(math.MaxInt64)
}

func (f *fleet) all() []*feed { return *f.feeds.Load() }

func (f *fleet) setFeeds(feeds []*feed) {
	f.feeds.Store(&feeds)
	f.replicas, f.emptyAt = nil, time.Now()
	for _, r := range feeds {
		f.replicas = append(f.replicas, &r.Replica)
	}
}

// Safe implements engine.Guarantee.
func (f *fleet) Safe() int64 { return f.handed.Load() }

// Await implements engine.Guarantee.
func (f *fleet) Await(position int64, _ <-chan struct{}) error {
	if f.handed.Load() >= position {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for f.handed.Load() < min(position, f.stream.Safe()) {
		f.moved.Wait()
	}
	return nil
}

// wake has the feeds look for more to send.
func (f *fleet) wake() {
	for _, r := range f.all() {
		r.wake()
	}
}

// update changes what has been sent, or who is healthy.
func (f *fleet) update(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
	handed := int64(math.MaxInt64)
	for _, r := range f.replicas {
		if r.Healthy {
			handed = min(handed, r.Sent)
		}
	}
	if f.handed.Swap(handed) != handed {
		f.moved.Broadcast()
	}
}

// announce is update for a change that a watch may be waiting for.
func (f *fleet) announce(change func()) {
	f.update(func() {
		change()
		for w := range f.watches {
			if w.met(f.replicas) {
				delete(f.watches, w)
				w.end()
			}
		}
	})
}

// watch calls end, under the lock, as soon as a condition is met, unless stop is called first.
func (f *fleet) watch(met func([]*Replica) bool, end func()) (stop func()) {
	w := &watch{met, end}
	f.mu.Lock()
	defer f.mu.Unlock()
	if met(f.replicas) {
		end()
	} else {
		f.watches[w] = struct{}{}
	}
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.watches, w)
	}
}

func (f *fleet) add(r *feed) { f.announce(func() { f.setFeeds(append(slices.Clone(f.all()), r)) }) }

func (f *fleet) remove(r *feed) {
	f.announce(func() {
		f.setFeeds(slices.DeleteFunc(slices.Clone(f.all()), func(other *feed) bool { return other == r }))
	})
}

// dismiss ends all links, none of which sends anything that is appended afterwards.
func (f *fleet) dismiss() {
	for _, r := range f.all() {
		r.cancel(errNewHistory)
	}
}

func (f *fleet) list() (all []Replica) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, r := range f.replicas {
		all = append(all, *r)
	}
	return all
}

func count(replicas []*Replica, counts func(*Replica) bool) (n int) {
	for _, r := range replicas {
		if r.Phase == Online && counts(r) {
			n++
		}
	}
	return n
}

// count counts the online replicas that meet a condition.
func (f *fleet) count(counts func(*Replica) bool) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return count(f.replicas, counts)
}

func (f *fleet) good(maxLagSeconds int) int {
	return f.count(func(r *Replica) bool { return r.lag() <= int64(maxLagSeconds) })
}

// emptyFor returns for how long there has been no replica.
func (f *fleet) emptyFor() time.Duration {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.replicas) > 0 {
		return 0
	}
	return time.Since(f.emptyAt)
}

// checkHealth returns the replicas that have just gone past stallLimit.
func (f *fleet) checkHealth() (stalled []*feed) {
	now, safe := time.Now(), f.stream.Safe()
	f.update(func() {
		for _, r := range f.all() {
			if !r.Healthy || r.Sent >= r.due {
				r.due, r.dueAt = safe, now
			} else if now.Sub(r.dueAt) >= stallLimit {
				r.Healthy, stalled = false, append(stalled, r)
			}
		}
	})
	return stalled
}

// post queues a frame for the latest link of a node.
func (f *fleet) post(nodeID string, frame []byte) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, r := range slices.Backward(f.all()) {
		if r.NodeID != nodeID || r.Phase != Online {
			continue
		}
		select {
		case r.mail <- frame:
			r.wake()
			return nil
		default:
			return ErrNoLink
		}
	}
	return ErrNoLink
}
