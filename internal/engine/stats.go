package engine

import (
	"strings"
	"sync"
	"time"

	"github.com/sorrel-db/sorrel/internal/acl"
	"github.com/sorrel-db/sorrel/internal/cpu"
	"github.com/sorrel-db/sorrel/internal/histogram"
)

// Statistics are counted in each worker without any lock, and added to one of a few
// stripes after each batch.

// maxErrorCodes bounds the codes that are counted apart, since scripts can invent them.
const maxErrorCodes = 128

// Counters are the totals that INFO shows.
type Counters struct {
	Commands, Errors  int64
	Hits, Misses      int64
	Changes           int64
	Expired           int64 // keys
	ExpiredParts      int64 // such as the fields of a hash
	Swept, SweptParts int64 // those of them that expired in the background
	SweepTime         time.Duration
	Misfits           int64 // requests that a cluster would have refused
	LazilyFreed       int64 // values
	BytesIn, BytesOut int64
	Reads, Writes     int64 // the times that input came and that output was made
	// Pipelines counts the times that a client had Requests to run.
	Requests, Pipelines int64

	Connections         int64
	RejectedConnections int64
	QueryLimitKills     int64
	OutputLimitKills    int64
	EvictedScripts      int64
	// MigrateSockets is the number of idle connections that MIGRATE keeps. It falls too.
	MigrateSockets int64
	EvictedClients int64
	Evicted        int64 // keys
	ExceededMicros int64 // for which eviction has been behind

	FullSyncs, PartialSyncs, RefusedPartialSyncs int64
	UnappliedCommands                            int64 // of a primary's
	ReplicationBytesIn, ReplicationBytesOut      int64

	Denied [acl.DeniedCertificate + 1]int64 // by reason
}

func (c *Counters) add(d *Counters) {
	c.Commands += d.Commands
	c.Errors += d.Errors
	c.Hits += d.Hits
	c.Misfits += d.Misfits
	c.Misses += d.Misses
	c.Changes += d.Changes
	c.Expired += d.Expired
	c.ExpiredParts += d.ExpiredParts
	c.Swept += d.Swept
	c.SweptParts += d.SweptParts
	c.SweepTime += d.SweepTime
	c.LazilyFreed += d.LazilyFreed
	c.Reads += d.Reads
	c.Writes += d.Writes
	c.Requests += d.Requests
	c.Pipelines += d.Pipelines
	c.BytesIn += d.BytesIn
	c.BytesOut += d.BytesOut
	c.Connections += d.Connections
	c.RejectedConnections += d.RejectedConnections
	for reason, n := range d.Denied {
		c.Denied[reason] += n
	}
	c.QueryLimitKills += d.QueryLimitKills
	c.OutputLimitKills += d.OutputLimitKills
	c.EvictedScripts += d.EvictedScripts
	c.MigrateSockets += d.MigrateSockets
	c.EvictedClients += d.EvictedClients
	c.Evicted += d.Evicted
	c.ExceededMicros += d.ExceededMicros
	c.FullSyncs += d.FullSyncs
	c.PartialSyncs += d.PartialSyncs
	c.RefusedPartialSyncs += d.RefusedPartialSyncs
	c.UnappliedCommands += d.UnappliedCommands
	c.ReplicationBytesIn += d.ReplicationBytesIn
	c.ReplicationBytesOut += d.ReplicationBytesOut
}

// CommandStats are the totals of one command.
type CommandStats struct {
	Calls, Rejected, Failed int64
	// Time is filled in by Engine.Stats.
	Time time.Duration

	ticks   int64
	pending bool
}

func (c *CommandStats) add(d *CommandStats) {
	c.Calls += d.Calls
	c.Rejected += d.Rejected
	c.Failed += d.Failed
	c.ticks += d.ticks
}

type pendingStats struct {
	Counters
	commands   []CommandStats // by id
	touched    []int
	errorCodes []string
	samples    []sample
	ran        int64 // flushed calls of the client's own that its status lacks
	stripe     int
}

type statsStripe struct {
	mu sync.Mutex
	Counters
	commands   []CommandStats
	histograms []*histogram.Histogram
	errorCodes map[string]int64
	_          [cpu.CacheLine]byte
}

// Counters returns the counters for a handler to add to.
func (c *Call) Counters() *Counters { return &c.stats.Counters }

// Count adds to the counters from outside a command.
func (e *Engine) Count(d Counters) {
	s := &e.stats[0]
	s.mu.Lock()
	defer s.mu.Unlock()
	s.add(&d)
}

func (p *pendingStats) command(cmd *Command) *CommandStats {
	stats := &p.commands[cmd.id]
	if !stats.pending {
		stats.pending = true
		p.touched = append(p.touched, cmd.id)
	}
	return stats
}

func (p *pendingStats) countError(text string) {
	code, _, _ := strings.Cut(text[:min(len(text), 32)], " ")
	p.Errors++
	p.errorCodes = append(p.errorCodes, code)
}

func (c *Call) flushStats() {
	p, stripes := &c.stats, c.engine.stats
	if !stripes[p.stripe].mu.TryLock() {
		p.stripe = (p.stripe + 1) % len(stripes)
		stripes[p.stripe].mu.Lock()
	}
	s := &stripes[p.stripe]
	if s.commands == nil {
		s.commands, s.errorCodes = make([]CommandStats, len(p.commands)), map[string]int64{}
		s.histograms = make([]*histogram.Histogram, len(p.commands))
	}
	if c.engine.observation.histograms.Load() {
		s.addSamples(p)
	}
	for _, id := range p.touched {
		p.Commands += p.commands[id].Calls
		s.commands[id].add(&p.commands[id])
		p.commands[id] = CommandStats{}
	}
	for _, code := range p.errorCodes {
		if s.errorCodes[code] > 0 || len(s.errorCodes) < maxErrorCodes {
			s.errorCodes[code]++
		}
	}
	s.add(&p.Counters)
	s.mu.Unlock()
	p.ran += p.Commands
	p.Counters, p.touched, p.errorCodes, p.samples = Counters{}, p.touched[:0], p.errorCodes[:0], p.samples[:0]
}

// Totals returns the counters alone, which is cheaper than Stats.
func (e *Engine) Totals() (total Counters) {
	for i := range e.stats {
		s := &e.stats[i]
		s.mu.Lock()
		total.add(&s.Counters)
		s.mu.Unlock()
	}
	return total
}

// Stats is a reading of all statistics.
type Stats struct {
	Counters
	ByCommand map[*Command]CommandStats
	ByError   map[string]int64
}

// Stats returns the totals since the start or the last ResetStats. A handler calls
// Publish first, to have its own batch counted.
func (e *Engine) Stats() Stats {
	total := Stats{ByCommand: map[*Command]CommandStats{}, ByError: map[string]int64{}}
	for i := range e.stats {
		s := &e.stats[i]
		s.mu.Lock()
		total.add(&s.Counters)
		for id := range s.commands {
			if s.commands[id] != (CommandStats{}) {
				sum := total.ByCommand[e.commands.all[id]]
				sum.add(&s.commands[id])
				sum.Time = e.duration(sum.ticks)
				total.ByCommand[e.commands.all[id]] = sum
			}
		}
		for code, n := range s.errorCodes {
			total.ByError[code] += n
		}
		s.mu.Unlock()
	}
	return total
}

// ResetStats zeroes all statistics but the count of changes.
func (c *Call) ResetStats() {
	c.engine.resetSlotCosts()
	c.flushStats()
	for i := range c.engine.stats {
		s := &c.engine.stats[i]
		s.mu.Lock()
		s.Counters = Counters{Changes: s.Changes, MigrateSockets: s.MigrateSockets}
		clear(s.commands)
		clear(s.histograms)
		clear(s.errorCodes)
		s.mu.Unlock()
	}
}

// ClusterUsage is what being a node costs a server.
type ClusterUsage struct {
	Connections, LinkBytes                    int64
	ExportBytes, ImportBytes, ImportPeakBytes int64
}

// ScriptUsage describes the scripts and functions that a server holds. The bytes are
// those of their source and compiled code.
type ScriptUsage struct {
	Scripts, ScriptBytes               int
	Libraries, Functions, LibraryBytes int
}
