package control

import (
	"encoding/json"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/pace"
)

// maxReceipts is how many proposals are remembered, so that one sent twice takes effect once.
const maxReceipts = 256

// proposal is an entry of the Raft log. Without a change it only marks a place in the log.
type proposal struct {
	ID     string
	Change json.RawMessage `json:",omitempty"`
}

func (p proposal) change() (layout.Change, error) {
	if p.Change == nil {
		return nil, nil
	}
	return layout.DecodeChange(p.Change)
}

func parseProposal(data []byte) (id string, change layout.Change, err error) {
	var p proposal
	if err = json.Unmarshal(data, &p); err == nil {
		change, err = p.change()
	}
	return p.ID, change, err
}

// receipt is how a proposal ended.
type receipt struct {
	ID      string
	Refusal *layout.Refusal `json:",omitempty"`
}

// image is all that Raft replicates, and its snapshot.
type image struct {
	Layout   *layout.Layout
	Receipts []receipt
}

// Persist implements raft.FSMSnapshot.
func (im image) Persist(sink raft.SnapshotSink) error {
	if err := json.NewEncoder(sink).Encode(im); err != nil {
		return errors.Join(err, sink.Cancel())
	}
	return sink.Close()
}

// Release implements raft.FSMSnapshot.
func (image) Release() {}

// machine is the raft.FSM.
type machine struct {
	control *Control
	// moved fires when the log has grown, and when a proposal has been committed.
	moved pace.Signal
	// stored is the index of the entry that was last added to the log.
	stored atomic.Uint64
	// storingSince is when the present write to the log began, or nil.
	storingSince atomic.Pointer[time.Time]
	// broken says that the log holds what this version does not understand. To skip an entry would
	// be to differ from the other nodes, so nothing more is applied.
	broken atomic.Bool

	mu      sync.Mutex
	image   image
	waiting map[string]chan<- receipt
}

func (m *machine) layout() *layout.Layout {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.image.Layout
}

// Apply implements raft.FSM.
func (m *machine) Apply(entry *raft.Log) any {
	m.moved.Fire()
	id, change, err := parseProposal(entry.Data)
	if m.fail(err) {
		return nil
	}
	next := m.image // Only Raft's goroutine writes it.
	if !slices.ContainsFunc(next.Receipts, func(r receipt) bool { return r.ID == id }) {
		done := receipt{ID: id}
		if change != nil {
			if changed, err := next.Layout.Apply(change); !errors.As(err, &done.Refusal) {
				next.Layout = changed
			}
		}
		next.Receipts = append(next.Receipts[max(0, len(next.Receipts)+1-maxReceipts):], done)
		m.install(next, done)
	}
	return nil
}

func (m *machine) install(next image, fresh ...receipt) {
	m.control.advance(next.Layout)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.image = next
	for _, r := range fresh {
		if waiter := m.waiting[r.ID]; waiter != nil {
			waiter <- r
			delete(m.waiting, r.ID)
		}
	}
}

// fail reports whether the machine is broken, as it is after any error.
func (m *machine) fail(err error) bool {
	if err != nil && !m.broken.Swap(true) {
		m.control.log.Error("This node cannot follow its cluster any more; it may need a newer version of Sorrel", "error", err)
		m.control.changed.Fire()
	}
	return m.broken.Load()
}

// Snapshot implements raft.FSM.
func (m *machine) Snapshot() (raft.FSMSnapshot, error) {
	if m.broken.Load() || m.image.Layout == nil {
		return nil, raft.ErrNothingNewToSnapshot
	}
	return m.image, nil
}

// Restore implements raft.FSM.
func (m *machine) Restore(from io.ReadCloser) error {
	var next image
	err := json.NewDecoder(from).Decode(&next)
	if err == nil && next.Layout == nil {
		err = errors.New("a snapshot of the cluster's state has no layout")
	}
	if !m.fail(err) {
		m.install(next, next.Receipts...)
	}
	return err
}

// await returns where a proposal's receipt arrives once View shows its effect.
func (m *machine) await(id string) (done <-chan receipt, cancel func()) {
	waiter := make(chan receipt, 1)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.waiting[id] = waiter
	return waiter, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.waiting, id)
	}
}
