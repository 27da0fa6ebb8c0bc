package sorrel

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/sorrel-db/sorrel/internal/resp"
)

// Kind is the type of a reply, as RESP3 has them.
type Kind uint8

// The kinds of reply.
const (
	KindNil    Kind = iota // no value, as for a missing key
	KindString             // any bytes, or a status such as OK
	KindInt
	KindFloat
	KindBool
	KindArray // also a set
	KindMap
	KindError // only inside another reply, such as that of EXEC
)

// Reply is a command's result. It is the caller's own, and stays good after the server is closed.
type Reply struct {
	Kind Kind
	// Text is a string, an error's message, a number's digits, or 1 or 0 for a boolean.
	Text string
	// Items are the elements of an array, or the keys and values of a map by turns.
	Items []Reply
}

// Error is an error reply, such as "WRONGTYPE Operation against a key holding the wrong kind of value".
type Error string

func (e Error) Error() string { return string(e) }

// Code returns the error's first word, such as ERR, WRONGTYPE or OOM.
func (e Error) Code() string {
	code, _, _ := strings.Cut(string(e), " ")
	return code
}

// IsNil reports whether the reply is the absence of a value.
func (r Reply) IsNil() bool { return r.Kind == KindNil }

// Err returns a reply of [KindError] as an [Error], and nil for any other.
func (r Reply) Err() error {
	if r.Kind == KindError {
		return Error(r.Text)
	}
	return nil
}

// Int returns an integer, a boolean as 1 or 0, or the integer that a string spells.
func (r Reply) Int() (int64, error) { return strconv.ParseInt(r.Text, 10, 64) }

// Float returns a number, or the number that a string spells.
func (r Reply) Float() (float64, error) { return strconv.ParseFloat(r.Text, 64) }

// Strings returns the Text of each item.
func (r Reply) Strings() []string {
	texts := make([]string, len(r.Items))
	for i, item := range r.Items {
		texts[i] = item.Text
	}
	return texts
}

// Map returns the values of a map, or of an array of keys and values by turns, under the Text of their keys.
func (r Reply) Map() map[string]Reply {
	values := make(map[string]Reply, len(r.Items)/2)
	for i := 0; i+1 < len(r.Items); i += 2 {
		values[r.Items[i].Text] = r.Items[i+1]
	}
	return values
}

// String formats the reply as fmt does Go's own values.
func (r Reply) String() string {
	switch r.Kind {
	case KindNil:
		return "<nil>"
	case KindArray:
		return fmt.Sprint(r.Items)
	case KindMap:
		return fmt.Sprint(r.Map())
	}
	return r.Text
}

// decodeReply converts the engine's output for one command. All the strings of the result share
// the memory of encoded.
func decodeReply(encoded string) (r Reply, _ error) {
	// Another client may have had its invalidations sent here.
	for pushed := true; pushed && encoded != ""; {
		pushed, r = encoded[0] == '>', Reply{}
		encoded = r.decode(encoded)
	}
	if r.Kind == KindError {
		return Reply{}, r.Err()
	}
	return r, nil
}

// decode fills r from the start of s, and returns the rest. The engine has written s, so it is
// of modest depth.
func (r *Reply) decode(s string) string {
	kind, n, text, rest := resp.Cut(s)
	switch kind {
	case '$':
		if n >= 0 {
			r.Kind, r.Text = KindString, text
		}
	case '=':
		r.Kind, r.Text = KindString, text[len("txt:"):]
	case '+':
		r.Kind, r.Text = KindString, text
	case '-':
		r.Kind, r.Text = KindError, text
	case ':', '(':
		r.Kind, r.Text = KindInt, text
	case ',':
		r.Kind, r.Text = KindFloat, text
	case '#':
		if r.Kind, r.Text = KindBool, "0"; text == "t" {
			r.Text = "1"
		}
	case '*', '~', '>':
		if n >= 0 {
			return r.decodeItems(KindArray, n, rest)
		}
	case '%':
		return r.decodeItems(KindMap, 2*n, rest)
	case '|': // attributes, which are passed over
		return r.decode(new(Reply).decodeItems(KindMap, 2*n, rest))
	}
	return rest
}

func (r *Reply) decodeItems(kind Kind, n int64, s string) (rest string) {
	r.Kind, r.Items = kind, make([]Reply, n)
	for i := range r.Items {
		s = r.Items[i].decode(s)
	}
	return s
}
