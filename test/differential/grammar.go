package differential

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"

	"github.com/sorrel-db/sorrel/test/client"
)

// A pattern produces random arguments. Its notation is in docs/testing.md.
type pattern func(e *expansion) []string

// expansion is the state of one use of a template.
type expansion struct {
	random *rand.Rand
	bound  map[string][]string // What {name=pool} drew.
	count  int                 // The repetitions of the latest #[...] group.
}

func (e *expansion) between(low, high int) int { return low + e.random.IntN(high-low+1) }

var (
	placeholder  = regexp.MustCompile(`^\{(?:(\w+)=)?(?:(-?\d{1,9})\.\.(-?\d{1,9})|([a-z]\w*))\}`)
	repeatSuffix = regexp.MustCompile(`^(?:\.\.\.|\*#|\*(\d{1,5})(?:\.\.(\d{1,5}))?)`)
	bareWord     = regexp.MustCompile(`^[^ "{}\[\]()|;]+`)
)

// scanner parses one line. It remembers its first error, so that callers check once.
// A pool is defined before its use, which rules out endless expansion.
type scanner struct {
	rest  string
	pools map[string]pattern
	bound map[string]bool
	err   error
}

func (s *scanner) fail(err error) {
	if s.err == nil {
		s.err = err
	}
	s.rest = ""
}

// accept skips spaces, and the token too if it comes next.
func (s *scanner) accept(token string) (found bool) {
	s.rest, found = strings.CutPrefix(strings.TrimLeft(s.rest, " "), token)
	return found
}

func (s *scanner) match(re *regexp.Regexp) []string {
	groups := re.FindStringSubmatch(s.rest)
	if groups != nil {
		s.rest = s.rest[len(groups[0]):]
	}
	return groups
}

// markers passes each leading @word to mark.
func (s *scanner) markers(mark func(string) error) {
	for s.accept("@") {
		var word string
		word, s.rest, _ = strings.Cut(s.rest, " ")
		if err := mark("@" + word); err != nil {
			s.fail(err)
		}
	}
}

func (s *scanner) finish() error {
	if s.rest != "" {
		s.fail(fmt.Errorf("unexpected %s", s.rest))
	}
	return s.err
}

func (s *scanner) alternatives() pattern {
	choices := []pattern{s.sequence()}
	for s.accept("|") {
		choices = append(choices, s.sequence())
	}
	return func(e *expansion) []string { return choices[e.random.IntN(len(choices))](e) }
}

func (s *scanner) sequence() pattern {
	var items []pattern
	for s.accept("") && s.rest != "" && !strings.ContainsAny(s.rest[:1], "|]);") {
		switch {
		case s.accept("#["):
			items = append(items, s.group("]", 1, true))
		case s.accept("["):
			items = append(items, s.group("]", 0, false))
		case s.accept("("):
			items = append(items, s.group(")", 1, false))
		default:
			items = append(items, s.word())
		}
	}
	if len(items) == 0 {
		s.fail(errors.New("empty command, group or alternative"))
	}
	return func(e *expansion) []string {
		var args []string
		for _, item := range items {
			args = append(args, item(e)...)
		}
		return args
	}
}

func (s *scanner) group(closer string, least int, counted bool) pattern {
	body := s.alternatives()
	if !s.accept(closer) {
		s.fail(fmt.Errorf("missing %s", closer))
	}
	times := s.repetitions(least)
	return func(e *expansion) []string {
		var args []string
		n := times(e)
		if counted {
			e.count, args = n, []string{strconv.Itoa(n)}
		}
		for range n {
			args = append(args, body(e)...)
		}
		return args
	}
}

func (s *scanner) repetitions(least int) func(*expansion) int {
	low, high := least, 1
	switch suffix := s.match(repeatSuffix); {
	case suffix == nil:
	case suffix[0] == "*#":
		return func(e *expansion) int { return e.count }
	case suffix[0] == "...":
		high = 3
	case suffix[2] == "":
		low, high = s.bounds(suffix[1], suffix[1])
	default:
		low, high = s.bounds(suffix[1], suffix[2])
	}
	return func(e *expansion) int { return e.between(low, high) }
}

func (s *scanner) bounds(from, to string) (low, high int) {
	low, errLow := strconv.Atoi(from)
	high, errHigh := strconv.Atoi(to)
	if errLow != nil || errHigh != nil || low > high {
		s.fail(fmt.Errorf("bad range %s..%s", from, to))
	}
	return low, high
}

// word parses parts that have no space between them, which join into one argument.
func (s *scanner) word() pattern {
	var parts []pattern
	for part := s.part(); part != nil; part = s.part() {
		parts = append(parts, part)
	}
	switch len(parts) {
	case 0:
		s.fail(fmt.Errorf("malformed placeholder at %s", s.rest))
	case 1:
		return parts[0] // On its own, a pool may give several arguments.
	}
	return func(e *expansion) []string {
		var texts []string
		for _, part := range parts {
			texts = append(texts, part(e)...)
		}
		return []string{strings.Join(texts, "")}
	}
}

func (s *scanner) part() pattern {
	var text string
	if groups := s.match(placeholder); groups != nil {
		return s.bind(groups[1], s.source(groups[2], groups[3], groups[4]))
	} else if groups := s.match(bareWord); groups != nil {
		text = groups[0]
	} else if strings.HasPrefix(s.rest, `"`) {
		var err error
		if text, s.rest, err = client.CutQuoted(s.rest); err != nil {
			s.fail(err)
		}
	} else {
		return nil
	}
	return func(*expansion) []string { return []string{text} }
}

func (s *scanner) source(from, to, name string) pattern {
	switch {
	case name == "":
		low, high := s.bounds(from, to)
		return func(e *expansion) []string { return []string{strconv.Itoa(e.between(low, high))} }
	case s.bound[name]:
		return func(e *expansion) []string { return e.bound[name] }
	case s.pools[name] == nil:
		s.fail(fmt.Errorf("no pool named %s is defined above or in %s", name, sharedPools))
	}
	return s.pools[name]
}

func (s *scanner) bind(name string, source pattern) pattern {
	if name == "" {
		return source
	}
	s.bound[name] = true
	return func(e *expansion) []string {
		e.bound[name] = source(e)
		return e.bound[name]
	}
}
