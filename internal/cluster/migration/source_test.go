package migration

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"testing"

	"github.com/sorrel-db/sorrel/internal/cluster/bus"
	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/test/enginetest"
)

// stillNode has a layout that never changes, and calls onLook whenever that is asked for.
type stillNode struct {
	Node
	id     layout.NodeID
	layout *layout.Layout
	onLook func()
}

func (n *stillNode) ID() layout.NodeID { return n.id }

func (n *stillNode) Routed() (*layout.Layout, bool, <-chan struct{}) {
	n.onLook()
	return n.layout, true, nil
}

func TestARequestDuringShutdownIsRefused(t *testing.T) {
	t.Parallel()
	source, target := layout.NewID[layout.NodeID](), layout.NewID[layout.NodeID]()
	move := layout.Move{ID: "move", Slots: layout.SlotsOf(1), Source: layout.NewID[layout.ShardID](), Target: layout.NewID[layout.ShardID]()}
	l, unapplied := layout.Lone(source, move.Source, layout.Profile{}, "").Apply(layout.Batch{
		layout.AddSlots{Shard: move.Source, Slots: move.Slots}, layout.Join{Node: layout.Node{ID: target, Shard: move.Target}}, layout.BeginMove{Move: move},
	})
	asked, unencoded := json.Marshal(request{Task: "task", Move: move.ID})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err = errors.Join(unapplied, unencoded, err); err != nil {
		t.Fatal(err)
	}
	start := func(id layout.NodeID, listeners ...net.Listener) *bus.Bus {
		b := bus.New(bus.Options{
			Listeners: listeners, Log: slog.New(slog.DiscardHandler), Met: func(bus.Peer) {},
			Locate: func(layout.NodeID) []string { return []string{listener.Addr().String()} },
		})
		b.SetIdentity(bus.Identity{Cluster: "one", Node: id})
		b.Serve()
		t.Cleanup(b.Close)
		return b
	}
	node, served := &stillNode{id: source, layout: l}, make(chan struct{})
	m := New(Options{Node: node, Engine: enginetest.Bare(t).Engine, Bus: start(source, listener)})
	m.Bus.HandleStreams(service, func(ctx context.Context, conn *bus.Conn) {
		// The source shuts down just as the request has been read.
		node.onLook = func() { m.cancel(); _ = conn.Close() }
		m.serve(ctx, conn)
		close(served)
	})
	conn, err := start(target).Open(t.Context(), source, service)
	if err == nil {
		err = conn.WriteFrame(asked)
	}
	if err != nil {
		t.Fatal(err)
	}
	if <-served; len(m.Tasks()) > 0 {
		t.Errorf("a mover that has stopped has the tasks %+v", m.Tasks())
	}
}
