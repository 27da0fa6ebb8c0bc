// Package machine is Sentinel's logic, with no socket, clock or goroutine of its own. Ticks,
// replies and requests go in; an [Output] says what to send. Package sentinel runs it.
//
// Every input updates what is known of one instance, and then its group is reviewed: all that
// has become due or possible is done at once. So a failover takes round trips, not ticks.
//
// The protocol is that of Redis's Sentinel, whose members may vote alongside. Two rules make it
// safe. A sentinel votes once in an epoch for a group, and the vote is stored before anyone
// hears of it, so an epoch has at most one leader. A configuration carries the epoch of the
// leader that made it, and the highest wins everywhere.
//
// Times are milliseconds on a steady clock that starts above 0, which stands for never.
package machine

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"

	"github.com/sorrel-db/sorrel/internal/sentinel/view"
)

// TickMs is how often Tick is to be called.
const TickMs = 25

const (
	maxGroups    = 2048
	maxReplicas  = 1024 // of a group
	maxPeers     = 256  // of a group
	maxTextBytes = 4096 // of a name or a setting
	// maxEpoch bounds what is believed from the network, and leaves room to count on.
	maxEpoch    = 1 << 62
	saveRetryMs = 1000
)

// Address is where an instance listens.
type Address = view.Address

// Surroundings are what a machine is given.
type Surroundings struct {
	// Port is where this sentinel listens, and Password what it asks of its clients.
	Port     int
	Password string
	Rand     *rand.Rand
	// Store returns once the lines would survive a crash.
	Store func([]Line) error
	// Executable reports whether a path names a program.
	Executable func(path string) bool
}

// Output is what the machine wants done, in the order of the fields.
type Output struct {
	Events []Event
	// Crash is the simulated failure at which the process is to end.
	Crash   string
	Lookups []string // host names, each to be answered by Resolved
	Dials   []Dial
	Sends   []Send
	Closes  []LinkID
	Scripts [][]string // each a path and its arguments
}

// Event is to be logged, and published on its Channel if it has one.
type Event struct {
	Level         slog.Level
	Channel, Text string
}

// Machine is one sentinel. It is not safe for concurrent use.
type Machine struct {
	env      Surroundings
	id       string
	epoch    uint64
	settings Settings
	periods  Periods
	groups   []*group
	byName   map[string]*group
	links    map[LinkID]*link
	lastLink LinkID
	hosts    map[string]*host

	now, tiltSince, tilts int64
	// candidate is the group whose election this sentinel began last, and yieldedAt when it
	// last voted for another.
	candidate *group
	yieldedAt int64
	crashes   Crashes

	unsaved   bool
	saveAfter int64
	out       Output
}

// New returns a machine that watches nothing. Load comes next.
func New(env Surroundings, now int64) *Machine {
	id := fmt.Sprintf("%016x%016x%08x", env.Rand.Uint64(), env.Rand.Uint64(), env.Rand.Uint32())
	return &Machine{
		env: env, id: id, now: now, settings: Settings{denyScripts: true}, periods: defaultPeriods(),
		byName: map[string]*group{}, links: map[LinkID]*link{}, hosts: map[string]*host{},
	}
}

// SetClock comes before every input. After a leap, nothing that the machine has timed can be
// trusted, so it tilts: for a while it watches but does not act.
func (m *Machine) SetClock(now int64) {
	leap := now - m.now
	m.now = now
	switch {
	case leap < 0 || leap > m.periods.tiltTrigger:
		m.tiltSince = now
		m.tilts++
		m.emit(slog.LevelWarn, "+tilt", "#tilt mode entered")
	case m.tilted() && now-m.tiltSince >= m.periods.tilt:
		m.tiltSince = 0
		m.emit(slog.LevelWarn, "-tilt", "#tilt mode exited")
	}
}

func (m *Machine) tilted() bool { return m.tiltSince != 0 }

// Tick does whatever has become due.
func (m *Machine) Tick() {
	for _, g := range m.groups {
		g.review()
	}
	m.forgetHosts()
}

// Take comes after every input. It stores what has changed, and hands over the output.
func (m *Machine) Take() Output {
	if m.unsaved && m.now >= m.saveAfter {
		_ = m.Save() // it is logged, and tried again
	}
	out := m.out
	m.out = Output{}
	return out
}

// Save stores the state now.
func (m *Machine) Save() error {
	err := m.env.Store(m.lines())
	if m.unsaved, m.saveAfter = err != nil, 0; err != nil {
		m.saveAfter = m.now + saveRetryMs
		m.emit(slog.LevelError, "", "Cannot save the sentinel's state, so it cannot vote: "+err.Error())
	}
	return err
}

func (m *Machine) raiseEpoch(epoch uint64, g *group) {
	if epoch > m.epoch {
		m.epoch, m.unsaved = epoch, true
		g.alert("+new-epoch", fmt.Sprint(epoch))
	}
}

func (m *Machine) emit(level slog.Level, channel, text string) {
	m.out.Events = append(m.out.Events, Event{level, channel, text})
}

// age is 0 for what has never happened.
func (m *Machine) age(at int64) int64 {
	if at == 0 {
		return 0
	}
	return m.now - at
}

func find[T any](list []*T, fits func(*T) bool) *T {
	if i := slices.IndexFunc(list, fits); i >= 0 {
		return list[i]
	}
	return nil
}
