package display

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/sorrel-db/sorrel/internal/remote"
)

// Format is a way to write replies. Each matches redis-cli's of that name.
type Format int

// The formats.
const (
	Formatted Format = iota
	Raw
	CSV
	JSON
	QuotedJSON
)

// Style is a format with its options.
type Style struct {
	Format Format
	// Readable keeps UTF-8 text as it is in Formatted strings.
	Readable bool
	// Between separates the elements of a Raw reply, and After ends one.
	Between, After string
}

// Render returns a reply with the end of its last line.
func (s Style) Render(r remote.Reply) string {
	p := printer{Style: s}
	switch s.Format {
	case Formatted:
		p.formatted(r, 0)
		return p.String()
	case Raw:
		p.raw(r)
		return p.String() + s.After
	case CSV:
		p.csv(r)
	default:
		p.json(r)
	}
	return p.String() + "\n"
}

type printer struct {
	Style
	strings.Builder
}

func (p *printer) put(parts ...string) {
	for _, part := range parts {
		p.WriteString(part)
	}
}

// Text returns a scalar's bytes, without the prefix that names a verbatim string's format.
func Text(r remote.Reply) string {
	if r.Kind == remote.Verbatim && len(r.Text) >= 4 {
		return r.Text[4:]
	}
	return r.Text
}

func truth(r remote.Reply) string { return strconv.FormatBool(r.Text == "t") }

func (p *printer) formatted(r remote.Reply, indent int) {
	switch {
	case r.IsAggregate():
		p.numbered(r, indent)
	case r.Nil:
		p.put("(nil)\n")
	case r.IsError():
		p.put("(error) ", r.Text, "\n")
	case r.Kind == remote.Integer:
		p.put("(integer) ", r.Text, "\n")
	case r.Kind == remote.Double:
		p.put("(double) ", r.Text, "\n")
	case r.Kind == remote.BigNumber:
		p.put("(big number) ", r.Text, "\n")
	case r.Kind == remote.Boolean:
		p.put("(", truth(r), ")\n")
	case r.Kind == remote.Bulk:
		p.put(Quote(r.Text, p.Readable), "\n")
	default:
		p.put(Text(r), "\n")
	}
}

// numbered writes an aggregate whose first line has been begun.
func (p *printer) numbered(r remote.Reply, indent int) {
	name, mark, step := "array", ") ", 1
	switch r.Kind {
	case remote.Map:
		name, mark, step = "hash", "# ", 2
	case remote.Set:
		name, mark = "set", "~ "
	case remote.Push:
		name = "push"
	}
	if len(r.Elems) == 0 {
		p.put("(empty ", name, ")\n")
	}
	digits := len(strconv.Itoa(len(r.Elems) / step))
	inner := indent + digits + len(mark)
	for i := 0; i < len(r.Elems); i += step {
		fmt.Fprintf(p, "%*d%s", digits+min(i, 1)*indent, i/step+1, mark)
		if r.Kind == remote.Map {
			key := printer{Style: p.Style}
			key.formatted(r.Elems[i], inner)
			if p.put(strings.TrimSuffix(key.String(), "\n"), " => "); spansLines(r.Elems[i+1]) {
				p.put("\n", strings.Repeat(" ", inner))
			}
		}
		p.formatted(r.Elems[i+step-1], inner)
	}
}

func spansLines(r remote.Reply) bool {
	n := len(r.Elems)
	if r.Kind == remote.Map && n == 2 || n == 1 {
		return spansLines(r.Elems[n-1])
	}
	return n > 1
}

func (p *printer) raw(r remote.Reply) {
	switch {
	case r.IsError():
		p.put(r.Text, "\n")
	case r.Kind == remote.Boolean:
		p.put("(", truth(r), ")")
	default:
		p.put(Text(r))
	}
	for i, elem := range r.Elems {
		if r.Kind == remote.Map && i%2 == 1 {
			p.put(" ")
		} else if i > 0 {
			p.put(p.Between)
		}
		p.raw(elem)
	}
}

func (p *printer) csv(r remote.Reply) {
	switch {
	case r.IsAggregate():
		for i, elem := range r.Elems {
			if i > 0 {
				p.put(",")
			}
			p.csv(elem)
		}
	case r.Nil:
		p.put("NULL")
	case r.IsError():
		p.put("ERROR,", Quote(r.Text, false))
	default:
		p.put(scalar(r, func(text string) string { return Quote(text, false) }))
	}
}

// scalar returns a number or a truth value bare, and anything else quoted.
func scalar(r remote.Reply, quote func(string) string) string {
	switch r.Kind {
	case remote.Integer, remote.Double, remote.BigNumber:
		return r.Text
	case remote.Boolean:
		return truth(r)
	}
	return quote(Text(r))
}

func (p *printer) json(r remote.Reply) {
	switch {
	case r.Kind == remote.Map:
		p.put("{")
		for i := 0; i < len(r.Elems); i += 2 {
			key := printer{Style: p.Style}
			key.json(r.Elems[i])
			name := key.String()
			if !strings.HasPrefix(name, `"`) {
				name = jsonString(name)
			}
			p.put(strings.Repeat(",", min(i, 1)), name, ":")
			p.json(r.Elems[i+1])
		}
		p.put("}")
	case r.IsAggregate():
		p.put("[")
		for i, elem := range r.Elems {
			p.put(strings.Repeat(",", min(i, 1)))
			p.json(elem)
		}
		p.put("]")
	case r.Nil:
		p.put("null")
	case r.IsError():
		p.put("error:", p.jsonText(r.Text))
	default:
		p.put(scalar(r, p.jsonText))
	}
}

func (p *printer) jsonText(text string) string {
	if p.Format == QuotedJSON {
		quoted := Quote(text, false)
		text = quoted[1 : len(quoted)-1]
	}
	return jsonString(text)
}

// jsonString keeps bytes that are not UTF-8, which encoding/json would replace.
func jsonString(text string) string {
	const special, letters = "\"\\\n\r\t\b\f", `"\nrtbf`
	out := []byte{'"'}
	for _, b := range []byte(text) {
		if i := strings.IndexByte(special, b); i >= 0 {
			out = append(out, '\\', letters[i])
		} else if b < ' ' {
			out = fmt.Appendf(out, `\u%04x`, b)
		} else {
			out = append(out, b)
		}
	}
	return string(append(out, '"'))
}
