package engine

import (
	"math/rand/v2"
	"runtime/debug"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/cpu"
	"github.com/sorrel-db/sorrel/internal/keyspace"
	"github.com/sorrel-db/sorrel/internal/resp"
)

const (
	// A batch ends at this many requests or keys: enough to overlap their cache misses,
	// few enough to still be in the cache when their turn comes.
	batchRequests = 32
	batchKeys     = 64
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
	expected   []uint64 // hashes
	expectedDB int
	prefetcher keyspace.Prefetcher
	lockLines  [keyspace.PrefetchKeys]cpu.Address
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
	c.written, c.dependsOn = s.written, s.dependsOn
	c.readClock()
	started, earlier := c.clockAt, s.requests
	c.ticks, c.input, c.stats.ran = started, len(input), 0
	defer func() {
		if cause := recover(); cause != nil {
			c.survive(cause)
		}
		s.db, s.written, s.dependsOn, output = c.db, c.written, c.dependsOn, c.Reply.Buf
		c.stats.Requests += s.requests - earlier
		c.stats.Pipelines += min(s.requests-earlier, 1)
		c.stats.BytesIn += int64(used)
		c.stats.BytesOut += int64(len(output))
		c.flushStats()
		c.publish(used, len(output))
		c.session = nil
	}()

	for c.attend() && used < len(input) {
		if c.Reply.Len() >= flushBytes || c.ticks-started > c.engine.ticksPerMs/2 {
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
		used += w.runBatch()
	}
	return used, nil, false
}

// parse fills the batch from input. If that stays empty, it returns the length of any
// empty requests, or the error of the first one that is malformed.
func (w *Worker) parse(input []byte) (int, error) {
	s, e := w.call.session, w.call.engine
	limit := batchRequests
	s.parser.MaxBulk, s.parser.Unauthenticated = w.call.Config().ProtoMaxBulkLen, s.NeedsAuth()
	if s.parser.Unauthenticated {
		limit = 1 // the next request may be AUTH, which lifts the limits
	}
	w.args, w.places, w.hashes = w.args[:0], w.places[:0], w.hashes[:0]
	count, end := 0, 0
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
			r.cmd = e.Lookup(r.args)
			w.places, w.hashes = r.locate(w.places, w.hashes)
			count++
		}
	}
	w.batch = w.requests[:count]
	return end, nil
}

// runBatch runs the batch until it ends or has to stop, and returns the input used.
func (w *Worker) runBatch() int {
	c, s := &w.call, w.call.session
	if len(w.hashes) > 1 {
		w.prefetch()
	}
	for i := range w.batch {
		if s.Modes() == 0 {
			c.dispatch(&w.batch[i])
		} else {
			c.dispatchInMode(&w.batch[i])
		}
		if s.postponed {
			return w.taken(i)
		}
		if !c.attend() || c.Reply.Len() >= flushBytes {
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

// prefetch overlaps the cache misses that the batch is about to have.
func (w *Worker) prefetch() {
	c := &w.call
	w.prefetchKeys(c.engine.keyspace.DB(c.db), w.hashes)
	for i := range w.batch {
		if r := &w.batch[i]; len(r.hashes) > 0 && r.cmd.Element > 0 && r.cmd.Element < len(r.args) {
			c.prefetchElement(r)
		}
	}
}

func (w *Worker) prefetchKeys(db *keyspace.DB, hashes []uint64) {
	hashes = hashes[:min(len(hashes), keyspace.PrefetchKeys)]
	shards, lines := &w.call.engine.shards, w.lockLines[:len(hashes)]
	for i, hash := range hashes {
		lines[i] = cpu.AddressOf(&shards[keyspace.ShardOf(hash)])
	}
	cpu.PrefetchForWrite(lines)
	w.prefetcher.Load(w.call.mem, db, hashes)
}

// Expect notes that a session is about to run input, for PrefetchExpected. It looks only at
// a lone request, since a pipeline overlaps its own cache misses.
func (w *Worker) Expect(s *Session, input []byte) {
	const longestLone = 256
	if len(input) > longestLone || len(w.expected) >= batchKeys || len(w.expected) > 0 && s.db != w.expectedDB {
		return
	}
	parser, r := resp.Parser{MaxBulk: longestLone}, &w.requests[0]
	if w.args, _, _ = parser.Next(input, w.args[:0]); len(w.args) > 0 {
		r.cmd, r.args, w.expectedDB = w.call.engine.Lookup(w.args), w.args, s.db
		w.places, w.expected = r.locate(w.places[:0], w.expected)
	}
}

// PrefetchExpected overlaps the cache misses of the requests of several clients.
func (w *Worker) PrefetchExpected() {
	if len(w.expected) > 1 {
		w.prefetchKeys(w.call.engine.keyspace.DB(w.expectedDB), w.expected)
	}
	w.expected = w.expected[:0]
}

func (c *Call) prefetchElement(r *request) {
	if _, ok := c.tryShards(r.hashes[:1]); ok {
		k := c.find(c.db, r.args[r.places[0].Index], r.hashes[0])
		if k.Exists() && r.cmd.Prefetch != nil {
			r.cmd.Prefetch(&k.Record, r.args[r.cmd.Element])
		} else if k.Exists() && k.Type().Prefetch != nil {
			k.Type().Prefetch(&k.Record, r.args[r.cmd.Element])
		}
		c.inUse--
		c.unlock()
	}
}

// survive deals with a panic, which is always a bug. If data may be half changed, the
// process must not go on serving it. Otherwise only the connection is lost.
func (c *Call) survive(cause any) {
	c.engine.opts.Log.Error("Internal error; please report it", "cause", cause, "stack", string(debug.Stack()))
	if c.writing {
		panic(cause)
	}
	c.depth, c.inUse, c.serving = 0, 0, nil
	c.Reply.Truncate(0)
	c.finish()
	c.session.Kill()
}
