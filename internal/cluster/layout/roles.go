package layout

import "slices"

// SetInSync replaces a shard's in-sync replicas. Only its primary may add to them.
type SetInSync struct {
	Shard              ShardID
	Epoch, SyncVersion uint64
	InSync             []NodeID
	Async              bool
}

func (c SetInSync) apply(l *Layout) error {
	shard, err := l.setAt(c.Shard, c.Epoch, c.SyncVersion)
	if err != nil {
		return err
	}
	for _, id := range c.InSync {
		if !slices.Contains(shard.Replicas, id) {
			return refuse(ErrConflict, "Node %s is not a replica in shard %s", id, c.Shard)
		}
	}
	shard.InSync, shard.Async = with(nil, c.InSync...), c.Async
	shard.SyncVersion++
	return nil
}

// Promote starts a new epoch with a node as its shard's primary, which it may have been before.
// The other members become its replicas, and the shard's atomic moves are aborted.
type Promote struct {
	Shard              ShardID
	Epoch, SyncVersion uint64
	Node               NodeID
	// InSync is the new set: some of the old one and the old primary.
	InSync []NodeID
	// Force allows a Node that is not in sync, at the risk of losing acknowledged writes.
	// InSync must then be empty.
	Force bool
}

func (c Promote) apply(l *Layout) error {
	shard, err := l.setAt(c.Shard, c.Epoch, c.SyncVersion)
	if err != nil {
		return err
	}
	lacking := func(id NodeID) bool { return id != shard.Primary && !shard.IsInSync(id) }
	switch {
	case !slices.Contains(shard.Members(), c.Node):
		return refuse(ErrConflict, "Node %s is not in shard %s", c.Node, c.Shard)
	case slices.Contains(c.InSync, c.Node) || c.Force && len(c.InSync) > 0:
		return refuse(ErrInvalid, "Invalid set of in-sync replicas")
	case !c.Force && lacking(c.Node) || slices.ContainsFunc(c.InSync, lacking):
		return refuse(ErrConflict, "A replica that is not in sync may lack acknowledged writes")
	}
	l.crown(shard, c.Node, c.InSync)
	l.Node(c.Node).Failed = false
	return nil
}

func (l *Layout) crown(shard *Shard, primary NodeID, inSync []NodeID) {
	shard.Replicas = without(with(shard.Replicas, shard.Primary), primary)
	if shard.Epoch = l.nextEpoch(); primary != shard.Primary {
		shard.ConfigEpoch = shard.Epoch
	}
	shard.Primary, shard.InSync = primary, with(nil, inSync...)
	shard.SyncVersion++
	l.abortMoves(shard.ID)
}

func (l *Layout) setAt(id ShardID, epoch, syncVersion uint64) (*Shard, error) {
	shard, err := l.shardAt(id, epoch)
	if err == nil && shard.SyncVersion != syncVersion {
		return nil, refuse(ErrStale, "The in-sync replicas of shard %s have changed meanwhile", id)
	}
	return shard, err
}

// SetConfigEpoch gives a lone node its first config epoch.
type SetConfigEpoch struct{ ConfigEpoch uint64 }

func (c SetConfigEpoch) apply(l *Layout) error {
	switch {
	case c.ConfigEpoch > maxEpoch:
		return refuse(ErrInvalid, "Invalid config epoch specified: %d", c.ConfigEpoch)
	case len(l.Nodes) > 1:
		return refuse(ErrConflict, "The user can assign a config epoch only when the node does not know any other node.")
	case l.Shards[0].ConfigEpoch != 0:
		return refuse(ErrConflict, "Node config epoch is already non-zero")
	}
	l.Shards[0].ConfigEpoch, l.CurrentEpoch = c.ConfigEpoch, max(l.CurrentEpoch, c.ConfigEpoch)
	return nil
}

// BumpEpoch makes a shard's config epoch the greatest, unless it is so already and above zero.
type BumpEpoch struct{ Shard ShardID }

func (c BumpEpoch) apply(l *Layout) error {
	shard, err := l.needShard(c.Shard)
	if err == nil {
		l.bump(shard)
	}
	return err
}

func (l *Layout) bump(shard *Shard) {
	if shard.ConfigEpoch == 0 || shard.ConfigEpoch != l.CurrentEpoch {
		shard.ConfigEpoch = l.nextEpoch()
	}
}
