package engine

import (
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/sorrel-db/sorrel/internal/keyspace"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/slots"
)

// The errors of a SlotFeed. After either it gathers nothing.
var (
	errFeedFlushed = errors.New("the data was flushed")
	errFeedFull    = errors.New("the changes have outrun the copy")
)

// SlotFeed gathers the journal's entries for some slots, for an [Importer] on another node.
type SlotFeed struct {
	engine     *Engine
	limitBytes int
	slots      slotBits // changed under all shards

	mu       sync.Mutex // a leaf; guards the rest
	commands []byte
	err      error
	args     [][]byte
	places   []KeyPlace
}

// feedJournal makes steps write their entries while nobody else wants them.
type feedJournal struct{}

func (feedJournal) Append(Step) int64                  { return 0 }
func (feedJournal) Await(int64, <-chan struct{}) error { return nil }
func (feedJournal) Safe() int64                        { return math.MaxInt64 }

// NewSlotFeed starts a feed, so far of no slot. It fails once more than limitBytes wait when
// another step ends. The caller holds no locks.
func (e *Engine) NewSlotFeed(limitBytes int) *SlotFeed {
	f := &SlotFeed{engine: e, limitBytes: limitBytes}
	e.changeFeeds(func(feeds []*SlotFeed) []*SlotFeed { return append(feeds, f) })
	return f
}

// Close ends the feed. The caller holds no locks.
func (f *SlotFeed) Close() {
	f.engine.changeFeeds(func(feeds []*SlotFeed) []*SlotFeed {
		return slices.DeleteFunc(feeds, func(other *SlotFeed) bool { return other == f })
	})
}

func (e *Engine) changeFeeds(change func([]*SlotFeed) []*SlotFeed) {
	e.Exclusively(func(*Call) {
		var feeds []*SlotFeed
		if old := e.feeds.Swap(nil); old != nil {
			feeds = slices.Clone(*old)
		}
		if feeds = change(feeds); len(feeds) > 0 {
			e.feeds.Store(&feeds)
		}
		e.journalForFeeds()
	})
}

func (e *Engine) journalForFeeds() {
	standIn := Journal(feedJournal{})
	if j, wanted := e.journal.Load(), e.feeds.Load() != nil; j == nil && wanted {
		e.journal.Store(&standIn)
	} else if j != nil && *j == standIn && !wanted {
		e.journal.Store(nil)
	}
}

// Include adds slots that the feed lacks. It is called from the mark of their snapshot.
func (f *SlotFeed) Include(more []slots.Slot) {
	for _, slot := range more {
		f.slots.flipOne(slot)
	}
}

// Take returns the whole commands that have been gathered, and goes on in spare.
func (f *SlotFeed) Take(spare []byte) (commands []byte, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	commands, f.commands = f.commands, spare[:0]
	return commands, f.err
}

// Pending returns how many bytes Take would return.
func (f *SlotFeed) Pending() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.commands)
}

// feed offers the entries of a step, whose shards are still held, to the feeds.
func (c *Call) feed(feeds []*SlotFeed, entries []byte) {
	for _, f := range feeds {
		if slices.ContainsFunc(c.locks.held(), func(i uint8) bool { return f.slots[i] != 0 }) {
			f.sift(entries)
		}
	}
}

// sift keeps the entries on the feed's slots. The keys of one entry are all in one slot.
func (f *SlotFeed) sift(entries []byte) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.err == nil && len(f.commands) > f.limitBytes {
		f.commands, f.err = nil, errFeedFull
	}
	parser := resp.Parser{MaxBulk: replayedStringBytes}
	for n := 0; len(entries) > 0 && f.err == nil; entries = entries[n:] {
		f.args, n, _ = parser.Next(entries, f.args[:0])
		cmd := f.engine.commands.find(f.args[0]).choose(f.args)
		switch f.places = cmd.Locate(f.args, f.places[:0]); {
		case len(f.places) > 0 && f.slots.has(keyspace.SlotStart(slots.Of(f.args[f.places[0].Index]))):
			f.commands = append(f.commands, entries[:n]...)
		case cmd.Name == "flushall" || cmd.Name == "flushdb":
			f.commands, f.err = nil, errFeedFlushed
		}
	}
	clear(f.args)
}
