package json

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/number"
	"github.com/sorrel-db/sorrel/internal/trie"
)

// Parser turns text into flat values. It keeps its memory from one text to the next.
type Parser struct {
	// Depth is how deep the containers of the last value nest.
	Depth int

	text    []byte
	out     []byte
	problem string
	failAt  int
	keys    []int   // where in out the keys of the open objects start
	table   []int32 // for finding repeated keys
}

const notUTF8 = "Couldn't parse as UTF-8 string"

// piece is how many bytes of the text are copied for a short value.
const piece = 32

// failed is the offset that a method returns in place of that after what it has read.
const failed = -1

// Append appends the value that a text holds.
func (p *Parser) Append(dst, text []byte) ([]byte, error) {
	p.text, p.out, p.keys, p.Depth = text, dst, p.keys[:0], 0
	c, i := token(text, 0)
	i = p.value(c, i, 0)
	if i != failed {
		if _, i = token(text, i); i < len(text) {
			i = p.fail(i, "trailing characters")
		}
	}
	out := p.out
	p.text, p.out = nil, nil
	if i == failed {
		before := text[:min(p.failAt+1, len(text))]
		line, column := 1+bytes.Count(before, []byte("\n")), len(before)-1-bytes.LastIndexByte(before, '\n')
		return dst, fmt.Errorf("%s at line %d column %d", p.problem, line, column)
	}
	return out, nil
}

func (p *Parser) fail(i int, problem string) int {
	p.failAt, p.problem = i, problem
	return failed
}

// failIn is fail for a place where the text may have ended inside something.
func (p *Parser) failIn(i int, inside, problem string) int {
	if i >= len(p.text) {
		problem = "EOF while parsing " + inside
	}
	return p.fail(i, problem)
}

// token returns the first byte from i on that is no space, or 0 at the end, and its offset.
func token(text []byte, i int) (byte, int) {
	const spaces uint64 = 1<<' ' | 1<<'\n' | 1<<'\t' | 1<<'\r'
	for ; uint(i) < uint(len(text)); i++ {
		if c := text[i]; c > ' ' || spaces>>(c&63)&1 == 0 {
			return c, i
		}
	}
	return 0, i
}

func (p *Parser) at(i int) byte {
	if uint(i) < uint(len(p.text)) {
		return p.text[i]
	}
	return 0
}

// value reads the value whose first byte, c, is at i.
func (p *Parser) value(c byte, i, depth int) int {
	switch c {
	case '"':
		return p.string(i + 1)
	case '{':
		return p.container(i, depth+1, tagObject, '}')
	case '[':
		return p.container(i, depth+1, tagArray, ']')
	case 't':
		return p.word(i, "true")
	case 'f':
		return p.word(i, "false")
	case 'n':
		return p.word(i, "null")
	case '-', '0', '1', '2', '3', '4', '5', '6', '7', '8', '9':
		return p.number(i)
	}
	if r, n := utf8.DecodeRune(p.text[i:]); r == utf8.RuneError && n == 1 {
		return p.fail(i, notUTF8)
	}
	return p.failIn(i, "a value", "expected value")
}

func (p *Parser) word(i int, word string) int {
	for j, text := 0, p.text[i:]; j < len(word); j++ {
		if j == len(text) || text[j] != word[j] {
			return p.failIn(i+j, "a value", "expected ident")
		}
	}
	p.scalar(tagWord, i, i+len(word))
	return i + len(word)
}

func (p *Parser) container(i, depth int, tag, closer byte) int {
	if depth > MaxDepth {
		return p.fail(i, "recursion limit exceeded")
	}
	p.Depth = max(p.Depth, depth)
	c, i := token(p.text, i+1)
	if c == closer {
		p.out = append(p.out, tag)
		return i + 1
	}
	at, firstKey := len(p.out), len(p.keys)
	p.out = begin(p.out, tag)
	if i = p.members(c, i, depth, closer); i == failed {
		return failed
	}
	if p.at(i) != closer {
		return p.failIn(i, [...]string{"a list", "an object"}[tag-tagArray], "expected `,` or `"+string(rune(closer))+"`")
	}
	if keys := p.keys[firstKey:]; len(keys) > 1 && p.mayRepeat(keys) {
		p.dropRepeats(keys)
	}
	p.out, p.keys = finish(p.out, at), p.keys[:firstKey]
	return i + 1
}

// members reads a container's contents, from the byte c at i to the first token that is no comma.
func (p *Parser) members(c byte, i, depth int, closer byte) int {
	for {
		if closer == '}' {
			if c != '"' {
				return p.failIn(i, "an object", "key must be a string")
			}
			p.keys = append(p.keys, len(p.out))
			if i = p.string(i + 1); i == failed {
				return failed
			}
			if c, i = token(p.text, i); c != ':' {
				return p.failIn(i, "an object", "expected `:`")
			}
			c, i = token(p.text, i+1)
		}
		if c == '"' { // the commonest value is spared a call
			i = p.string(i + 1)
		} else {
			i = p.value(c, i, depth)
		}
		if c, i = token(p.text, i); c != ',' { // which passes failed on
			return i
		}
		if c, i = token(p.text, i+1); c == closer {
			return p.fail(i, "trailing comma")
		}
	}
}

// mayRepeat tells the keys of most small objects apart by their lengths and outer bytes.
func (p *Parser) mayRepeat(keys []int) bool {
	var seen [32]uint64
	for _, at := range keys {
		b, end := p.out, after(p.out, at)
		h := uint32(b[at])
		if end-at > 1 {
			h |= uint32(b[at+1])<<8 | uint32(b[end-2])<<16 | uint32(b[end-1])<<24
		}
		h = h * 0x9E3779B1 >> 21
		if seen[h/64]>>(h%64)&1 != 0 {
			return true
		}
		seen[h/64] |= 1 << (h % 64)
	}
	return false
}

// scalar appends the value whose body is a part of the text. A short one is copied with
// whatever follows it, as a move of fixed size needs no call.
func (p *Parser) scalar(tag byte, start, end int) {
	at, n := len(p.out), end-start
	if n >= length16 || start+piece > len(p.text) || at+1+piece > cap(p.out) {
		p.out = appendValue(p.out, tag, p.text[start:end])
		return
	}
	from, to := (*[piece]byte)(p.text[start:start+piece]), (*[1 + piece]byte)(p.out[at:at+1+piece])
	to[0] = byte(n)<<3 | tag
	*(*[piece / 2]byte)(to[1:]) = [piece / 2]byte(from[:])
	*(*[piece / 2]byte)(to[1+piece/2:]) = [piece / 2]byte(from[piece/2:])
	p.out = p.out[:at+1+n]
}

// dropRepeats leaves each key of the object at the end of out in its first place, with its
// last value.
func (p *Parser) dropRepeats(keys []int) {
	size := 2 << bits.Len(uint(len(keys)))
	p.table = slices.Grow(p.table[:0], size)[:size]
	clear(p.table)
	start, repeats := keys[0], false
	for i, at := range keys {
		key := Value(p.out[at:]).body()
		h := int(trie.Hash(key)>>33) & (size - 1)
		for p.table[h] != 0 && !bytes.Equal(key, Value(p.out[keys[p.table[h]-1]:]).body()) {
			h = (h + 1) & (size - 1)
		}
		if first := p.table[h]; first == 0 {
			p.table[h] = int32(i + 1)
		} else {
			keys[first-1], keys[i], repeats = at, failed, true
		}
	}
	if repeats {
		var members []byte
		for _, at := range keys {
			if at != failed {
				members = append(members, p.out[at:][:skip(p.out[at:], 2)]...)
			}
		}
		p.out = append(p.out[:start], members...)
	}
}

// string copies a short plain string while it looks for its end, and leaves others to longString.
func (p *Parser) string(i int) int {
	at := len(p.out)
	if i+piece > len(p.text) || at+1+piece > cap(p.out) {
		return p.longString(i, i)
	}
	from, to := (*[piece]byte)(p.text[i:i+piece]), (*[1 + piece]byte)(p.out[at:at+1+piece])
	for n := 0; n <= piece-8; n += 8 {
		w := binary.LittleEndian.Uint64(from[n : n+8])
		binary.LittleEndian.PutUint64(to[n+1:n+9], w)
		if found := notPlain(w); found != 0 {
			if n += bits.TrailingZeros64(found) >> 3; n >= length16 || from[n] != '"' {
				return p.longString(i, i+n)
			}
			to[0], p.out = byte(n)<<3|tagString, p.out[:at+1+n]
			return i + n + 1
		}
	}
	return p.longString(i, i+piece)
}

// longString reads the string from i on, which is known to be plain up to end.
func (p *Parser) longString(i, end int) int {
	if end = plainEnd(p.text, end); p.at(end) == '"' && end-i <= MaxString {
		p.out = appendValue(p.out, tagString, p.text[i:end])
		return end + 1
	}
	at := len(p.out)
	p.out = begin(p.out, tagString)
	for ; ; end = plainEnd(p.text, end) {
		switch c := p.at(end); {
		case len(p.out)-at-3+end-i > MaxString:
			return p.fail(end, "string too long")
		case c == '"':
			p.out = finish(append(p.out, p.text[i:end]...), at)
			return end + 1
		case c < ' ':
			return p.failIn(end, "a string", `control character (\u0000-\u001F) found while parsing a string`)
		case c == '\\':
			r, n := ReadEscape(p.text[end:])
			if n == 0 {
				return p.failIn(end+1, "a string", "invalid escape")
			}
			var buf [utf8.UTFMax]byte
			p.out = Escape(append(p.out, p.text[i:end]...), utf8.AppendRune(buf[:0], r))
			i, end = end+n, end+n
		default:
			_, n := utf8.DecodeRune(p.text[end:])
			if n == 1 {
				return p.fail(end, notUTF8)
			}
			end += n
		}
	}
}

// digits reads one or more digits.
func (p *Parser) digits(i int) int {
	start, text := i, p.text
	for uint(i) < uint(len(text)) && text[i]-'0' <= 9 {
		i++
	}
	if i == start {
		return p.failIn(i, "a value", "invalid number")
	}
	return i
}

func (p *Parser) number(start int) int {
	first := start
	if p.at(first) == '-' {
		first++
	}
	point := p.digits(first)
	if point > first+1 && p.text[first] == '0' {
		return p.fail(first+1, "invalid number")
	}
	i := point
	if p.at(i) == '.' {
		i = p.digits(i + 1)
	}
	decimal := p.at(i)|0x20 != 'e'
	if !decimal {
		if i++; p.at(i) == '+' || p.at(i) == '-' {
			i++
		}
		i = p.digits(i)
	}
	if i == failed {
		return failed
	}
	switch text := p.text[start:i]; {
	case i == point && isInteger(text):
		p.scalar(tagWord, start, i)
	case i > point && decimal && isShortest(p.text[first:i]):
		p.scalar(tagFloat, start, i)
	default:
		f, err := strconv.ParseFloat(arena.AsString(text), 64)
		if err != nil {
			return p.fail(i-1, "number out of range")
		}
		p.out = AppendFloat(p.out, f)
	}
	return i
}

// isInteger reports whether a whole number fits 64 bits, with or without a sign.
func isInteger(text []byte) bool {
	if len(text) < 19 {
		return string(text) != "-0"
	}
	if _, ok := number.ParseInt(text); ok {
		return true
	}
	_, err := strconv.ParseUint(arena.AsString(text), 10, 64)
	return err == nil
}

// isShortest reports whether digits with a point are sure to be canonical already: a float
// tells apart all numbers of 15 digits.
func isShortest(text []byte) bool {
	n := len(text)
	return n <= 16 && (text[n-1] != '0' || text[n-2] == '.') && !bytes.HasPrefix(text, []byte("0.00000"))
}
