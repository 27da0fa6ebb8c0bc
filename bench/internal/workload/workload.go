// Package workload declares what the benchmark sends: the data sets, and the
// commands that run on them, one file per family. It opens no sockets. Only
// packages under bench may use it.
package workload

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/sorrel-db/sorrel/bench/internal/wire"
)

// Connections is the number of connections that send a workload's commands.
const Connections = 50

const million = 1_000_000

// Workload is one kind of work, measured at each of its depths.
type Workload struct {
	Group, Name string
	// Depths are the numbers of commands in flight on each connection, rounded
	// down to whole steps.
	Depths []int
	// Data is loaded first. Workloads with the same Data, Fsync, Cluster, InSync, Grouped and Replicated
	// share their servers, so each must leave the data the size and shape that it found.
	Data Dataset
	// Step emits one unit of work: the same number of commands every time.
	Step func(*Step)
	// Peers, if not nil, has the Data and Step that the other servers get instead,
	// because they lack the commands or need others for the same promise.
	Peers *Workload
	// Needs is a command that Valkey may lack, in which case it sits the race out.
	Needs string
	// Greeting is sent on each connection first.
	Greeting [][]string
	// TLS has the connections use it. They then send no Greeting or Subscription.
	TLS bool
	// Fsync turns the append-only file on, with this appendfsync setting.
	Fsync string
	// Cluster makes each server a node that owns all slots.
	Cluster bool
	// InSync, with Replicated, makes Sorrel a node that owns all slots and waits for its replica.
	InSync bool
	// Grouped, with Replicated, makes Sorrel and its replica a failover group.
	Grouped bool
	// Replicated gives each server a replica of its own kind, which runs on the load's core.
	Replicated bool
	// Subscribers connections each send Subscription, and then receive one
	// message for every command.
	Subscribers  int
	Subscription [][]string
}

// ID names the workload at one depth, for -run and the tables.
func (w Workload) ID(depth int) string { return fmt.Sprintf("%s/%s/p%d", w.Group, w.Name, depth) }

// ForPeers returns the workload as the other servers get it.
func (w Workload) ForPeers() Workload {
	if w.Peers != nil {
		w.Data, w.Step = w.Peers.Data, w.Peers.Step
	}
	return w
}

// All returns every workload that is raced for speed.
func All() []Workload {
	return slices.Concat(stringWorkloads(), hashWorkloads(), jsonWorkloads(), listWorkloads(), setWorkloads(),
		sortedSetWorkloads(), largeWorkloads(), streamWorkloads(), countingWorkloads(), geoWorkloads(), arrayWorkloads(),
		pubsubWorkloads(), durableWorkloads(), scriptWorkloads(), interfaceWorkloads(), securityWorkloads(), clusterWorkloads(), replicationWorkloads())
}

func pipelined(name string, data Dataset, step func(*Step)) Workload {
	return Workload{Group: "pipelined", Name: name, Depths: []int{16, 64}, Data: data, Step: step}
}

func unpipelined(name string, data Dataset, step func(*Step)) Workload {
	return Workload{Group: "unpipelined", Name: name, Depths: []int{1}, Data: data, Step: step}
}

func messaging(name string, data Dataset, step func(*Step)) Workload {
	return Workload{Group: "messaging", Name: name, Depths: []int{16}, Data: data, Step: step}
}

func bulk(name string, data Dataset, step func(*Step)) Workload {
	return Workload{Group: "bulk", Name: name, Depths: []int{1}, Data: data, Step: step}
}

func resp3(w Workload) Workload {
	w.Name += "-resp3"
	w.Depths = w.Depths[:1]
	w.Greeting = [][]string{{"HELLO", "3"}}
	return w
}

// Dataset is the result of calling Fill with each Index below Steps. Data sets
// of the same name are the same.
type Dataset struct {
	Name  string
	Steps int
	Fill  func(*Step)
}

// Batches yields the data set's commands, a few at a time, with their number.
// A batch is valid until the next one.
func (d Dataset) Batches() iter.Seq2[[]byte, int] {
	const batchBytes = 256 << 10
	return func(yield func([]byte, int) bool) {
		s := &Step{steps: d.Steps}
		for i := range d.Steps {
			s.run(i, d.Fill)
			if len(s.buf) >= batchBytes || i == d.Steps-1 {
				if !yield(s.buf, s.commands) {
					return
				}
				s.buf, s.commands = s.buf[:0], 0
			}
		}
	}
}

// inChunks is a data set of n items, added many to a command for speed. item
// appends the arguments for the item that s.Index numbers.
func inChunks(name string, n int, command []string, item func(s *Step, args []string) []string) Dataset {
	const chunk = 100
	return Dataset{name, (n + chunk - 1) / chunk, func(s *Step) {
		args := append(make([]string, 0, 4*chunk), command...)
		each := new(Step)
		for i := s.Index * chunk; i < min(n, (s.Index+1)*chunk); i++ {
			each.Index, each.picks = i, 0
			args = item(each, args)
		}
		s.Do(args...)
	}}
}

// Step is the context in which one unit of work is encoded.
type Step struct {
	// Index counts the steps of a pool or data set from 0.
	Index    int
	steps    int
	picks    uint64
	buf      []byte
	commands int
	marked   bool
}

func (s *Step) run(index int, step func(*Step)) {
	s.Index, s.picks = index, 0
	step(s)
}

// Do emits a command.
func (s *Step) Do(args ...string) {
	s.buf = wire.Append(s.buf, args...)
	s.commands++
}

// Pick returns a random number below n. It depends only on Index and on how
// many picks the step has made, so every server gets the same commands.
func (s *Step) Pick(n int) int {
	s.picks++
	x := uint64(s.Index) + s.picks<<40
	for range 3 {
		x *= 0x9e3779b97f4a7c15
		x ^= x >> 32
	}
	return int(x % uint64(n))
}

// Key returns a random one of the first n names with this prefix.
func (s *Step) Key(prefix string, n int) string { return Name(prefix, s.Pick(n)) }

// Earlier returns a step that repeats the picks of one sent some time ago: long
// enough that it has been answered and has left the nearest caches. Undoing
// that step keeps a collection's size steady with no command a no-op.
func (s *Step) Earlier() *Step {
	const lag = 1 << 15
	return &Step{Index: (s.Index + s.steps - lag%s.steps) % s.steps}
}

// Serial returns a 12-digit number that rises with every step sent to a server,
// also when the pool starts over. It is for workloads, not data sets.
func (s *Step) Serial() string {
	s.marked = true
	return lapMark + digits("", s.Index, 7)
}

// Conn returns the two-digit number of the connection that sends the step. It
// is for workloads, not data sets.
func (s *Step) Conn() string {
	s.marked = true
	return connMark
}

// Name returns the prefix followed by i in ten digits.
func Name(prefix string, i int) string { return digits(prefix, i, 10) }

func digits(prefix string, n, width int) string {
	buf := append(make([]byte, 0, 64), prefix...)
	buf = append(buf, make([]byte, width)...)
	putDigits(buf[len(prefix):], n)
	return string(buf)
}

func putDigits(field []byte, n int) {
	for i := len(field) - 1; i >= 0; i-- {
		field[i] = byte('0' + n%10)
		n /= 10
	}
}

// text returns size letters and digits that differ with the seed and do not
// repeat, so that compression flatters nobody.
func text(seed, size int) string {
	const alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_."
	var b strings.Builder
	b.Grow(size)
	s, bits := Step{Index: seed}, 0
	for i := range size {
		if i%5 == 0 {
			bits = s.Pick(1 << 30)
		}
		b.WriteByte(alphabet[bits&63])
		bits >>= 6
	}
	return b.String()
}

// Value returns a random value of the given size.
func (s *Step) Value(size int) string { return text(s.Pick(1<<30), size) }
