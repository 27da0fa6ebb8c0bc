package query

import (
	"strings"

	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/search/protocol"
	"github.com/sorrel-db/sorrel/internal/search/schema"
)

const errEmptyNotIndexed = resp.Error("Use `INDEXEMPTY` in field creation in order to index and query for empty strings")

// primary reads a clause about the words of text fields.
func (p *parser) primary() *Node {
	c := p.next()
	switch {
	case c == '"' || c == '\'':
		return p.phrase(p.quotation())
	case c == '%':
		return p.fuzzy()
	case p.Dialect > 1 && p.sees("w'") && p.closing(p.at+1) >= 0:
		p.at++
		return p.pattern(Wildcard, fold(p.quotation()))
	case p.Dialect > 1 && p.atCall("ismissing"):
		return p.missing()
	}
	leading := p.take("*")
	if leading && p.Dialect > 1 && !p.atWord() && !p.sees("$") && !p.sees(`"`) {
		return p.node(All)
	}
	spelling, literal := p.operand()
	if op := affix(leading, p.take("*")); op != Term {
		if !literal {
			spelling = unescape(spelling)
		}
		return p.affixed(op, fold(spelling))
	}
	if literal {
		return p.literal(spelling)
	}
	return p.words(spelling, false)
}

func affix(leading, trailing bool) Op {
	switch {
	case leading && trailing:
		return Infix
	case leading:
		return Suffix
	case trailing:
		return Prefix
	}
	return Term
}

// operand takes a word as it is spelt, or the literal text of a parameter or a negative number.
func (p *parser) operand() (spelling string, literal bool) {
	start := p.at
	if p.Dialect > 1 && p.sees("$") {
		return string(p.param()), true
	}
	if p.sees(`"`) {
		return p.quotation(), false
	}
	negative := p.take("-")
	word := p.word()
	if word == "" {
		p.at = start
		p.syntax()
		return "", false
	}
	if strings.Trim(word, "0123456789") == "" && p.sees(".") && isDigit(p.ahead(1)) {
		p.at++
		p.word()
	} else if !negative {
		return word, false
	}
	return p.source[start:p.at], negative
}

// param takes a $name and returns its value.
func (p *parser) param() []byte {
	p.expect("$")
	name := unescape(p.word())
	value, found := p.Params[name]
	if name == "" {
		p.syntax()
	} else if !found {
		p.fail(protocol.Errorf("No such parameter `%s`", excerpt(name)))
	}
	if p.paramBytes += len(value); p.paramBytes > maxParamBytes {
		p.fail(protocol.Errorf("The query's parameters come to more than %d bytes", maxParamBytes))
		return nil
	}
	return value
}

func (p *parser) term(word string, verbatim bool) *Node {
	n := p.node(Term)
	n.Text, n.Verbatim = word, verbatim
	return n
}

// literal makes one term of a parameter, which needs no escapes, unless its script has no spaces.
func (p *parser) literal(value string) *Node {
	if value == "" {
		return p.empty()
	}
	if !strings.ContainsFunc(value, func(r rune) bool { return r == '\\' || isSeparator(r) }) {
		return p.words(value, false)
	}
	return p.term(fold(value), false)
}

// words cuts a spelling up as a document's text is. Several words have to be adjacent.
func (p *parser) words(spelling string, verbatim bool) *Node {
	stop := p.Schema.StopWords
	if p.NoStopWords {
		stop = nil
	}
	var first *Node
	var terms []*Node
	for p.tokenizer.Reset([]byte(spelling), stop); p.err == nil && p.tokenizer.Next(); {
		n := p.term(string(p.tokenizer.Term), verbatim)
		if first == nil {
			first = n
			continue
		}
		if terms == nil {
			terms = append(terms, first)
		}
		first.Verbatim, n.Verbatim, terms = true, true, append(terms, n)
	}
	if terms == nil {
		return first
	}
	return p.node(Phrase, terms...)
}

func (p *parser) phrase(spelling string) *Node {
	if p.Dialect > 1 && p.take("*") {
		return p.affixed(Prefix, fold(unescape(spelling)))
	}
	if spelling == "" {
		if p.Dialect == 1 {
			p.syntax()
		}
		return p.empty()
	}
	n := p.words(spelling, true)
	if n != nil && n.Op == Term && p.Dialect > 1 {
		return p.node(Phrase, n)
	}
	return n
}

func (p *parser) empty() *Node {
	if p.scope != schema.Everywhere() && !p.scope.Meets(p.Schema.TextMask(func(f *schema.Field) bool { return f.IndexEmpty })) {
		p.fail(errEmptyNotIndexed)
	}
	return p.term("", true)
}

// affixed makes a clause for part of a word. In a script without spaces that is a phrase.
func (p *parser) affixed(op Op, part string) *Node {
	if !strings.ContainsFunc(part, func(r rune) bool { return r == '\\' || isSeparator(r) }) {
		if p.tokenizer.Reset([]byte(part), nil); p.tokenizer.Next() && p.tokenizer.End < len(part) {
			return p.words(part, true)
		}
	}
	return p.pattern(op, part)
}

func (p *parser) pattern(op Op, text string) *Node {
	if len(text) > MaxPatternBytes {
		p.fail(protocol.Errorf("A pattern has more than %d bytes", MaxPatternBytes))
	}
	n := p.node(op)
	n.Text = text
	return n
}

func (p *parser) fuzzy() *Node {
	distance := 0
	for ; distance < 3 && p.accept("%"); distance++ {
		continue
	}
	p.space()
	word, literal := p.operand()
	if !literal {
		word = unescape(word)
	}
	for range distance {
		p.expect("%")
	}
	n := p.pattern(Fuzzy, fold(word))
	n.Distance = distance
	return n
}

// atCall takes the name of a function, if a parenthesis and a field follow it.
func (p *parser) atCall(name string) bool {
	look := p.scanner
	if !look.keyword(name) || !look.accept("(") || look.space() != '@' {
		return false
	}
	p.at = look.at
	return true
}

func (p *parser) missing() *Node {
	start := p.at
	p.at++
	n := p.node(Missing)
	if n.Field = p.Schema.Field(unescape(p.word())); n.Field == nil {
		p.failAt(start, "Unknown field")
	} else if !n.Field.IndexMissing {
		p.fail(protocol.Errorf("'ismissing' requires field '%s' to be defined with 'INDEXMISSING'", n.Field.Name))
	}
	p.expect(")")
	return n
}

// tags reads what lies between braces.
func (p *parser) tags(f *schema.Field) *Node {
	n := p.node(Tags)
	n.Field = f
	for more := true; more; more = p.accept("|") {
		tag := p.tag()
		if f != nil && !f.CaseSensitive {
			tag.Text = fold(tag.Text)
		}
		if f != nil && tag.Op == Term && tag.Text == "" && !f.IndexEmpty {
			p.fail(errEmptyNotIndexed)
		}
		tag.Verbatim, tag.Fields, n.Children = true, schema.Everywhere(), append(n.Children, tag)
	}
	p.expect("}")
	return n
}

func (p *parser) tag() *Node {
	if p.space(); p.Dialect > 1 && p.sees("w'") && p.closing(p.at+1) >= 0 {
		p.at++
		return p.pattern(Wildcard, p.quotation())
	}
	leading := p.take("*")
	var text string
	switch c := p.ahead(0); {
	case c == '$' && p.Dialect > 1:
		text = string(p.param())
	case c == '"' || c == '\'' && p.atSingleQuote():
		text = unescape(p.quotation())
	default:
		text = p.bareTag()
	}
	if op := affix(leading, p.take("*")); op != Term {
		return p.pattern(op, text)
	}
	return p.term(text, true)
}

// bareTag takes words, between which any white space stands for one space.
func (p *parser) bareTag() string {
	const reserved = `"$%()*:;@[]{|}~`
	var words []string
	for more := true; more; more = p.space() != end && strings.IndexByte(reserved, p.ahead(0)) < 0 {
		start := p.at
		if p.sees("-") && isDigit(p.ahead(1)) {
			p.at++
		}
		if p.bare(reserved + "-"); p.err != nil {
			return ""
		}
		if p.sees("-") {
			p.syntax()
			return ""
		}
		words = append(words, unescape(p.source[start:p.at]))
	}
	return strings.Join(words, " ")
}
