package streams

import (
	"bytes"
	"math"
	"strconv"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/stream"
)

const (
	errID      = resp.Error("ERR Invalid stream ID specified as stream command argument")
	errStartID = resp.Error("ERR invalid start ID for the interval")
	errEndID   = resp.Error("ERR invalid end ID for the interval")

	// maxIDText bounds an ID that is padded with blanks or zeros.
	maxIDText = 127
)

func isChar(arg []byte, c byte) bool { return len(arg) == 1 && arg[0] == c }

// parseID reads "ms-seq", or "ms" with a given sequence number.
func parseID(arg []byte, seq uint64) (id stream.ID, ok bool) {
	ms, rest, ok := cutNumber(arg)
	if len(rest) > 0 {
		if !ok || rest[0] != '-' {
			return id, false
		}
		if string(rest) == "--0" {
			return stream.ID{Ms: ms}, true
		}
		seq, rest, ok = cutNumber(rest[1:])
	}
	return stream.ID{Ms: ms, Seq: seq}, ok && len(rest) == 0 && len(arg) <= maxIDText
}

// cutNumber reads the number with which b begins, after any blanks and a plus sign.
func cutNumber(b []byte) (n uint64, rest []byte, ok bool) {
	if len(b) > 0 && b[0] < '0' {
		b = bytes.TrimPrefix(bytes.TrimLeft(b, " \t\n\v\f\r"), []byte("+"))
	}
	i := 0
	for ; i < len(b) && b[i]-'0' <= 9; i++ {
		n = n*10 + uint64(b[i]-'0')
	}
	if i >= len("18446744073709551615") {
		_, err := strconv.ParseUint(string(b[:i]), 10, 64)
		return n, b[i:], err == nil
	}
	return n, b[i:], i > 0
}

// takeID takes an ID.
func takeID(p *engine.Parser) stream.ID {
	id, ok := parseID(p.Bytes(), 0)
	p.Require(ok, errID)
	return id
}

// parseLimit is parseID that also knows "-" and "+" as the least and greatest ID.
func parseLimit(arg []byte, seq uint64) (stream.ID, bool) {
	switch {
	case isChar(arg, '-'):
		return stream.ID{}, true
	case isChar(arg, '+'):
		return stream.MaxID(), true
	}
	return parseID(arg, seq)
}

// parseStart reads the start of a range, where "(" before an ID leaves that one out.
func parseStart(p *engine.Parser, arg []byte) stream.ID {
	return parseBound(p, arg, 0, stream.ID.Next, errStartID)
}

// parseEnd reads the end of a range.
func parseEnd(p *engine.Parser, arg []byte) stream.ID {
	return parseBound(p, arg, math.MaxUint64, stream.ID.Prev, errEndID)
}

func parseBound(p *engine.Parser, arg []byte, seq uint64, inward func(stream.ID) (stream.ID, bool), errEmpty error) stream.ID {
	if len(arg) < 2 || arg[0] != '(' {
		id, ok := parseLimit(arg, seq)
		p.Require(ok, errID)
		return id
	}
	id, ok := parseID(arg[1:], seq)
	p.Require(ok, errID)
	id, ok = inward(id)
	p.Require(ok, errEmpty)
	return id
}

// idBuffer holds the IDs of most commands without allocating.
type idBuffer [16]stream.ID

// parse reads all the arguments as IDs.
func (buf *idBuffer) parse(args [][]byte) ([]stream.ID, error) {
	ids := buf.parseLeading(args)
	if len(ids) < len(args) {
		return nil, errID
	}
	return ids, nil
}

// parseLeading reads arguments until one is no ID.
func (buf *idBuffer) parseLeading(args [][]byte) []stream.ID {
	ids := buf[:0]
	for _, arg := range args {
		id, ok := parseID(arg, 0)
		if !ok {
			break
		}
		ids = append(ids, id)
	}
	return ids
}

func writeID(w *resp.Writer, id stream.ID) {
	var buf [stream.MaxIDLen]byte
	w.Bulk(id.Append(buf[:0]))
}

// journalID adds an ID to a journal entry.
func journalID(e *engine.Entry, id stream.ID) *engine.Entry {
	if e == nil {
		return nil
	}
	var buf [stream.MaxIDLen]byte
	return e.Bytes(id.Append(buf[:0]))
}
