package json

import "github.com/sorrel-db/sorrel/internal/arena"

// AppendText appends the minified text of a value.
func AppendText(dst []byte, m *arena.Mem, v Value) []byte {
	dst = appendRun(dst, m, v, 0)
	return dst[:len(dst)-1]
}

// appendRun appends the text of each value in b and a separator: a comma, and with the colon
// as other a colon and a comma in turn.
func appendRun(dst []byte, m *arena.Mem, b []byte, other byte) []byte {
	separator, flip := byte(','), byte(0)
	if other != 0 {
		flip = ',' ^ other
	}
	for len(b) > 0 {
		separator ^= flip
		start, end := bounds(b)
		switch body := b[start:end]; b[0] & tagMask {
		case tagString:
			dst = append(append(append(dst, '"'), body...), '"', separator)
		case tagWord, tagFloat:
			dst = append(append(dst, body...), separator)
		case tagArray:
			dst = append(closeText(appendRun(append(dst, '['), m, body, 0), ']'), separator)
		case tagObject:
			dst = append(closeText(appendRun(append(dst, '{'), m, body, ':'), '}'), separator)
		default:
			dst = append(appendFar(dst, m, b[:end]), separator)
		}
		b = b[end:]
	}
	return dst
}

// closeText puts a closing bracket in place of the last comma, if there is one.
func closeText(dst []byte, bracket byte) []byte {
	if dst[len(dst)-1] == ',' {
		dst = dst[:len(dst)-1]
	}
	return append(dst, bracket)
}

func appendFar(dst []byte, m *arena.Mem, v Value) []byte {
	if v.tag() == tagFarString {
		return append(append(append(dst, '"'), v.Text(m)...), '"')
	}
	brackets := v.brackets()
	dst = append(dst, brackets[0])
	it := v.From(m, 0)
	for child := it.Next(); child != nil; child = it.Next() {
		if dst = appendRun(dst, m, child, 0); v.tag() == tagFarObject && it.Slot%2 == 1 {
			dst[len(dst)-1] = ':'
		}
	}
	return closeText(dst, brackets[1])
}

func (v Value) brackets() string {
	if v.Kind() == Object {
		return "{}"
	}
	return "[]"
}

// Printer lays text out, also that of containers which its caller makes up.
type Printer struct {
	Text                   []byte
	Indent, Newline, Space []byte
	// Limit is the length of Text beyond which the printer leaves things out.
	Limit int

	depth int
	empty bool // the innermost open container has no item yet
}

// Full reports whether the text has passed its limit, and so is of no use.
func (p *Printer) Full() bool { return len(p.Text) > p.Limit }

// Open starts a container.
func (p *Printer) Open(bracket byte) {
	p.Text, p.depth, p.empty = append(p.Text, bracket), p.depth+1, true
}

// Item starts an element.
func (p *Printer) Item() {
	if !p.empty {
		p.Text = append(p.Text, ',')
	}
	p.empty = false
	p.breakLine()
}

// Key starts a member, given its key's canonical text.
func (p *Printer) Key(text []byte) {
	if p.Item(); !p.Full() {
		p.Text = append(append(append(append(p.Text, '"'), text...), '"', ':'), p.Space...)
	}
}

// Close ends a container.
func (p *Printer) Close(bracket byte) {
	if p.depth--; !p.empty {
		p.breakLine()
	}
	p.Text, p.empty = append(p.Text, bracket), false
}

func (p *Printer) breakLine() {
	if len(p.Newline) > 0 && !p.Full() {
		p.Text = append(p.Text, p.Newline...)
	}
	for i := 0; len(p.Indent) > 0 && i < p.depth && !p.Full(); i++ {
		p.Text = append(p.Text, p.Indent...)
	}
}

// Value prints a value.
func (p *Printer) Value(m *arena.Mem, v Value) {
	if p.Full() {
		return
	}
	if len(p.Indent)+len(p.Newline)+len(p.Space) == 0 || v.Kind() < Array {
		p.Text = AppendText(p.Text, m, v)
		return
	}
	p.Open(v.brackets()[0])
	it := v.From(m, 0)
	for child := it.Next(); child != nil && !p.Full(); child = it.Next() {
		if v.Kind() == Object {
			p.Key(child.Text(m))
			child = it.Next()
		} else {
			p.Item()
		}
		p.Value(m, child)
	}
	p.Close(v.brackets()[1])
}
