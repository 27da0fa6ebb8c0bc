package engine

import (
	"math/rand/v2"
	"runtime/debug"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/keyspace"
	"github.com/sorrel-db/sorrel/internal/resp"
)

const (
	// A batch ends at this many requests or keys: enough to overlap their cache misses,
	// few enough to still be in the cache when their turn comes.
	batchRequests = 64
	batchKeys     = 128
	// flushBytes of replies are worth a write before the input is used up.
	flushBytes = 128 << 10
	// keptBytes bounds each buffer that an idle worker keeps.
	keptBytes = 4 << 20
	keptItems = 64 << 10
)

// Worker is the working memory with which one goroutine runs commands. A connection
// borrows one while it has input, so idle connections cost little.
type Worker struct {
	call Call

	requests   [batchRequests]request
	batch      []request          // those that are in use
	ends       [batchRequests]int // where each request of the batch ends in the input
	args       [][]byte
	places     []KeyPlace
	hashes     []uint64
	prefetcher keyspace.Prefetcher
	expecting  bool
	keyEnds    [batchRequests]int // how many keys the batch has up to each request
	// The requests from elementsAt up to elementsEnd may have elements to prefetch.
	elementsAt, elementsEnd int
	spared                  int    // of them, how many to pass over
	packed                  uint64 // a bit for each request whose element has yet to be loaded from a packed value
}

func (e *Engine) newWorker() *Worker {
	w := new(Worker)
	c := &w.call
	c.engine, c.mem = e, e.arena.NewMem()
	c.freeing, c.probing = arena.Visiting(c.mem.Free), arena.Probing(&c.sawBlock)
	c.rng = rand.New(rand.NewPCG(e.opts.Seed(), e.opts.Seed()))
	c.stats.commands = make([]CommandStats, len(e.commands.all))
	return w
}

// Worker lends a worker, to be given back with Release.
func (e *Engine) Worker() *Worker { return e.workers.Get().(*Worker) }

// Release gives the worker back, unless a huge command has bloated it.
func (w *Worker) Release() {
	c := &w.call
	c.dropLoans(0)
	if max(cap(c.Reply.Buf), cap(c.Scratch), cap(c.effects.out.Buf)) <= keptBytes && max(cap(w.args), len(c.keys)) <= keptItems {
		c.engine.workers.Put(w)
	}
}

// Run is Step, and then waits until the output may be sent.
func (w *Worker) Run(s *Session, input []byte) (used int, output []byte, more bool) {
	if used, output, more = w.Step(s, input); len(output) > 0 && !s.AwaitSafety() {
		output = nil
	}
	return used, output, more
}

// Step runs a session's requests at the start of input, which may be empty. It returns
// how many bytes it has used and what to send to the client, which is good until the
// worker is next used. With more set, it stopped early to have that sent. Otherwise
// what is left of the input is incomplete, or the session is blocked or ending.
//
// The output must not leave before [Session.AwaitSafety] has returned.
func (w *Worker) Step(s *Session, input []byte) (used int, output []byte, more bool) {
	c := &w.call
	c.session, c.db, c.Reply = s, s.db, resp.Writer{Buf: c.Reply.Buf[:0], RESP3: s.resp3}
	if s.withheld != nil {
		c.Reply.Buf, s.withheld = append(c.Reply.Buf, s.withheld...), nil
	}
	c.written, c.dependsOn = s.written, s.dependsOn
	s.noteReign()
	c.refreshClock()
	started, earlier := c.clockAt, s.requests
	c.ticks, c.input, c.stats.ran = started, len(input), 0
	c.stats.Reads += int64(min(max(len(input)-s.status.Unparsed, 0), 1))
	defer func() {
		if cause := recover(); cause != nil {
			c.survive(cause)
		}
		if s.waiter != nil {
			c.withhold()
		}
		s.db, s.written, s.dependsOn, output = c.db, c.written, c.dependsOn, c.Reply.Buf
		c.stats.Requests += s.requests - earlier
		c.stats.Pipelines += min(s.requests-earlier, 1)
		c.stats.Writes += int64(min(len(output), 1))
		c.stats.BytesIn += int64(used)
		c.stats.BytesOut += int64(len(output) + c.lent)
		c.flushStats()
		c.publish(used, len(output)+c.lent)
		c.session = nil
	}()

	for c.attend() && used < len(input) {
		if c.outputFull() || c.ticks-started > c.engine.ticksPerMs/2 {
			return used, nil, true
		}
		n, err := w.parse(input[used:])
		if len(w.batch) == 0 {
			if used += n; err != nil {
				c.ReplyError(err)
				s.CloseAfterReply()
			}
			if n == 0 {
				break
			}
			continue
		}
		before := s.requests
		if n = w.runBatch(); s.Replaying && s.tx != nil {
			w.noteOpening(used, int(s.requests-before))
		}
		used += n
	}
	return used, nil, false
}

// parse fills the batch from input. If that stays empty, it returns the length of any
// empty requests, or the error of the first one that is malformed.
func (w *Worker) parse(input []byte) (int, error) {
	s, e := w.call.session, w.call.engine
	limit := batchRequests
	s.parser.MaxBulk, s.parser.Unauthenticated = w.call.MaxStringBytes(), s.NeedsAuth()
	if s.parser.Unauthenticated {
		limit = 1 // the next request may be AUTH, which lifts the limits
	}
	w.args, w.places, w.hashes = w.args[:0], w.places[:0], w.hashes[:0]
	w.elementsAt, w.elementsEnd, w.packed = 0, 0, 0
	w.prefetcher.Reset()
	count, end, db := 0, 0, e.keyspace.DB(w.call.db)
	for count < limit && len(w.hashes) < batchKeys && end < len(input) {
		first := len(w.args)
		args, n, err := s.parser.Next(input[end:], w.args)
		if n == 0 {
			if w.batch = w.requests[:count]; count > 0 {
				s.parser = resp.Parser{} // the batch may stop short of the incomplete request
			}
			return end, err
		}
		if end += n; len(args) > first {
			r := &w.requests[count]
			r.args, w.args, w.ends[count] = args[first:len(args):len(args)], args, end
			r.cmd = s.resolve(r.args)
			w.places, w.hashes = r.locate(e.keyspace.Order, w.places, w.hashes)
			w.keyEnds[count] = len(w.hashes)
			if count++; count > 1 || end < len(input) || len(r.hashes) > 1 {
				w.expectKeys(db, r.hashes)
				if len(r.hashes) > 0 && r.cmd.Element > 0 {
					w.elementsEnd = count
				}
			}
		}
	}
	w.batch = w.requests[:count]
	return end, nil
}

// runBatch runs the batch until it ends or has to stop, and returns the input used.
func (w *Worker) runBatch() int {
	c, s := &w.call, w.call.session
	for i := range w.batch {
		w.lookAhead(i)
		if s.Modes() == 0 {
			c.dispatch(&w.batch[i])
		} else {
			c.dispatchInMode(&w.batch[i])
		}
		if s.postponed {
			return w.taken(i)
		}
		if !c.attend() || c.outputFull() {
			return w.taken(i + 1)
		}
	}
	return w.taken(len(w.batch))
}

// taken counts the first n requests of the batch as done, and returns their length.
func (w *Worker) taken(n int) int {
	if w.call.session.requests += int64(n); n == 0 {
		return 0
	}
	return w.ends[n-1]
}

// survive deals with a panic, which is always a bug. If data may be half changed, the
// process must not go on serving it. Otherwise only the connection is lost.
func (c *Call) survive(cause any) {
	c.engine.opts.Log.Error("Internal error; please report it", "cause", cause, "stack", string(debug.Stack()))
	if c.writing || c.hiding {
		panic(cause)
	}
	c.depth, c.inUse, c.serving = 0, 0, nil
	c.Reply.Truncate(0)
	c.dropLoans(0)
	c.finish()
	c.session.kill()
}
