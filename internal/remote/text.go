package remote

import (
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

// Format renders a command on one line, quoting the arguments that need it.
func Format(args []string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = quoteIfNeeded(arg, " ;")
	}
	return strings.Join(words, " ")
}
