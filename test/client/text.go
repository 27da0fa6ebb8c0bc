package client

import (
	"fmt"
	"strconv"
	"strings"
)

// String renders the reply on one line. Replies that differ in any wire type or byte differ here:
//
//	+OK  -ERR text  :1  "bulk"  $nil  *nil  [a, b]
//	null  ,1.5  #t  (123  !"error"  ="txt:text"  {k: v}  ~[a, b]  >[a, b]  |{k: v} value
func (r Reply) String() string {
	var out strings.Builder
	r.render(&out, "")
	return out.String()
}

// render quotes the text of a one-line type if it holds one of the delimiters.
func (r Reply) render(out *strings.Builder, delimiters string) {
	if len(r.Attrs) > 0 {
		renderElems(out, "|{", r.Attrs, ": ", "} ")
	}
	prefix := string(rune(r.Kind))
	switch {
	case r.Kind == Null:
		out.WriteString("null")
	case r.Nil:
		out.WriteString(prefix + "nil")
	case r.Kind == Array:
		renderElems(out, "[", r.Elems, ", ", "]")
	case r.Kind == Map:
		renderElems(out, "{", r.Elems, ": ", "}")
	case r.IsAggregate():
		renderElems(out, prefix+"[", r.Elems, ", ", "]")
	case r.Kind == Bulk:
		out.WriteString(strconv.QuoteToASCII(r.Text))
	case r.Kind == BulkError || r.Kind == Verbatim:
		out.WriteString(prefix + strconv.QuoteToASCII(r.Text))
	default:
		out.WriteString(prefix + quoteIfNeeded(r.Text, delimiters))
	}
}

func renderElems(out *strings.Builder, open string, elems []Reply, withinPair, end string) {
	out.WriteString(open)
	for i, elem := range elems {
		if i%2 == 1 {
			out.WriteString(withinPair)
		} else if i > 0 {
			out.WriteString(", ")
		}
		elem.render(out, ",:[]{}")
	}
	out.WriteString(end)
}

func quoteIfNeeded(text, delimiters string) string {
	quoted := strconv.QuoteToASCII(text)
	if text == "" || len(quoted) != len(text)+2 || strings.HasSuffix(text, " ") || strings.ContainsAny(text, delimiters) {
		return quoted
	}
	return text
}

// Format renders a command on one line, in the notation of transcripts.
func Format(args []string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = quoteIfNeeded(arg, " ;")
	}
	return strings.Join(words, " ")
}

// CutQuoted reads the Go string literal in double quotes that text starts with.
// A suffix *N repeats it, so that "x"*70 is a value of 70 bytes.
func CutQuoted(text string) (value, rest string, err error) {
	const maxBytes = 16 << 20
	literal, err := strconv.QuotedPrefix(text)
	if err == nil {
		value, err = strconv.Unquote(literal)
	}
	if err != nil {
		return "", "", fmt.Errorf("malformed quoted string at %.40s", text)
	}
	count, repeated := strings.CutPrefix(text[len(literal):], "*")
	if !repeated {
		return value, count, nil
	}
	rest = strings.TrimLeft(count, "0123456789")
	times, err := strconv.Atoi(count[:len(count)-len(rest)])
	if err != nil || times > maxBytes/max(len(value), 1) {
		return "", "", fmt.Errorf("missing or too large count after %s*", literal)
	}
	return strings.Repeat(value, times), rest, nil
}
