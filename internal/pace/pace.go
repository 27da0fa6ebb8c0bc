// Package pace holds the ways in which goroutines wait: for a time, a beat, a bell, a signal, or
// the turn of clients that share a core with long work. Any higher package may call it.
//
// Go polls the network only when it has nothing to run, so runtime.Gosched lets no
// waiting client in, and a short sleep lasts a millisecond on an idle server. A
// Gate instead parks the caller behind a pipe: the poll that finds the pipe ready
// finds the ready clients too.
package pace

import (
	"os"
	"sync"

	"github.com/sorrel-db/sorrel/internal/cpu"
)

// Gate is where goroutines wait for the next poll of the network.
type Gate struct {
	reader, writer *os.File
	done           chan struct{}

	mu   sync.Mutex
	open chan struct{} // closed at the next poll; nil while nobody waits
}

// NewGate returns a gate, which holds a goroutine and a pipe until it is closed.
func NewGate() (*Gate, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	g := &Gate{reader: reader, writer: writer, done: make(chan struct{})}
	go g.run()
	return g, nil
}

func (g *Gate) run() {
	defer close(g.done)
	var signal [1]byte
	for {
		if _, err := g.reader.Read(signal[:]); err != nil {
			return
		}
		g.mu.Lock()
		close(g.open)
		g.open = nil
		g.mu.Unlock()
	}
}

// Yield returns once clients that are ready now have been given their turn.
func (g *Gate) Yield() {
	g.mu.Lock()
	if g.open == nil {
		g.open = make(chan struct{})
		_, _ = g.writer.WriteString("!") // fails only after Close, and then done is closed
	}
	open := g.open
	g.mu.Unlock()
	select {
	case <-open:
	case <-g.done:
	}
}

// Close releases the gate. Yield returns at once from then on.
func (g *Gate) Close() {
	_ = g.writer.Close()
	<-g.done
	_ = g.reader.Close()
}

// Slicer cuts one goroutine's work into slices of time.
type Slicer struct {
	gate *Gate
	end  int64
}

// Slicer returns a slicer whose first slice starts now.
func (g *Gate) Slicer() Slicer { return Slicer{g, cpu.Ticks() + shortestSlice()} }

func shortestSlice() int64 { return cpu.TicksPerMillisecond() / 5 }

// Tired reports whether the current slice is used up.
func (s *Slicer) Tired() bool { return cpu.Ticks() > s.end }

// Overdue reports whether the slice ended well before now. Work that serves clients itself,
// and yields only for the sake of the rest of the program, rests no sooner.
func (s *Slicer) Overdue() bool { return cpu.Ticks() > s.end+4*shortestSlice() }

// Rest yields if the slice is used up. The caller holds no lock. The next slice is
// half as long as the wait was, within bounds, so that work such as expiry keeps up
// with a busy server without adding much to its latency.
func (s *Slicer) Rest() {
	if start := cpu.Ticks(); start > s.end {
		s.gate.Yield()
		now := cpu.Ticks()
		s.end = now + min(max((now-start)/2, shortestSlice()), 5*shortestSlice())
	}
}
