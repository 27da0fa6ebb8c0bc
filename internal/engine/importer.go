package engine

import (
	"errors"

	"github.com/sorrel-db/sorrel/internal/keyspace"
	"github.com/sorrel-db/sorrel/internal/slots"
)

// Importer is a Replayer for slots that are arriving from another node. It journals what it runs, and
// fails for a command that is not on such a slot. One goroutine uses it, apart from Stop.
type Importer struct {
	replayer *Replayer
	flushes  int64 // the engine's, when it began
}

// NewImporter returns an importer, which has to be closed.
func (e *Engine) NewImporter() *Importer {
	r := e.NewReplayer()
	r.session.imports = true
	return &Importer{r, e.flushes.Load()}
}

// Run runs the whole commands at the start of input, and returns their length.
func (m *Importer) Run(input []byte) (used int, err error) { return m.replayer.Run(input) }

// Settle returns nil once all that has run is safe and still there.
func (m *Importer) Settle() error {
	s := m.replayer.session
	switch s.dependsOn = max(s.dependsOn, s.written); {
	case !s.AwaitSafety() || s.Killed() || s.engine.IsReplica():
		return errors.New("the keys could not be made safe")
	case s.engine.flushes.Load() != m.flushes:
		return errFeedFlushed
	}
	return nil
}

// Stop makes Run and Settle fail soon. Any goroutine may call it.
func (m *Importer) Stop() { m.replayer.session.Kill() }

// Close releases the importer.
func (m *Importer) Close() { m.replayer.Close() }

// routeReplayed lets a journal do anything, and an Importer change only what is arriving.
func (c *Call) routeReplayed(requests []request) (*Routes, routing, slots.Slot) {
	e := c.engine
	for i := 0; i < len(requests) && c.session.imports; i++ {
		if hashes := requests[i].hashes; len(hashes) == 0 || !e.arriving(hashes[0]) || e.IsReplica() ||
			!keyspace.SameSlot(hashes[0], hashes[len(hashes)-1]) {
			return nil, unassigned, 0
		}
	}
	return nil, serve, 0
}
