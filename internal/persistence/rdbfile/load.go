package rdbfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"

	"github.com/sorrel-db/sorrel/internal/codec"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/pace"
	"github.com/sorrel-db/sorrel/internal/rdb"
)

// ErrDatabase is the cause of the error for a database that the engine does not have.
var ErrDatabase = errors.New("too few databases")

// Options say how to load a file.
type Options struct {
	// KeepExpired loads keys whose deadline has passed, as the base of a journal and a
	// replica need. Fields of hashes are always loaded, and left to expiry.
	KeepExpired bool
	// Alone refuses a reader that holds more than the RDB data.
	Alone bool
	// Progress, if not nil, is told the number of bytes so far before each read, on the
	// goroutine that has called Load.
	Progress func(bytes int64)
}

// Load adds the keys of an RDB file to an engine, using all cores. The caller holds no locks.
// If r is a *bufio.Reader, it is left just after the RDB data. An error from r ends the load,
// which is the way to cancel it.
//
// An error wraps an *rdb.Error. The engine then has some of the keys, and should be flushed.
func Load(r io.Reader, e *engine.Engine, opts Options) (Header, Summary, error) {
	ctx, stop := context.WithCancelCause(context.Background())
	defer stop(nil)
	settings := e.Settings().Current()
	c := newCutter(ctx, r)
	if !c.in.OK() {
		return c.header, c.summary, c.in.Err()
	}
	workers := make([]*worker, runtime.GOMAXPROCS(0))
	runs := make(chan run, len(workers))
	c.spare = make(spareChunks, 2*len(workers)+1)
	var done sync.WaitGroup
	for i := range workers {
		w := &worker{loader: e.NewLoader(), decoder: codec.Decoder{Config: settings}, slicer: e.Gate().Slicer(), stop: stop, spare: c.spare}
		if !opts.KeepExpired {
			w.now = e.Clock().UnixMilli()
		}
		workers[i] = w
		done.Go(func() { w.work(runs) })
	}
	c.databases, c.progress, c.runs = settings.Databases, opts.Progress, runs
	c.annexes, c.skipUnreadable = e.Annexes(), settings.Search.SkipUnreadable
	if c.cut(); opts.Alone {
		c.expectEnd()
	}
	// A worker that then meets the end of a run which was cut short has no better cause.
	stop(c.in.Err())
	close(runs)
	done.Wait()
	err := c.in.Err()
	if err != nil {
		err = context.Cause(ctx)
	}
	for _, w := range workers {
		c.summary.Keys += w.keys
		c.summary.Expired += w.expired
		c.summary.Empty += w.empty
		err = cmp.Or(err, w.err)
	}
	if err == nil {
		err = e.LoadAnnexes(c.header.Aux)
	}
	return c.header, c.summary, err
}

// worker decodes runs into an engine.
type worker struct {
	loader  *engine.Loader
	decoder codec.Decoder
	slicer  pace.Slicer
	in      rdb.Reader
	now     int64 // keys with a deadline before this are left out
	stop    func(error)
	spare   spareChunks

	keys, expired, empty int64
	err                  error
}

func (w *worker) work(runs <-chan run) {
	for run := range runs {
		if w.err == nil {
			w.err = w.decode(run)
		}
		// The cutter reports data that ends early itself, with the true cause.
		if w.err != nil && !errors.Is(w.err, io.ErrUnexpectedEOF) {
			w.stop(w.err)
		}
		for range run.chunks { //nolint:revive // the cutter must not be left waiting
		}
	}
}

func (w *worker) decode(run run) (err error) {
	var chunk []byte // only the last is used again, as strings may still lie in one that has been passed
	defer func() { w.spare.put(chunk) }()
	w.in.Reset(run.version, run.offset, nil, func() ([]byte, error) {
		w.slicer.Rest()
		if next, ok := <-run.chunks; ok {
			chunk = next
			return chunk, nil
		}
		return nil, io.EOF
	})
	var e rdb.Entry
	for err == nil && w.in.More() {
		if w.in.Entry(&e); e.IsKey {
			err = w.key(run.db, &e)
		} else if e.Op == rdb.OpSelect {
			// A bad number is the run's last entry, as the cutter stops there.
			run.db = int(e.DB)
		}
		w.in.Release()
	}
	w.in.Fail(w.loader.Flush())
	return cmp.Or(err, w.in.Err())
}

func (w *worker) key(db int, e *rdb.Entry) error {
	name := w.in.Text()
	if e.Deadline != 0 && e.Deadline < w.now {
		codec.Skip(&w.in, e.Op)
		w.expired++
		return nil
	}
	switch err := w.decoder.Decode(&w.in, e.Op, w.loader.Record(), name, e.Deadline); {
	case err == nil:
		w.keys++
		w.in.Fail(w.loader.Add(db, e.IdleSeconds, e.Frequency))
	case errors.Is(err, codec.ErrEmpty):
		w.empty++
	default:
		return fmt.Errorf("key %q: %w", engine.Excerpt(name), err)
	}
	return nil
}
