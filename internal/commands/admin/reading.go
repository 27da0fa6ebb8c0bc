package admin

import (
	"context"
	"time"

	"github.com/sorrel-db/sorrel/internal/engine"
)

// Reading is the server's state for a monitor that is not a client.
type Reading struct {
	// Fields are those of INFO everything, in its order.
	Fields []Field
	// Partial says that a script or a long command held the keys, so the fields about them
	// are missing.
	Partial bool

	SlowlogLength int
	LastSlowID    int64
	LastSlow      time.Duration
	Spikes        []Spike
}

// Field is one line of INFO.
type Field struct{ Name, Value string }

// Spike is the latest delay of an event in LATENCY.
type Spike struct {
	Event    string
	At       time.Time
	Duration time.Duration
}

// Read returns the server's state, and does without the keys once ctx has ended. It takes the
// turn anew for each section, so that no client waits for the whole.
func (a *Admin) Read(ctx context.Context) *Reading {
	e, reading := a.watch.engine, new(Reading)
	r := a.newReport(e, func(name, value string) { reading.Fields = append(reading.Fields, Field{name, value}) })
	r.census()
	for _, s := range a.sections {
		e.Inspect(ctx, func(c *engine.Call) {
			r.c, reading.Partial = c, reading.Partial || !c.HasTurn()
			s.write(r)
		})
	}
	for name, event := range a.watch.events.all() {
		last := event.spikes[len(event.spikes)-1]
		reading.Spikes = append(reading.Spikes, Spike{name, time.Unix(last.unixTime, 0), time.Duration(last.ms) * time.Millisecond})
	}
	slow := &a.watch.slowlog
	slow.mu.Lock()
	defer slow.mu.Unlock()
	if reading.SlowlogLength = len(slow.entries); len(slow.entries) > 0 {
		last := slow.entries[len(slow.entries)-1]
		reading.LastSlowID, reading.LastSlow = last.id, last.elapsed
	}
	return reading
}
