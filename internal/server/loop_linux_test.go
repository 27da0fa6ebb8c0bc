package server

import (
	"sync"
	"testing"

	"github.com/sorrel-db/sorrel/internal/config"
)

// A spare that works while a runner rests keeps Go from ever running out of work, and so from
// looking at the network and at preempted goroutines. Their clients then starve.
func TestNoSpareWorksWhileTheLoopRests(t *testing.T) {
	settings, err := config.Load([]string{"--port", "0", "--dir", t.TempDir(), "--save", ""}, nil)
	if err != nil {
		t.Fatal(err)
	}
	s, err := Start(settings, Options{Embedded: true})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()

	// With spares enough, a runner that finds nothing that it may do returns. One that takes up
	// these connections panics.
	l := &loop{server: s, spares: maxSpares}
	queues := map[string]*queue{"read": &l.toRead, "run": &l.toRun, "send": &l.toSend, "later": &l.later}
	for _, q := range queues {
		q.push(nil)
	}
	var rester sync.WaitGroup
	l.mu.Lock() // and so free only during a rest
	rester.Go(func() {
		defer l.mu.Unlock()
		for r := (&runner{loop: l}); !l.stopped; {
			r.rest()
		}
	})
	(&runner{loop: l}).run()
	l.mu.Lock()
	l.stopped = true
	l.mu.Unlock()
	rester.Wait()
	for name, q := range queues {
		if q.empty() {
			t.Errorf("the spare has taken from the queue %q", name)
		}
	}
	if l.resting {
		t.Error("the loop does not resume")
	}
}
