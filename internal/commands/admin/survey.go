package admin

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/slots"
	"github.com/sorrel-db/sorrel/internal/usage"
)

// surveyOptions are those of HOTKEYS START.
type surveyOptions struct {
	cpu, net bool
	count    int
	duration time.Duration      // 0 for no end
	ratio    int                // one command in so many is charged to its keys
	slots    *[slots.Count]bool // nil for all
}

// costs adds up the commands that clients have sent.
type costs struct{ nanos, bytes atomic.Int64 }

func (t *costs) add(outcome engine.Outcome, bytes int64) {
	if outcome.Outermost {
		t.nanos.Add(int64(outcome.Elapsed))
		t.bytes.Add(bytes)
	}
}

// survey is one search for the keys that cost the most time or traffic.
type survey struct {
	surveyOptions
	start moment
	end   atomic.Pointer[moment] // nil while it runs

	all, selected, sampled costs // of every command, of those on the slots, and of those that are charged

	mu              sync.Mutex // guards the rest
	byTime, byBytes ranking
	keyedBytes      int64
	places          []engine.KeyPlace
}

type moment struct {
	at  time.Time
	cpu usage.CPU
}

func momentOf(e *engine.Engine) *moment {
	cpu, _ := usage.ProcessCPU() // fails only for a bad argument
	return &moment{e.Clock(), cpu}
}

func (s *survey) running() bool { return s != nil && s.end.Load() == nil }

// observe shares a command's cost among its keys. Nothing is charged twice: a script's
// traffic goes to the keys that it declares, and time to those of the commands that it runs.
func (s *survey) observe(c *engine.Call, outcome engine.Outcome) {
	if !s.running() {
		return
	}
	bytes := int64(resp.RequestBytes(c.Args) + outcome.ReplyBytes)
	s.all.add(outcome, bytes)
	if slot, keyed := c.Slot(); s.slots != nil && (!keyed || !s.slots[slot]) {
		return
	}
	if s.selected.add(outcome, bytes); c.Rand().IntN(s.ratio) != 0 {
		return
	}
	s.sampled.add(outcome, bytes)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.places = c.Command().Locate(c.Args, s.places[:0])
	for _, place := range s.places {
		name, keys := c.Args[place.Index], int64(len(s.places))
		if s.cpu && c.Command().ACL&engine.CatScripting == 0 {
			s.byTime.add(name, int64(outcome.Elapsed)/keys)
		}
		if s.net && !c.InScript() {
			s.byBytes.add(name, bytes/keys)
			s.keyedBytes += bytes / keys
		}
	}
}
