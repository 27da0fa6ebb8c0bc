package rdbfile

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/sorrel-db/sorrel/internal/codec"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/rdb"
)

const (
	readSize = 256 << 10
	// A run ends with the first entry that takes it past runSize. It travels in chunks, so
	// that a huge value is decoded while it is being read; most runs fit one.
	runSize    = 120 << 10
	chunkSize  = 128 << 10
	runChunks  = 8
	maxModules = 64
)

// A run is a sequence of whole entries, which one worker decodes.
type run struct {
	version rdb.Version
	offset  int64
	db      int
	chunks  chan []byte
}

// cutter finds the entries of a file without building their values, and deals them out in
// runs. It takes bytes from its reader only after it has passed them.
type cutter struct {
	ctx       context.Context
	from      *bufio.Reader
	in        rdb.Reader
	databases int
	annexes   []engine.Annex
	// skipUnreadable passes over what the annexes cannot import.
	skipUnreadable bool
	progress       func(bytes int64)
	header         Header
	summary        Summary
	db             int

	window []byte     // what the reader shows from the offset summary.Bytes on
	runs   chan<- run // nil if the file is only checked
	run    run
	chunk  []byte
	spare  spareChunks
}

// spareChunks holds the chunks that workers are done with.
type spareChunks chan []byte

func (s spareChunks) take() []byte {
	select {
	case chunk := <-s:
		return chunk[:0]
	default:
		return make([]byte, 0, chunkSize)
	}
}

func (s spareChunks) put(chunk []byte) {
	if chunk != nil {
		select {
		case s <- chunk:
		default:
		}
	}
}

func newCutter(ctx context.Context, r io.Reader) *cutter {
	from, ok := r.(*bufio.Reader)
	if !ok {
		from = bufio.NewReaderSize(r, readSize)
	}
	c := &cutter{ctx: ctx, from: from, header: Header{Aux: map[string]string{}}}
	c.in.Reset(0, 0, nil, c.refill)
	c.in.Magic()
	c.header.Version = c.in.Version
	return c
}

func (c *cutter) refill() ([]byte, error) {
	if c.consume(); c.ctx.Err() != nil {
		return nil, context.Cause(c.ctx)
	}
	if c.progress != nil {
		c.progress(c.summary.Bytes)
	}
	_, err := c.from.Peek(1)
	c.window, _ = c.from.Peek(c.from.Buffered())
	return c.window, err
}

// consume takes the bytes that have been passed from the reader, into the checksum and the
// open run. The rest of the window stays where it is until the next refill.
func (c *cutter) consume() {
	n := int(c.in.Offset() - c.summary.Bytes)
	passed := c.window[:n]
	c.window = c.window[n:]
	c.summary.Bytes += int64(n)
	c.summary.Checksum = rdb.Checksum(c.summary.Checksum, passed)
	for len(passed) > 0 && c.run.chunks != nil {
		if c.chunk == nil {
			c.chunk = c.spare.take()
		}
		fits := min(len(passed), chunkSize-len(c.chunk))
		if c.chunk, passed = append(c.chunk, passed[:fits]...), passed[fits:]; len(c.chunk) == chunkSize {
			c.send()
		}
	}
	_, _ = c.from.Discard(n) // they are buffered
}

func (c *cutter) send() {
	if len(c.chunk) > 0 {
		c.run.chunks <- c.chunk
		c.chunk = nil
	}
}

func (c *cutter) beginRun() {
	c.endRun()
	if c.run = (run{version: c.in.Version, offset: c.in.Offset(), db: c.db}); c.runs != nil {
		c.run.chunks = make(chan []byte, runChunks)
		c.runs <- c.run
	}
}

func (c *cutter) endRun() {
	if c.consume(); c.run.chunks != nil {
		c.send()
		close(c.run.chunks)
		c.run.chunks = nil
	}
}

// cut reads up to the end of the RDB data, or to a fault.
func (c *cutter) cut() {
	var e rdb.Entry
	for c.beginRun(); c.in.OK() && e.Op != rdb.OpEnd; {
		if c.in.Offset()-c.run.offset >= runSize {
			c.beginRun()
		}
		if c.in.Entry(&e); !e.IsKey {
			c.note(&e)
			continue
		}
		if e.HasMeta {
			c.summary.WithMeta++
		}
		c.in.SkipText()
		codec.Skip(&c.in, e.Op)
	}
	c.endRun()
	if c.in.Version.HasChecksum() {
		c.checkTrailer()
	}
}

// checkTrailer compares the checksums. A writer that computes none stores zero.
func (c *cutter) checkTrailer() {
	want := c.summary.Checksum
	stored := uint64(c.in.Int64())
	c.consume()
	if c.summary.Checksum = want; stored != 0 && stored != want {
		c.in.Fail(fmt.Errorf("%w: the file says %016x, its bytes give %016x", rdb.ErrChecksum, stored, want))
	}
}

var errModuleSize = errors.New("the search module's data has too many items")

// note takes in an entry that is not a key.
func (c *cutter) note(e *rdb.Entry) {
	switch e.Op {
	case rdb.OpAux:
		c.header.Aux[string(e.Name)] = string(e.Value)
	case rdb.OpFunction:
		c.header.Functions = append(c.header.Functions, bytes.Clone(e.Value))
	case rdb.OpModuleAux:
		if names := c.summary.Modules; !c.imports(e) && len(names) < maxModules && !slices.Contains(names, string(e.Name)) {
			c.summary.Modules = append(names, string(e.Name))
		}
	case rdb.OpSelect:
		if c.db = int(e.DB); e.DB >= uint64(c.databases) {
			c.in.Fail(fmt.Errorf("%w: the file uses number %d, but the setting databases is %d (it is 1 in a cluster, whose keys are all in database 0)", ErrDatabase, e.DB, c.databases))
		}
	}
	c.in.Release()
}

// imports gives an annex the data of its module, and reports whether one has taken it. What an annex
// cannot read stops the load, as the next snapshot would lose it for good.
func (c *cutter) imports(e *rdb.Entry) bool {
	i := slices.IndexFunc(c.annexes, func(a engine.Annex) bool { return a.Module == string(e.Name) })
	if i < 0 {
		return false
	}
	data, err := []byte(nil), errModuleSize
	if len(e.Items) > 0 {
		data, err = c.annexes[i].Import(c.in.ModuleVersion(), e.Items[1:])
	}
	switch {
	case err != nil && !c.skipUnreadable:
		c.in.Fail(fmt.Errorf("%w (drop that in Redis and save again, or load the keys without it by the setting 'search-skip-unreadable yes')", err))
	case err == nil && data != nil:
		c.header.Aux[c.annexes[i].Name] = string(data)
	}
	return err == nil
}

// ReadHeader reads the version, and the auxiliary fields and function libraries that come
// before the first database. It may read further than that from r, and checks no checksum.
func ReadHeader(r io.Reader) (Header, error) {
	c := newCutter(context.Background(), bufio.NewReader(r))
	var e rdb.Entry
	for c.in.Entry(&e); !e.IsKey && e.Op != rdb.OpSelect && e.Op != rdb.OpEnd; c.in.Entry(&e) {
		c.note(&e)
	}
	return c.header, c.in.Err()
}

// Check reads r to its end, and verifies the structure and the checksum of the file that it holds,
// though not the insides of the values.
func Check(r io.Reader, databases int) error {
	c := newCutter(context.Background(), r)
	c.databases = databases
	c.cut()
	c.expectEnd()
	return c.in.Err()
}

// expectEnd fails unless the reader ends where the RDB data has.
func (c *cutter) expectEnd() {
	if c.in.OK() {
		if _, err := c.from.Peek(1); !errors.Is(err, io.EOF) {
			c.in.Fail(cmp.Or(err, errors.New("more bytes follow the end of the RDB data")))
		}
	}
}
