package catalog

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"
)

// maxNesting bounds the depth of brackets in a syntax.
const maxNesting = 16

// The kinds of argument, as COMMAND DOCS names them.
const (
	kindValue  = "string"
	kindToken  = "pure-token"
	kindChoice = "oneof"
	kindBlock  = "block"
)

// argument is a node of the tree that a command's Syntax describes.
type argument struct {
	kind  string
	name  string
	token string // the literal word that comes first
	parts []argument

	optional, multiple bool
	multipleToken      bool // the token comes again with each repetition
}

var symbols = regexp.MustCompile(`[\[\]<>|]|[^\[\]<>|\s]+`)

// syntaxParser holds the symbols that are yet to be read.
type syntaxParser struct {
	rest []string
	err  error
}

// parseSyntax returns the arguments that an engine.Command's Syntax spells.
func parseSyntax(syntax string) ([]argument, error) {
	p := syntaxParser{rest: symbols.FindAllString(syntax, -1)}
	items, repeats := p.sequence(0)
	if len(p.rest) > 0 {
		p.fail(fmt.Errorf("unexpected %q", p.rest[0]))
	}
	if p.err != nil {
		return nil, p.err
	}
	if repeats {
		items[len(items)-1].multiple = true
	}
	return bindTokens(items), nil
}

func (p *syntaxParser) fail(err error) {
	if p.err == nil {
		p.err, p.rest = err, nil
	}
}

func (p *syntaxParser) take(symbol string) bool {
	if len(p.rest) == 0 || p.rest[0] != symbol {
		return false
	}
	p.rest = p.rest[1:]
	return true
}

// sequence reads items up to a bar or a closing bracket, and reports whether they end in dots.
func (p *syntaxParser) sequence(depth int) (items []argument, repeats bool) {
	for len(p.rest) > 0 && !strings.ContainsAny(p.rest[0], "]>|") {
		if repeats {
			items[len(items)-1].multiple, repeats = true, false
		}
		switch word := p.rest[0]; {
		case p.take("["):
			items = p.group(items, "]", depth+1)
		case p.take("<"):
			items = p.group(items, ">", depth+1)
		case p.take("..."):
			if repeats = len(items) > 0; !repeats {
				p.fail(errors.New("dots follow nothing"))
			}
		case word == strings.ToUpper(word):
			items, p.rest = append(items, argument{kind: kindToken, name: strings.ToLower(word), token: word}), p.rest[1:]
		default:
			items, p.rest = append(items, argument{kind: kindValue, name: word}), p.rest[1:]
		}
	}
	return items, repeats
}

// group reads what is in brackets, and adds it to the items before it.
func (p *syntaxParser) group(before []argument, closing string, depth int) []argument {
	if depth > maxNesting {
		p.fail(errors.New("brackets are nested too deeply"))
	}
	var items, choices []argument
	var repeats bool
	for more := true; more; more = p.take("|") {
		if items, repeats = p.sequence(depth); len(items) == 0 {
			p.fail(errors.New("a choice is empty"))
			return before
		}
		choices = append(choices, join(items))
	}
	if !p.take(closing) {
		p.fail(fmt.Errorf("%q is missing", closing))
	}
	group := choices[0]
	if len(choices) > 1 {
		group = aggregate(kindChoice, choices)
	}
	if repeats {
		group = repeated(group)
	}
	// "a b [a b ...]" is one argument that occurs at least once.
	if start := len(before) - len(items); repeats && closing == "]" && len(choices) == 1 && start >= 0 && reflect.DeepEqual(before[start:], items) {
		return append(before[:start], group)
	}
	group.optional = group.optional || closing == "]"
	return append(before, group)
}

func repeated(a argument) argument {
	if a.multiple {
		a = aggregate(kindBlock, []argument{a})
	}
	a.multiple, a.multipleToken = true, a.token != ""
	return a
}

// join makes one argument of a sequence.
func join(items []argument) argument {
	if items = bindTokens(items); len(items) == 1 {
		return items[0]
	}
	return aggregate(kindBlock, items)
}

func aggregate(kind string, parts []argument) argument {
	return argument{kind: kind, name: parts[0].name + "-" + kind, parts: parts}
}

// bindTokens makes each literal word the token of the argument that has to follow it.
func bindTokens(items []argument) (bound []argument) {
	for _, item := range items {
		if n := len(bound); n > 0 && item.token == "" && !item.optional {
			if last := bound[n-1]; last.kind == kindToken && !last.optional && !last.multiple {
				item.token, bound = last.token, bound[:n-1]
			}
		}
		bound = append(bound, item)
	}
	return bound
}
