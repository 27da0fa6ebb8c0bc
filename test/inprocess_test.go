package test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/scripting"
	"github.com/sorrel-db/sorrel/internal/server"
	"github.com/sorrel-db/sorrel/test/client"
)

// directConn is the connection of a session that a test drives itself.
type directConn struct{}

func (directConn) Wake()              {}
func (directConn) RemoteAddr() string { return "test" }
func (directConn) LocalAddr() string  { return "test" }
func (directConn) Local() bool        { return true }
func (directConn) Unsent() int64      { return 0 }

func newEngine(t testing.TB, opts engine.Options, args ...string) *engine.Engine {
	var err error
	if opts.Config, err = config.Load(args, nil); err != nil {
		t.Fatal(err)
	}
	e, err := engine.New(opts)
	if err != nil {
		t.Fatal(err)
	}
	e.Start(append(server.DataFamilies(), scripting.New(e).Family())...)
	t.Cleanup(e.Close)
	return e
}

// feed runs all of input, and shows see each piece of output.
func feed(e *engine.Engine, s *engine.Session, input []byte, see func(output []byte)) {
	w := e.Worker()
	defer w.Release()
	for more := true; more; {
		var used int
		var output []byte
		used, output, more = w.Run(s, input)
		input = input[used:]
		see(output)
	}
}

// BenchmarkEngine times commands on random keys with no network, in batches of 32. The
// ratio of the two rates of a command shows how the engine scales to a second core.
func BenchmarkEngine(b *testing.B) {
	benchmarkEngine(b, func(b *testing.B) *engine.Engine { return newEngine(b, engine.Options{}) })
}

// BenchmarkClusterNode is BenchmarkEngine for a node that owns all slots.
func BenchmarkClusterNode(b *testing.B) {
	benchmarkEngine(b, func(b *testing.B) *engine.Engine { return newSoleOwner(b) })
}

// newSoleOwner returns the engine of a node of a cluster that serves all slots.
func newSoleOwner(t testing.TB) *engine.Engine {
	e, routes := newEngine(t, engine.Options{}, "--cluster-enabled", "yes"), new(engine.Routes)
	for slot := range routes.Slots {
		routes.Slots[slot] = &engine.Route{Ours: true, Primary: true}
	}
	e.SetRoutes(routes)
	return e
}

func benchmarkEngine(b *testing.B, start func(*testing.B) *engine.Engine) {
	const keys, batch = 1 << 20, 32
	for _, workload := range []struct{ name, setUp, command string }{
		{"get", "SET key:% 01234567890123456789012345678901", "GET key:%"},
		{"set", "SET key:% 01234567890123456789012345678901", "SET key:% 01234567890123456789012345678901"},
		{"incr", "SET key:% 1", "INCR key:%"},
		{"mget", "SET key:% 01234567890123456789012345678901", "MGET key:% key:% key:% key:%"},
		{"hset", "HSET key:% a 1 b 2 c 3", "HSET key:% b 0123456789"},
	} {
		b.Run(workload.name, func(b *testing.B) {
			e := start(b)
			if e.Clustered() && strings.Count(workload.command, "%") > 1 {
				b.Skip("the keys are in several slots")
			}
			e.ObserveFrom(10*time.Millisecond, true) // as a server does by default
			encode := func(template string, key func() int) (batches [][]byte) {
				for range keys / batch {
					commands := make([][]string, batch)
					for i := range commands {
						commands[i] = strings.Fields(template)
						for j, word := range commands[i] {
							if prefix, ok := strings.CutSuffix(word, "%"); ok {
								commands[i][j] = fmt.Sprintf("%s%012d", prefix, key())
							}
						}
					}
					batches = append(batches, client.Encode(commands...))
				}
				return batches
			}
			drive := func(batches [][]byte, from, n int) {
				s := e.NewSession(directConn{})
				defer s.Close()
				for i := range n {
					feed(e, s, batches[(from+i)%len(batches)], func(output []byte) {
						if output[0] == '-' {
							b.Errorf("%s", output)
						}
					})
				}
			}
			next := 0
			drive(encode(workload.setUp, func() int { next++; return next - 1 }), 0, keys/batch)
			batches := encode(workload.command, func() int { return rand.IntN(keys) })
			for goroutines := 1; goroutines <= 2; goroutines++ {
				b.Run(fmt.Sprint(goroutines), func(b *testing.B) {
					var wg sync.WaitGroup
					for g := range goroutines {
						wg.Go(func() { drive(batches, g*len(batches)/2, b.N/batch/goroutines) })
					}
					wg.Wait()
				})
			}
		})
	}
}
