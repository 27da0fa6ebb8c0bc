package remote

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// After either of these errors the connection is of no more use.
var (
	ErrProtocol = errors.New("the reply is not in Redis's protocol")
	ErrLimit    = errors.New("the reply is past a limit")
)

// Limits bound one reply. A zero field stands for its default.
type Limits struct {
	Bytes    int64 // on the wire; 1 GB
	Elements int64 // at all levels together; 2^24
	Depth    int   // of nesting; 10,000
}

// Read parses one reply. It is strict: a bare newline or a padded length is an error. Memory
// is taken only for what has arrived. The error is io.EOF only if no byte of a reply came.
func Read(in *bufio.Reader, limits Limits) (Reply, error) {
	if _, err := in.Peek(1); err != nil {
		return Reply{}, err
	}
	p := parser{in, Limits{cmp.Or(limits.Bytes, 1<<30), cmp.Or(limits.Elements, 1<<24), cmp.Or(limits.Depth, 10_000)}}
	reply, err := p.value()
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return reply, err
}

type parser struct {
	in   *bufio.Reader
	left Limits
}

func (p *parser) value() (Reply, error) {
	line, err := p.line()
	if err != nil {
		return Reply{}, err
	}
	head, ok := bytes.CutSuffix(line, []byte("\r\n"))
	if !ok || len(head) == 0 {
		return Reply{}, fmt.Errorf("%w: %.80q", ErrProtocol, line)
	}
	switch kind, text := Kind(head[0]), head[1:]; kind {
	case Simple, Error, Integer, Double, Boolean, BigNumber:
		return Reply{Kind: kind, Text: string(text)}, nil
	case Null:
		if len(text) == 0 {
			return Reply{Kind: kind, Nil: true}, nil
		}
	case Bulk, BulkError, Verbatim, Array, Map, Set, Push, attribute:
		if string(text) == "-1" && (kind == Bulk || kind == Array) {
			return Reply{Kind: kind, Nil: true}, nil
		}
		length, err := strconv.ParseUint(string(text), 10, 63)
		if err != nil || len(text) > 1 && text[0] == '0' {
			break
		} else if kind == Bulk || kind == BulkError || kind == Verbatim {
			return p.blob(kind, int64(length))
		}
		return p.aggregate(kind, int64(length))
	}
	return Reply{}, fmt.Errorf("%w: %.80q", ErrProtocol, line)
}

// line returns a line with its end, valid until the next read.
func (p *parser) line() ([]byte, error) {
	var start []byte
	for {
		piece, err := p.in.ReadSlice('\n')
		if p.left.Bytes -= int64(len(piece)); p.left.Bytes < 0 {
			return nil, fmt.Errorf("%w of size", ErrLimit)
		} else if errors.Is(err, bufio.ErrBufferFull) {
			start = append(start, piece...)
		} else if start != nil {
			return append(start, piece...), err
		} else {
			return piece, err
		}
	}
}

func (p *parser) blob(kind Kind, length int64) (Reply, error) {
	if length > p.left.Bytes-2 {
		return Reply{}, fmt.Errorf("%w of size", ErrLimit)
	}
	p.left.Bytes -= length + 2
	var body strings.Builder
	for left := length + 2; left > 0; {
		piece, err := p.in.Peek(int(min(left, int64(p.in.Size()))))
		if err != nil {
			return Reply{}, err
		}
		body.Grow(len(piece))
		body.Write(piece)
		_, _ = p.in.Discard(len(piece)) // it is in the buffer
		left -= int64(len(piece))
	}
	text, ok := strings.CutSuffix(body.String(), "\r\n")
	if !ok {
		return Reply{}, fmt.Errorf("%w: the string %.80q does not end after %d bytes", ErrProtocol, text, length)
	}
	return Reply{Kind: kind, Text: text}, nil
}

func (p *parser) aggregate(kind Kind, length int64) (Reply, error) {
	if length <= p.left.Elements && (kind == Map || kind == attribute) {
		length *= 2
	}
	if length < 0 || length > p.left.Elements {
		return Reply{}, fmt.Errorf("%w of elements", ErrLimit)
	} else if p.left.Depth == 0 {
		return Reply{}, fmt.Errorf("%w of nesting", ErrLimit)
	}
	p.left.Elements -= length
	p.left.Depth--
	defer func() { p.left.Depth++ }()
	var elems []Reply
	for range length {
		elem, err := p.value()
		if err != nil {
			return Reply{}, err
		}
		elems = append(elems, elem)
	}
	if kind != attribute {
		return Reply{Kind: kind, Elems: elems}, nil
	}
	reply, err := p.value()
	if err == nil && len(reply.Attrs) > 0 {
		return Reply{}, fmt.Errorf("%w: a value has two sets of attributes", ErrProtocol)
	}
	reply.Attrs = elems
	return reply, err
}
