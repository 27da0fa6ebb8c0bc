// Package resp reads requests and writes replies in Redis's wire protocol, versions
// 2 and 3. It knows nothing of sockets or commands.
package resp

import (
	"bytes"
	"math"

	"github.com/sorrel-db/sorrel/internal/number"
	"github.com/sorrel-db/sorrel/internal/words"
)

// Limits on a request. The bulk length after authentication is a setting.
const (
	MaxLine                = 64 << 10 // an inline command, or a line that gives a length
	MaxArgs                = math.MaxInt32
	MaxUnauthenticatedArgs = 10
	MaxUnauthenticatedBulk = 16 << 10
)

const (
	errInlineTooBig      = Error("ERR Protocol error: too big inline request")
	errUnbalanced        = Error("ERR Protocol error: unbalanced quotes in request")
	errCountTooLong      = Error("ERR Protocol error: too big mbulk count string")
	errCount             = Error("ERR Protocol error: invalid multibulk length")
	errCountBeforeAuth   = Error("ERR Protocol error: unauthenticated multibulk length")
	errLengthTooLong     = Error("ERR Protocol error: too big bulk count string")
	errLength            = Error("ERR Protocol error: invalid bulk length")
	errLengthBeforeAuth  = Error("ERR Protocol error: unauthenticated bulk length")
	errExpectedBulkStart = Error("ERR Protocol error: expected '$', got '")
)

// Parser cuts a stream of bytes into requests. It remembers how far it has checked
// an incomplete one, so that a huge request costs linear time however it arrives.
type Parser struct {
	MaxBulk         int64
	Unauthenticated bool

	checked int // bytes of the incomplete request that are whole arguments
	left    int // arguments after those
	need    int
}

// Need returns a length that the incomplete request is declared to reach, or 0.
func (p *Parser) Need() int { return p.need }

// Next parses the request at the start of buf and appends its arguments, which
// point into buf. It returns the request's length, or 0 if it is incomplete; the
// next call must then start with the same bytes. A request may have no arguments.
func (p *Parser) Next(buf []byte, args [][]byte) ([][]byte, int, error) {
	if p.checked > 0 {
		if _, end, err := p.bulks(buf, p.checked, p.left, nil, false); end == 0 {
			return args, 0, err
		}
		p.checked, p.need = 0, 0
	}
	if len(buf) == 0 {
		return args, 0, nil
	}
	if buf[0] != '*' {
		return inline(buf, args)
	}
	count, at, err := header(buf, 0, errCount, errCountTooLong)
	switch {
	case at == 0:
		return args, 0, err
	case count > MaxArgs:
		return args, 0, errCount
	case count > MaxUnauthenticatedArgs && p.Unauthenticated:
		return args, 0, errCountBeforeAuth
	}
	all, end, err := p.bulks(buf, at, int(max(count, 0)), args, true)
	if end == 0 {
		return args, 0, err
	}
	return all, end, nil
}

// bulks passes over count bulk strings from offset at, appending them if keep is
// set, and returns their end, or 0 if they are not all there.
func (p *Parser) bulks(buf []byte, at, count int, args [][]byte, keep bool) ([][]byte, int, error) {
	for ; count > 0; count-- {
		var n int64
		var start int
		// Nearly all lengths have one or two digits.
		if h := buf[at:]; len(h) >= 5 && h[0] == '$' && h[1]-'1' < 9 && h[2] == '\r' {
			n, start = int64(h[1]-'0'), at+4
		} else if len(h) >= 5 && h[0] == '$' && h[1]-'1' < 9 && h[2]-'0' < 10 && h[3] == '\r' {
			n, start = int64(h[1]-'0')*10+int64(h[2]-'0'), at+5
		} else {
			var err error
			if n, start, err = p.bulkHeader(buf, at); start == 0 {
				p.checked, p.left, p.need = at, count, 0
				return nil, 0, err
			}
		}
		end := start + int(n)
		if end+2 > len(buf) {
			p.checked, p.left, p.need = at, count, end+2
			return nil, 0, nil
		}
		if keep {
			args = append(args, buf[start:end:end])
		}
		at = end + 2
	}
	return args, at, nil
}

func (p *Parser) bulkHeader(buf []byte, at int) (n int64, start int, err error) {
	n, start, err = header(buf, at, errLength, errLengthTooLong)
	switch {
	case start == 0 && err != errLength: //nolint:errorlint // header returns the constant itself
		return 0, 0, err
	case buf[at] != '$':
		return 0, 0, errExpectedBulkStart + Error(buf[at:at+1]) + "'"
	case err != nil || n < 0 || n > p.MaxBulk:
		return 0, 0, errLength
	case n > MaxUnauthenticatedBulk && p.Unauthenticated:
		return 0, 0, errLengthBeforeAuth
	}
	return n, start, nil
}

// header reads the number after the type byte at buf[at], and returns it with the
// offset of the next line, which is 0 if the line is incomplete or wrong.
func header(buf []byte, at int, invalid, tooLong error) (int64, int, error) {
	line := buf[at:]
	if len(line) >= 4 && line[1]-'0' < 10 && line[2] == '\r' {
		return int64(line[1] - '0'), at + 4, nil
	}
	end := bytes.IndexByte(line, '\r')
	if end < 0 && len(line) > MaxLine {
		return 0, 0, tooLong
	}
	if end < 0 || end+2 > len(line) {
		return 0, 0, nil
	}
	n, ok := number.ParseInt(line[min(1, end):end])
	if !ok {
		return 0, 0, invalid
	}
	return n, at + end + 2, nil
}

func inline(buf []byte, args [][]byte) ([][]byte, int, error) {
	end := bytes.IndexByte(buf, '\n')
	if end > MaxLine || end < 0 && len(buf) > MaxLine {
		return args, 0, errInlineTooBig
	}
	if end < 0 {
		return args, 0, nil
	}
	parts, err := words.Split(bytes.TrimSuffix(buf[:end], []byte("\r")))
	if err != nil {
		return args, 0, errUnbalanced
	}
	return append(args, parts...), end + 1, nil
}
