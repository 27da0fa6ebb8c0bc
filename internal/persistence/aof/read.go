package aof

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"

	"github.com/sorrel-db/sorrel/internal/resp"
)

const readBytes = 256 << 10

// ErrTruncated is the cause of the error for a file that ends within a command or a transaction.
var ErrTruncated = errors.New("the file ends in the middle of a command or a transaction")

// errMalformed is the cause of the error for bytes that are no command.
var errMalformed = errors.New("expected a command")

// Error is a fault at a place in a file.
type Error struct {
	Path   string
	Offset int64
	Cause  error
}

func (e *Error) Error() string { return fmt.Sprintf("%s, offset %d: %v", e.Path, e.Offset, e.Cause) }
func (e *Error) Unwrap() error { return e.Cause }

// Sink receives what the files hold. What it is given is good until it returns.
type Sink interface {
	// Snapshot reads RDB data, and no further.
	Snapshot(r *bufio.Reader) error
	// Step runs one command, or a transaction from MULTI to EXEC. Each file's commands start in
	// database 0, and are preceded by a SELECT that says so.
	Step(commands []byte) error
}

// Tolerance says what may be wrong with the end of the last file.
type Tolerance struct {
	// Truncated lets it end within a command or a transaction, as aof-load-truncated does.
	Truncated bool
	// CorruptBytes is aof-load-corrupt-tail-max-size.
	CorruptBytes int64
}

// Summary describes the files that were read.
type Summary struct {
	// ReadBytes counts those of which the sink has had everything.
	ReadBytes int64
	// Stamp is the latest time that an annotation gives, in Unix seconds, or 0.
	Stamp int64
	// DroppedBytes counts those at the end of the last file that were tolerated.
	DroppedBytes int64
}

// Read hands all that the files hold to a sink. With an error, the sink has had all the whole
// steps before the fault.
func (s *Set) Read(ctx context.Context, sink Sink, tolerance Tolerance) (Summary, error) {
	r := &reader{sink: sink, in: bufio.NewReaderSize(nil, readBytes)}
	for i, f := range s.Files {
		err := r.file(ctx, s, f)
		r.summary.ReadBytes += r.whole
		if err == nil {
			continue
		}
		// Redis opens the next increment before it writes there.
		last := !slices.ContainsFunc(s.Files[i+1:], func(later File) bool { return later.Size > 0 })
		rest := f.Size - r.whole
		if last && (errors.Is(err, ErrTruncated) && tolerance.Truncated || errors.Is(err, errMalformed) && rest <= tolerance.CorruptBytes) {
			r.summary.DroppedBytes = rest
			break
		}
		return r.summary, err
	}
	return r.summary, nil
}

type reader struct {
	sink    Sink
	in      *bufio.Reader
	summary Summary

	parser resp.Parser
	args   [][]byte
	offset int64  // of the next command or annotation
	whole  int64  // the offset up to which all has gone to the sink
	queued []byte // the open transaction
}

func (r *reader) file(ctx context.Context, s *Set, f File) error {
	r.whole = 0
	file, err := s.FS.Open(f.Path, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	section := io.NewSectionReader(file, 0, f.Size)
	r.in.Reset(cancellable{ctx, section})
	// A fault in reading shows again below.
	if start, _ := r.in.Peek(len("VALKEY")); bytes.HasPrefix(start, []byte("REDIS")) || string(start) == "VALKEY" {
		if f != s.Files[0] {
			return &Error{f.Path, 0, errors.New("an increment holds a snapshot")}
		}
		if err := r.sink.Snapshot(r.in); err != nil {
			return fmt.Errorf("%s: %w", f.Path, err)
		}
	}
	read, _ := section.Seek(0, io.SeekCurrent) // cannot fail
	r.offset = read - int64(r.in.Buffered())
	r.whole, r.parser = r.offset, resp.Parser{MaxBulk: math.MaxInt64 / 2}
	if err = r.sink.Step([]byte("*2\r\n$6\r\nSELECT\r\n$1\r\n0\r\n")); err == nil {
		err = r.commands()
	}
	if err != nil {
		return &Error{f.Path, r.offset, err}
	}
	return nil
}

type cancellable struct {
	ctx  context.Context
	from io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.from.Read(p)
}

// commands reads to the end of the file. The buffer grows only as bytes arrive.
func (r *reader) commands() error {
	var buf []byte
	for {
		buf = slices.Grow(buf, max(len(buf), readBytes/4))
		n, readErr := r.in.Read(buf[len(buf):cap(buf)])
		buf = buf[:len(buf)+n]
		rest, err := r.consume(buf)
		switch {
		case err != nil:
			return err
		case errors.Is(readErr, io.EOF) && len(rest)+len(r.queued) > 0:
			r.offset = r.whole
			return ErrTruncated
		case errors.Is(readErr, io.EOF):
			return nil
		case readErr != nil:
			return readErr
		case len(rest) < len(buf):
			buf = buf[:copy(buf, rest)]
		}
	}
}

// consume takes whole commands and annotations, and returns what is left.
func (r *reader) consume(buf []byte) (rest []byte, err error) {
	for len(buf) > 0 {
		n := 0
		switch buf[0] {
		case '#':
			n, err = r.annotation(buf)
		case '*':
			n, err = r.command(buf)
		default:
			err = fmt.Errorf("%w, found %.16q", errMalformed, buf)
		}
		if n == 0 || err != nil {
			break
		}
		if buf, r.offset = buf[n:], r.offset+int64(n); len(r.queued) == 0 {
			r.whole = r.offset
		}
	}
	return buf, err
}

func (r *reader) annotation(buf []byte) (int, error) {
	n := bytes.IndexByte(buf, '\n') + 1
	if n > resp.MaxLine || n == 0 && len(buf) > resp.MaxLine {
		return 0, fmt.Errorf("%w, found an endless annotation", errMalformed)
	}
	if digits, ok := bytes.CutPrefix(buf[:n], []byte("#TS:")); ok {
		if stamp, err := strconv.ParseInt(string(bytes.TrimSpace(digits)), 10, 64); err == nil {
			r.summary.Stamp = max(r.summary.Stamp, stamp)
		}
	}
	return n, nil
}

func (r *reader) command(buf []byte) (n int, err error) {
	r.args, n, err = r.parser.Next(buf, r.args[:0])
	switch {
	case err != nil:
		return 0, fmt.Errorf("%w: %w", errMalformed, err)
	case n == 0:
		return 0, nil
	case len(r.args) == 0 || !bytes.HasSuffix(buf[:n], []byte("\r\n")):
		return 0, fmt.Errorf("%w, found %.16q", errMalformed, buf)
	}
	step, inTransaction := buf[:n], len(r.queued) > 0
	if inTransaction || bytes.EqualFold(r.args[0], []byte("MULTI")) {
		if r.queued = append(r.queued, step...); !bytes.EqualFold(r.args[0], []byte("EXEC")) {
			return n, nil
		}
		step, r.queued = r.queued, r.queued[:0]
	}
	return n, r.sink.Step(step)
}
