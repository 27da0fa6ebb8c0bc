// Package resp reads requests and writes replies in Redis's wire protocol, versions
// 2 and 3. It knows nothing of sockets or commands.
package resp

import (
	"bytes"
	"encoding/binary"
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
	var at, count int
	switch {
	case len(buf) >= 4 && buf[0] == '*' && buf[1]-'0' < 10 && buf[2] == '\r':
		at, count = 4, int(buf[1]-'0')
	case len(buf) == 0:
		return args, 0, nil
	case buf[0] != '*':
		return inline(buf, args)
	default:
		var err error
		if count, at, err = p.arrayHeader(buf); at == 0 {
			return args, 0, err
		}
	}
	all, at, count := shortBulks(buf, at, count, args)
	if count > 0 {
		var err error
		if all, at, err = p.bulks(buf, at, count, all, true); at == 0 {
			return args, 0, err
		}
	}
	return all, at, nil
}

// shortBulks appends up to count bulk strings from offset at, for as long as they are whole
// and shorter than 100 bytes, as nearly all are. It returns its new offset and count.
func shortBulks(buf []byte, at, count int, args [][]byte) ([][]byte, int, int) {
	for ; count > 0 && at+6 <= len(buf) && len(args) < cap(args); count-- {
		h := binary.LittleEndian.Uint32(buf[at : at+4])
		first, second := byte(h>>8)-'0', byte(h>>16)-'0'
		start, end := at+4, at+4+int(first)
		if h&0xff0000ff == '\r'<<24|'$' && first-1 < 9 && second < 10 {
			start, end = at+5, at+5+int(first)*10+int(second)
		} else if h&0xff00ff != '\r'<<16|'$' || first > 9 {
			break
		}
		if end+2 > len(buf) {
			break
		}
		args, at = args[:len(args)+1], end+2
		args[len(args)-1] = buf[start:end:end]
	}
	return args, at, count
}

// bulks passes over count bulk strings from offset at, appending them if keep is
// set, and returns their end, or 0 if they are not all there.
func (p *Parser) bulks(buf []byte, at, count int, args [][]byte, keep bool) ([][]byte, int, error) {
	for count > 0 {
		n, start, err := p.bulkHeader(buf, at)
		end := start + int(n)
		if start == 0 || end+2 > len(buf) {
			p.checked, p.left, p.need = at, count, end+2
			return nil, 0, err
		}
		if at, count = end+2, count-1; keep {
			args, at, count = shortBulks(buf, at, count, append(args, buf[start:end:end]))
		}
	}
	return args, at, nil
}

func (p *Parser) arrayHeader(buf []byte) (count, at int, err error) {
	n, at, err := header(buf, 0, errCount, errCountTooLong)
	switch {
	case n > MaxArgs:
		return 0, 0, errCount
	case n > MaxUnauthenticatedArgs && p.Unauthenticated:
		return 0, 0, errCountBeforeAuth
	}
	return int(max(n, 0)), at, err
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

// RequestBytes returns the length of a command in RESP.
func RequestBytes(args [][]byte) int {
	header := func(n int) (length int) {
		for length = len("$0\r\n"); n >= 10; n /= 10 {
			length++
		}
		return length
	}
	total := header(len(args))
	for _, arg := range args {
		total += header(len(arg)) + len(arg) + len("\r\n")
	}
	return total
}
