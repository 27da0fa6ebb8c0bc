// Package sentinel makes a server a sentinel: it runs package machine on real connections, a
// real clock and the configuration file, and has the commands for it. The server calls it.
// Anything else that clients are to discover as they would through Sentinel serves
// [DiscoveryFamily].
package sentinel

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"os/exec"
	"slices"
	"sync"
	"time"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/info"
	"github.com/sorrel-db/sorrel/internal/pubsub"
	"github.com/sorrel-db/sorrel/internal/sentinel/machine"
	"github.com/sorrel-db/sorrel/internal/sentinel/view"
	"github.com/sorrel-db/sorrel/internal/tlsconfig"
)

const lookupTimeout = 5 * time.Second

// Sentinel is safe for concurrent use.
type Sentinel struct {
	engine     *engine.Engine
	stop       func(cause error)
	tls        *tls.Config
	began      time.Time
	ctx        context.Context // ends when the sentinel does
	cancel     context.CancelFunc
	goroutines sync.WaitGroup

	mu      sync.Mutex // guards the rest; it is held while the file is written
	machine *machine.Machine
	links   map[machine.LinkID]*link
	scripts []*script
	events  pubsub.Batch
}

// New returns a sentinel that is yet to start. stop has the server stop, and does not wait.
func New(e *engine.Engine, stop func(cause error)) *Sentinel {
	s := &Sentinel{engine: e, stop: stop, began: time.Now(), links: map[machine.LinkID]*link{}}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s
}

// Start reads the state, checks that it can be written, and begins to watch. It comes before any
// command. port is where the server listens without TLS.
func (s *Sentinel) Start(port int) (err error) {
	settings := s.engine.Settings()
	cfg := settings.Current()
	if settings.File() == "" {
		return errors.New("a sentinel keeps its state in a configuration file: start it as 'sorrel FILE --sentinel'")
	}
	if cfg.TLSReplication {
		if s.tls, err = tlsconfig.Client(cfg, s.engine.Clock); err != nil {
			return err
		} else if cfg.TLSPort != 0 {
			port = cfg.TLSPort
		}
	}
	var unsaved error
	m := machine.New(machine.Surroundings{
		Port: port, Password: cfg.RequirePass, Rand: rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64())),
		Store: func(lines []machine.Line) error {
			unsaved = store(settings, lines)
			return unsaved
		},
		Executable: func(path string) bool {
			_, err := exec.LookPath(cfg.Path(path))
			return err == nil
		},
	}, s.now())
	if err := m.Load(ownLast(cfg.SentinelLines, settings.File())); err != nil {
		return err
	}
	if m.Save() != nil {
		return fmt.Errorf("a sentinel must be able to replace %s: %w", settings.File(), unsaved)
	}
	s.engine.Log().Info("Running as a sentinel", "id", m.ID())
	s.mu.Lock()
	s.machine = m
	s.mu.Unlock()
	s.goroutines.Go(s.tick)
	return nil
}

// Close ends all connections and scripts.
func (s *Sentinel) Close() {
	s.mu.Lock()
	s.cancel()
	s.mu.Unlock()
	s.goroutines.Wait()
}

// now is steady, whatever is done to the system's clock.
func (s *Sentinel) now() int64 { return s.began.UnixMilli() + time.Since(s.began).Milliseconds() }

func (s *Sentinel) tick() {
	ticker := time.NewTicker(machine.TickMs * time.Millisecond)
	defer ticker.Stop()
	for s.ctx.Err() == nil {
		s.step((*machine.Machine).Tick)
		<-ticker.C
	}
}

// step gives the machine one input, and carries out what follows from it.
func (s *Sentinel) step(input func(m *machine.Machine)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.machine == nil { // metrics may be read before Start
		return
	}
	s.machine.SetClock(s.now())
	input(s.machine)
	out := s.machine.Take()
	if s.ctx.Err() != nil {
		return
	}
	for _, event := range out.Events {
		s.publish(event)
	}
	if out.Crash != "" {
		s.cancel()
		s.stop(errors.New(out.Crash))
		return
	}
	for _, name := range out.Lookups {
		s.goroutines.Go(func() { s.lookUp(name) })
	}
	s.transmit(&out)
	s.runScripts(out.Scripts)
}

func (s *Sentinel) publish(event machine.Event) {
	if event.Channel == "" {
		s.engine.Log().Log(s.ctx, event.Level, event.Text)
		return
	}
	s.engine.Log().Log(s.ctx, event.Level, event.Channel+" "+event.Text)
	s.events.Publish(s.engine.Hub(), pubsub.Channel, []byte(event.Channel), []byte(event.Text))
	s.events.Send()
}

// lookUp tells the machine an address of a name: the lowest, so IPv4 if there is one, and the
// same in whatever order the resolver lists them.
func (s *Sentinel) lookUp(name string) {
	ctx, cancel := context.WithTimeout(s.ctx, lookupTimeout)
	defer cancel()
	ip := ""
	if all, err := net.DefaultResolver.LookupNetIP(ctx, "ip", name); err == nil && len(all) > 0 {
		ip = slices.MinFunc(all, func(a, b netip.Addr) int { return a.Unmap().Compare(b.Unmap()) }).Unmap().String()
	}
	s.step(func(m *machine.Machine) { m.Resolved(name, ip) })
}

// Names returns the names of the groups that are watched.
func (s *Sentinel) Names() (names []string) {
	s.step(func(m *machine.Machine) { names = m.Names() })
	return names
}

// Group describes one of them.
func (s *Sentinel) Group(name string) (g view.Group, found bool) {
	s.step(func(m *machine.Machine) { g, found = m.Group(name) })
	return g, found
}

// Info shows the fields of INFO sentinel.
func (s *Sentinel) Info(field info.Writer) {
	s.step(func(m *machine.Machine) { m.Info(field, s.runningScripts(), len(s.scripts)) })
}
