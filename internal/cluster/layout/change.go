package layout

import "fmt"

// Change is one step from a layout to the next. Each names what it expects to find, and is
// refused if that no longer holds, so one that arrives late does no harm. Changes are the
// values, not pointers, of this package's types.
type Change interface {
	// apply edits a clone. After an error the clone is thrown away.
	apply(l *Layout) error
}

// Apply returns the layout after a change. Its error is a *Refusal.
func (l *Layout) Apply(change Change) (*Layout, error) {
	next := l.clone()
	if err := change.apply(next); err != nil {
		return nil, err
	}
	next.Version++
	next.index()
	return next, nil
}

// Batch is several changes that take effect together or not at all. Batches do not nest.
type Batch []Change

func (b Batch) apply(l *Layout) error {
	for _, change := range b {
		if _, nested := change.(Batch); nested {
			return refuse(ErrInvalid, "Batches do not nest")
		}
		if err := change.apply(l); err != nil {
			return err
		}
		l.index()
	}
	return nil
}

// Reason is the kind of a Refusal, for errors.Is.
type Reason string

func (r Reason) Error() string { return string(r) }

const (
	// ErrStale is for a change that expects an epoch, a version or an owner that has passed.
	ErrStale Reason = "stale"
	// ErrUnknown is for a change that names a node, a shard or a move that does not exist.
	ErrUnknown Reason = "unknown"
	// ErrConflict is for a change that the layout does not allow at present.
	ErrConflict Reason = "conflict"
	// ErrInvalid is for a change that no layout allows.
	ErrInvalid Reason = "invalid"
)

// Refusal says why a change has changed nothing. Its text is fit for a client, after "ERR ".
type Refusal struct {
	Reason Reason
	Text   string
}

func (r *Refusal) Error() string { return r.Text }
func (r *Refusal) Unwrap() error { return r.Reason }

func refuse(reason Reason, format string, args ...any) error {
	return &Refusal{reason, fmt.Sprintf(format, args...)}
}

func (l *Layout) needNode(id NodeID) (*Node, error) {
	if node := l.Node(id); node != nil {
		return node, nil
	}
	return nil, refuse(ErrUnknown, "Unknown node %s", id)
}

func (l *Layout) needShard(id ShardID) (*Shard, error) {
	if shard := l.Shard(id); shard != nil {
		return shard, nil
	}
	return nil, refuse(ErrUnknown, "Unknown shard %s", id)
}

// shardAt returns a shard, unless it has had a promotion since an epoch.
func (l *Layout) shardAt(id ShardID, epoch uint64) (*Shard, error) {
	shard, err := l.needShard(id)
	if err == nil && shard.Epoch != epoch {
		return nil, refuse(ErrStale, "Shard %s has had a failover meanwhile", id)
	}
	return shard, err
}
