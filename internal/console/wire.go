package console

import (
	"errors"
	"unicode/utf8"

	"github.com/sorrel-db/sorrel/internal/remote"
)

// All the replies to one request share these limits.
const (
	maxReplyBytes    = 16 << 20
	maxReplyElements = 500_000
	maxReplyDepth    = 256
)

func replyLimits() remote.Limits {
	return remote.Limits{Bytes: maxReplyBytes, Elements: maxReplyElements, Depth: maxReplyDepth}
}

// byteString is any bytes. JSON holds only text, so there each byte is the character with its number.
type byteString string

func (s byteString) MarshalText() ([]byte, error) {
	text := make([]byte, 0, len(s))
	for i := range len(s) {
		text = utf8.AppendRune(text, rune(s[i]))
	}
	return text, nil
}

func (s *byteString) UnmarshalText(text []byte) error {
	raw := make([]byte, 0, len(text))
	for _, char := range string(text) {
		if char > 0xff {
			return errors.New("a string holds a character that stands for no byte")
		}
		raw = append(raw, byte(char))
	}
	*s = byteString(raw)
	return nil
}

// value is a reply as the pages get it. Numbers stay text, as JavaScript's cannot hold 64 bits.
type value struct {
	Kind  string     `json:"k"` // the RESP3 type's first byte
	Text  byteString `json:"t,omitempty"`
	Elems []value    `json:"e,omitempty"`
}

// convert takes the reply's size off what is left.
func convert(reply remote.Reply, left *remote.Limits) value {
	if left.Elements--; reply.Nil {
		return value{Kind: string(rune(remote.Null))}
	}
	left.Bytes -= int64(len(reply.Text))
	v := value{Kind: string(rune(reply.Kind)), Text: byteString(reply.Text), Elems: make([]value, len(reply.Elems))}
	for i, elem := range reply.Elems {
		v.Elems[i] = convert(elem, left)
	}
	return v
}
