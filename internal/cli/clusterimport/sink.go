package clusterimport

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/sorrel-db/sorrel/internal/cli/topology"
	"github.com/sorrel-db/sorrel/internal/remote"
	"github.com/sorrel-db/sorrel/internal/slots"
)

// mostPending commands are sent before their replies are read.
const mostPending = 4096

// sink carries one source's commands to the targets. Its methods may be called concurrently. After
// an error it only repeats that.
type sink struct {
	mu      sync.Mutex
	lanes   []*lane
	bySlot  [slots.Count]*lane
	pending int
	err     error
}

// lane is the connection to one target.
type lane struct {
	*remote.Conn
	addr    string
	pending []slots.Slot // of each command that has not been answered
}

// openSink connects to the targets, until the context ends.
func openSink(ctx context.Context, targets topology.Map, options remote.Options) (*sink, error) {
	k := &sink{}
	for _, n := range targets {
		conn, err := remote.Dial(ctx, n.Addr, options)
		if err != nil {
			return nil, err
		}
		context.AfterFunc(ctx, func() { _ = conn.Close() })
		if _, err := conn.Call("CLUSTER", "KEEP-EXPIRED"); err != nil {
			return nil, fmt.Errorf("%s is not Sorrel, or does not allow an import: %w", n.Addr, err)
		}
		l := &lane{Conn: conn, addr: n.Addr}
		k.lanes = append(k.lanes, l)
		for slot := range n.Slots.All() {
			k.bySlot[slot] = l
		}
	}
	return k, nil
}

// send passes on a number of encoded commands for one slot. An error may be that of earlier ones.
func (k *sink) send(slot slots.Slot, commands []byte, count int) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	l := k.bySlot[slot]
	_, _ = l.Writer().Write(commands) // Flush reports it
	for range count {
		l.pending = append(l.pending, slot)
	}
	if k.pending += count; k.pending >= mostPending {
		return k.collect()
	}
	return k.err
}

// settle returns nil once all that has been sent has succeeded.
func (k *sink) settle() error {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.collect()
}

// ping keeps the connections from being idle, and shows that they, and so the hold on expiry, last.
func (k *sink) ping() error {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, l := range k.lanes {
		l.Send("PING")
		l.pending = append(l.pending, slots.Count)
	}
	return k.collect()
}

func (k *sink) collect() error {
	for _, l := range k.lanes {
		_ = l.Flush() // the read fails too, and may have the reason
	}
	for _, l := range k.lanes {
		for i := 0; i < len(l.pending) && k.err == nil; i++ {
			k.err = l.receive(l.pending[i])
		}
		l.pending = l.pending[:0]
	}
	k.pending = 0
	return k.err
}

func (l *lane) receive(slot slots.Slot) error {
	reply, err := l.Receive()
	if i := slices.IndexFunc(reply.Elems, remote.Reply.IsError); i >= 0 {
		reply = reply.Elems[i]
	}
	switch {
	case err != nil:
		return fmt.Errorf("the connection to the target %s: %w", l.addr, err)
	case !reply.IsError():
		return nil
	case slot == slots.Count:
		return fmt.Errorf("the target %s: %w", l.addr, reply.Err())
	}
	return fmt.Errorf("the target %s refuses a change to slot %d: %w", l.addr, slot, reply.Err())
}
