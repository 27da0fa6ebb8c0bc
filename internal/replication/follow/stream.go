package follow

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/sorrel-db/sorrel/internal/remote"
)

// Between two Sorrel servers the stream travels in frames, so that control messages can pass in the
// middle of any command without counting toward the offset. A frame is its kind, the length of its
// contents in four bytes, little-endian, and these.
const (
	CommandsFrame = 'c'
	MessageFrame  = 'm'
	// HeaderBytes precede a frame's contents.
	HeaderBytes = 5
	// MaxFrameBytes bounds the contents of any frame, and MaxMessageBytes a control message.
	MaxFrameBytes   = 256 << 10
	MaxMessageBytes = 64 << 10
	// MarkBytes is the length of the random mark that ends a snapshot of unknown size.
	MarkBytes = 40
)

const (
	// batchBytes of the stream are applied and acknowledged together, if they have arrived.
	batchBytes = 256 << 10
	keptBytes  = 4 << 20
)

// PutHeader fills in the header at the start of a frame.
func PutHeader(frame []byte, kind byte) {
	frame[0] = kind
	binary.LittleEndian.PutUint32(frame[1:], uint32(len(frame)-HeaderBytes))
}

// readLine passes over the empty lines with which a primary shows that it is at work.
func readLine(in *bufio.Reader) (string, error) {
	for {
		raw, err := in.ReadSlice('\n')
		if err != nil {
			return "", err
		}
		line := strings.TrimRight(string(raw), "\r\n")
		if refusal, refused := strings.CutPrefix(line, "-"); refused {
			return "", remote.Refusal(refusal)
		} else if line != "" {
			return line, nil
		}
	}
}

// Snapshot returns the RDB file of a full sync, and its size or -1. If the link ends before the
// file does, reading fails with io.ErrUnexpectedEOF.
func (l *Link) Snapshot() (io.Reader, int64, error) { return openSnapshot(l.conn.Reader()) }

func openSnapshot(in *bufio.Reader) (io.Reader, int64, error) {
	line, err := readLine(in)
	if err != nil {
		return nil, 0, err
	}
	if mark, marked := strings.CutPrefix(line, "$EOF:"); marked && len(mark) == MarkBytes {
		return &snapshot{in: in, mark: []byte(mark), left: -1}, -1, nil
	}
	if size, err := strconv.ParseUint(line[1:], 10, 62); err == nil && line[0] == '$' {
		return &snapshot{in: in, left: int64(size)}, int64(size), nil
	}
	return nil, 0, fmt.Errorf("the snapshot begins with %.80q", line)
}

// snapshot ends after a number of bytes, or at a mark.
type snapshot struct {
	in   *bufio.Reader
	mark []byte
	left int64 // -1 until the mark is met
}

func (s *snapshot) Read(p []byte) (n int, err error) {
	switch {
	case s.left == 0:
		return 0, io.EOF
	case s.left > 0:
		n, err = s.in.Read(p[:min(int64(len(p)), s.left)])
		s.left -= int64(n)
	default:
		if _, err = s.in.Peek(MarkBytes); err != nil {
			break
		}
		window, _ := s.in.Peek(min(s.in.Buffered(), len(p)+MarkBytes))
		end := bytes.Index(window, s.mark)
		if end == 0 {
			s.left = 0
			_, _ = s.in.Discard(MarkBytes) // it is buffered
			return 0, io.EOF
		} else if end < 0 {
			end = len(window) - MarkBytes + 1
		}
		n, _ = s.in.Discard(copy(p, window[:end]))
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

// Stream reads commands until the link or consume fails, and returns why. consume is shown all that
// has arrived and that it has not used yet, and says how much it has now. A link that breaks is read
// to its end first.
func (l *Link) Stream(consume func(commands []byte) (used int, err error)) error {
	return stream(l.conn.Reader(), l.framed, l.OnMessage, consume)
}

func stream(in *bufio.Reader, framed bool, onMessage func([]byte), consume func([]byte) (int, error)) error {
	var buf []byte
	for {
		var readErr error
		before := len(buf)
		if buf = slices.Grow(buf, batchBytes); framed {
			buf, readErr = readFrames(in, buf, onMessage)
		} else {
			var n int
			n, readErr = in.Read(buf[before : before+batchBytes])
			buf = buf[:before+n]
		}
		if len(buf) > before {
			used, err := consume(buf)
			if err != nil {
				return err
			}
			if used > 0 && cap(buf) > keptBytes {
				buf = bytes.Clone(buf[used:])
			} else if used > 0 {
				buf = buf[:copy(buf, buf[used:])]
			}
		}
		if readErr != nil {
			return readErr
		}
	}
}

// readFrames appends the commands of one frame, and of those that have arrived with it.
func readFrames(in *bufio.Reader, buf []byte, onMessage func([]byte)) ([]byte, error) {
	for start := len(buf); ; {
		header, err := in.Peek(HeaderBytes)
		if err != nil {
			return buf, err
		}
		kind, size := header[0], int(binary.LittleEndian.Uint32(header[1:]))
		if kind != CommandsFrame && kind != MessageFrame || size > MaxFrameBytes || size < 0 {
			return buf, fmt.Errorf("a frame of the stream begins with %q", header)
		}
		_, _ = in.Discard(HeaderBytes) // it is buffered
		buf = slices.Grow(buf, size)
		contents := buf[len(buf):][:size]
		n, err := io.ReadFull(in, contents)
		if kind == CommandsFrame {
			buf = buf[:len(buf)+n]
		} else if err == nil && onMessage != nil {
			onMessage(contents)
		}
		if err != nil || in.Buffered() < HeaderBytes || len(buf)-start >= batchBytes {
			return buf, err
		}
	}
}
