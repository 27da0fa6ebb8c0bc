package client

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// Kind is a reply's first byte on the wire.
type Kind byte

// The wire types. Those from Null on belong to RESP3.
const (
	Simple    Kind = '+'
	Error     Kind = '-'
	Integer   Kind = ':'
	Bulk      Kind = '$'
	Array     Kind = '*'
	Null      Kind = '_'
	Double    Kind = ','
	Boolean   Kind = '#'
	BigNumber Kind = '('
	BulkError Kind = '!'
	Verbatim  Kind = '='
	Map       Kind = '%'
	Set       Kind = '~'
	Push      Kind = '>'
	attribute Kind = '|'
)

const maxDepth = 10_000

// Reply is one value as the server sent it.
type Reply struct {
	Kind  Kind
	Nil   bool    // Set for RESP2's null bulk string and null array, and for RESP3's null.
	Text  string  // A scalar's bytes, unchanged; numbers are not parsed.
	Elems []Reply // An aggregate's elements; a map's keys and values alternate.
	Attrs []Reply // The keys and values of the attributes that came before the value.
}

// IsError reports whether the reply is an error of either wire type.
func (r Reply) IsError() bool { return r.Kind == Error || r.Kind == BulkError }

// IsAggregate reports whether the reply is an array, map, set or push, and not nil.
func (r Reply) IsAggregate() bool {
	return !r.Nil && (r.Kind == Array || r.Kind == Map || r.Kind == Set || r.Kind == Push)
}

// Int parses the reply's text as an integer.
func (r Reply) Int() (int64, error) { return strconv.ParseInt(r.Text, 10, 64) }

// Strings returns the text of each element.
func (r Reply) Strings() []string {
	texts := make([]string, len(r.Elems))
	for i, elem := range r.Elems {
		texts[i] = elem.Text
	}
	return texts
}

// Read parses one reply. It is strict: a bare newline or a padded length is an error.
func Read(in *bufio.Reader) (Reply, error) { return read(in, 0) }

func read(in *bufio.Reader, depth int) (Reply, error) {
	if depth > maxDepth {
		return Reply{}, errors.New("reply is nested too deeply")
	}
	line, err := in.ReadString('\n')
	if err != nil {
		return Reply{}, err
	}
	head, ok := strings.CutSuffix(line, "\r\n")
	if !ok || head == "" {
		return Reply{}, fmt.Errorf("malformed reply line %q", line)
	}
	kind, text := Kind(head[0]), head[1:]
	switch kind {
	case Simple, Error, Integer, Double, Boolean, BigNumber:
		return Reply{Kind: kind, Text: text}, nil
	case Null:
		if text == "" {
			return Reply{Kind: kind, Nil: true}, nil
		}
	case Bulk, BulkError, Verbatim, Array, Map, Set, Push, attribute:
		if text == "-1" && (kind == Bulk || kind == Array) {
			return Reply{Kind: kind, Nil: true}, nil
		}
		length, err := strconv.ParseInt(text, 10, 32)
		if err != nil || length < 0 || strconv.FormatInt(length, 10) != text {
			break
		}
		if kind == Bulk || kind == BulkError || kind == Verbatim {
			return readString(in, kind, length)
		}
		return readAggregate(in, kind, length, depth)
	}
	return Reply{}, fmt.Errorf("malformed reply line %q", line)
}

func readString(in *bufio.Reader, kind Kind, length int64) (Reply, error) {
	body, err := io.ReadAll(io.LimitReader(in, length+2))
	if err != nil {
		return Reply{}, err
	}
	text, ok := strings.CutSuffix(string(body), "\r\n")
	if !ok || int64(len(text)) != length {
		return Reply{}, fmt.Errorf("string %.80q does not end after %d bytes", body, length)
	}
	return Reply{Kind: kind, Text: text}, nil
}

func readAggregate(in *bufio.Reader, kind Kind, length int64, depth int) (Reply, error) {
	if kind == Map || kind == attribute {
		length *= 2
	}
	var elems []Reply
	for range length {
		elem, err := read(in, depth+1)
		if err != nil {
			return Reply{}, err
		}
		elems = append(elems, elem)
	}
	if kind != attribute {
		return Reply{Kind: kind, Elems: elems}, nil
	}
	reply, err := read(in, depth+1)
	reply.Attrs = append(elems, reply.Attrs...)
	return reply, err
}
