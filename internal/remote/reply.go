package remote

import "strconv"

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

// Field returns the value under a name in a map, or in an array of alternating names and values.
func (r Reply) Field(name string) (value Reply, found bool) {
	for i := 0; i+1 < len(r.Elems); i += 2 {
		if r.Elems[i].Text == name {
			return r.Elems[i+1], true
		}
	}
	return Reply{}, false
}

// Refusal is an error reply, such as "NOAUTH Authentication required.". The connection stays usable.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Err returns an error reply as a Refusal, and nil for any other.
func (r Reply) Err() error {
	if r.IsError() {
		return Refusal(r.Text)
	}
	return nil
}
