// Package wire is the benchmark's side of RESP: it encodes commands, counts
// frames without decoding them, and has a plain client for set-up. It shares no
// code with the server that it measures. Only packages under bench may use it.
package wire

import (
	"bytes"
	"errors"
	"fmt"
)

// maxLength bounds a declared length, and the number of elements outstanding,
// so that the arithmetic on them cannot overflow.
const maxLength = 1 << 40

var errLength = errors.New("malformed length in RESP stream")

// ReplyError is an error that a server sent. Its text is cut short if the rest
// had not arrived.
type ReplyError string

func (e ReplyError) Error() string { return string(e) }

// Scanner counts the top-level RESP2 and RESP3 frames of a stream that arrives
// in arbitrary pieces. It keeps no bytes. The zero value is ready; after an
// error it is of no further use.
type Scanner struct {
	missing int64 // elements that the current frame still lacks
	skip    int64 // bytes of the current bulk body, with its CRLF, still to come
	length  int64 // digits of the current header so far; negative for a null
	kind    byte  // type of the header line being read, or 0 between lines
}

// Skipping returns how many of the next bytes Scan will not look at.
func (s *Scanner) Skipping() int64 { return s.skip }

// Scan consumes p and returns the number of frames that end in it. An error
// reply at any depth stops it with a ReplyError.
func (s *Scanner) Scan(p []byte) (int, error) {
	// The state lives in locals while the loop runs, to stay in registers.
	missing, skip, length, kind := s.missing, s.skip, s.length, s.kind
	frames := 0
	for i := 0; i < len(p); {
		if skip == 0 {
			if kind == 0 {
				kind, length = p[i], 0
				missing = max(missing, 1)
				i++
			}
			switch kind {
			case '+', ':', ',', '_', '#', '(':
				for i < len(p) && p[i] != '\n' {
					i++
				}
			case '$', '=', '*', '~', '>', '%', '|':
				if i, length = scanLength(p, i, length); length > maxLength {
					return frames, errLength
				}
			default:
				return frames, refusal(kind, p[i:])
			}
			if i == len(p) {
				break
			}
			i++
			children, body := contents(kind, length)
			if missing += children; missing > maxLength {
				return frames, errLength
			}
			skip, kind = body, 0
		}
		n := min(skip, int64(len(p)-i))
		i += int(n)
		if skip -= n; skip > 0 {
			break
		}
		if missing--; missing == 0 {
			frames++
		}
	}
	s.missing, s.skip, s.length, s.kind = missing, skip, length, kind
	return frames, nil
}

// scanLength continues a number up to the line feed or the end of p. A
// malformed one comes back as more than maxLength.
func scanLength(p []byte, i int, length int64) (int, int64) {
	for ; i < len(p) && p[i] != '\n' && length <= maxLength; i++ {
		switch c := p[i]; {
		case c-'0' <= 9 && length >= 0:
			length = length*10 + int64(c-'0')
		case c == '-':
			length = -1
		case c != '\r' && c != '1':
			length = maxLength + 1
		}
	}
	return i, length
}

// contents returns the elements and the body bytes that follow a header.
func contents(kind byte, length int64) (children, body int64) {
	if length < 0 {
		return 0, 0
	}
	switch kind {
	case '$', '=':
		return 0, length + 2
	case '%':
		return 2 * length, 0
	case '|': // An attribute is followed by the value that it describes.
		return 2*length + 1, 0
	}
	return length, 0
}

func refusal(kind byte, rest []byte) error {
	if kind != '-' && kind != '!' {
		return fmt.Errorf("unknown RESP type %q", kind)
	}
	if kind == '!' {
		_, rest, _ = bytes.Cut(rest, []byte("\n"))
	}
	text, _, _ := bytes.Cut(rest, []byte("\r"))
	return ReplyError(text)
}

// Split cuts a stream of whole frames into its frames, which alias p.
func Split(p []byte) ([][]byte, error) {
	var s Scanner
	var frames [][]byte
	for start, i := 0, 0; i < len(p); {
		end := min(i+max(1, int(s.skip)), len(p))
		n, err := s.Scan(p[i:end])
		if err != nil {
			return nil, err
		}
		if i = end; n > 0 {
			frames = append(frames, p[start:i])
			start = i
		}
	}
	return frames, nil
}
