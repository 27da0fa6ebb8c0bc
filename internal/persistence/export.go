package persistence

import (
	"context"
	"io"
	"slices"
	"sync"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/pace"
	"github.com/sorrel-db/sorrel/internal/persistence/datadir"
	"github.com/sorrel-db/sorrel/internal/persistence/rdbfile"
)

// Export is a snapshot for replicas. It goes to a temporary file, which each of them reads at its
// own pace while it grows, so that a slow one holds up neither the others nor the snapshot.
type Export struct {
	keeper *Keeper
	job    *job
	users  int // guarded by the keeper's lock

	mu      sync.Mutex // guards the rest
	changed pace.Signal
	at      instant
	file    *datadir.Scratch
	size    int64
	ended   bool
	err     error
}

// Export asks for a snapshot that begins after this call, which all who ask before then share. It
// may be of the functions alone. The caller must release it.
func (s *Stream) Export(functionsOnly bool) *Export {
	k := s.keeper
	k.mu.Lock()
	defer k.mu.Unlock()
	x := k.nextExport
	if functionsOnly || x == nil || !slices.Contains(k.queue, x.job) || x.job.ctx.Err() != nil {
		x = &Export{keeper: k}
		x.job = k.enqueue(exporting, func(j *job) error { return x.write(j, functionsOnly) })
		context.AfterFunc(x.job.ctx, func() { x.end(context.Cause(x.job.ctx)) })
	}
	if x.users++; !functionsOnly {
		k.nextExport = x
	}
	return x
}

func (x *Export) update(f func()) {
	x.mu.Lock()
	defer x.mu.Unlock()
	f()
	x.changed.Fire()
}

func (x *Export) end(err error) {
	x.update(func() {
		if !x.ended {
			x.ended, x.err = true, err
		}
	})
}

func (x *Export) write(j *job, functionsOnly bool) (err error) {
	defer func() { x.end(err) }()
	k := x.keeper
	dir, err := k.scratchDir()
	if err != nil {
		return err
	}
	file, err := dir.Scratch()
	if err != nil {
		return err
	}
	x.update(func() { x.file = file })
	if x.retain() {
		defer x.Release()
	} else {
		_ = file.Close()
		return errAbandoned
	}
	begin := func(at instant) { x.update(func() { x.at = at }) }
	if !functionsOnly {
		_, _, err = k.write(j, dir, (*exportWriter)(x), nil, begin)
		return err
	}
	var header rdbfile.Header
	k.engine.Exclusively(func(*engine.Call) {
		var at instant
		at, header = k.markInstant()
		begin(at)
	})
	return rdbfile.WriteEmpty((*exportWriter)(x), header)
}

// retain keeps the file open, unless all users have left.
func (x *Export) retain() bool {
	x.keeper.mu.Lock()
	defer x.keeper.mu.Unlock()
	if x.users > 0 {
		x.users++
	}
	return x.users > 0
}

type exportWriter Export

func (w *exportWriter) Write(p []byte) (int, error) {
	x := (*Export)(w)
	x.keeper.mu.Lock()
	if x.users == 1 {
		x.job.cancel(errAbandoned)
	}
	x.keeper.mu.Unlock()
	if x.job.ctx.Err() != nil {
		return 0, context.Cause(x.job.ctx)
	}
	n, err := x.file.WriteAt(p, x.size)
	x.update(func() { x.size += int64(n) })
	return n, err
}

// await returns the size so far once it is beyond an offset, or io.EOF if it never will be.
func (x *Export) await(ctx context.Context, offset int64) (size int64, err error) {
	for {
		x.mu.Lock()
		size, err = x.size, x.err
		ended, changed := x.ended, x.changed.Next()
		x.mu.Unlock()
		switch {
		case err != nil || size > offset:
			return size, err
		case ended:
			return size, io.EOF
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return size, ctx.Err()
		}
	}
}

// Begun waits for the snapshot to begin, and returns the stream's ID and position at that instant.
func (x *Export) Begun(ctx context.Context) (id string, position int64, err error) {
	_, err = x.await(ctx, 0)
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.at.history, x.at.cursor.Position, err
}

// Size waits for the snapshot to end, and returns its size.
func (x *Export) Size(ctx context.Context) (size int64, err error) {
	for err == nil {
		size, err = x.await(ctx, size)
	}
	if err == io.EOF { //nolint:errorlint // a failed snapshot may wrap it
		err = nil
	}
	return size, err
}

// ReadAt copies some bytes from an offset, as soon as there are any. It returns io.EOF at the end.
func (x *Export) ReadAt(ctx context.Context, p []byte, offset int64) (int, error) {
	size, err := x.await(ctx, offset)
	if err != nil {
		return 0, err
	}
	return x.file.ReadAt(p[:min(int64(len(p)), size-offset)], offset)
}

// Release ends one user's interest. The last abandons the snapshot and removes the file.
func (x *Export) Release() {
	x.keeper.mu.Lock()
	x.users--
	last := x.users == 0
	if last {
		x.job.cancel(errAbandoned)
	}
	x.keeper.mu.Unlock()
	x.mu.Lock()
	defer x.mu.Unlock()
	if last && x.file != nil {
		_ = x.file.Close() // the next start removes it otherwise
	}
}
