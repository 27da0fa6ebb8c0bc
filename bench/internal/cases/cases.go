// Package cases declares a small and a large case for every data command. They are lines of
// the files in data, whose format bench/README.md describes. It opens no sockets. Only the
// bench command may use it.
package cases

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/sorrel-db/sorrel/bench/internal/workload"
)

//go:embed data
var files embed.FS

// Catalog is all cases, and the reason for each command that has none.
type Catalog struct {
	Sections []*Section
	Skipped  map[string]string
}

// Section is a data set and the cases that run on it, in order.
type Section struct {
	Name string
	// Module names the one that Redis needs for these commands, such as BLOOM.
	Module string
	Cases  []Case
	// keys is the number of small collections, and large the size of a large one.
	keys, large int
	fills       []fill
}

// A fill runs once for each key or, if each is set, once for each of its elements.
type fill struct {
	command
	each bool
}

// Case is a step of one command, or of several that together leave the data as it was.
type Case struct {
	Name string
	// Linear allows the time to grow with the input. Otherwise it is constant or logarithmic.
	Linear bool
	// SmallOnly marks a case that does not depend on the size.
	SmallOnly bool
	// Ordered says that the steps must arrive in order.
	Ordered  bool
	number   int
	commands []command
	// question is asked of each server first, if the commands use its reply.
	question command
}

// Load parses the files.
func Load() (*Catalog, error) {
	names, err := fs.Glob(files, "data/*.txt")
	if err != nil {
		return nil, err
	}
	p := parser{Catalog: Catalog{Skipped: map[string]string{}}}
	for _, name := range names {
		text, err := files.ReadFile(name)
		if err != nil {
			return nil, err
		}
		for i, line := range strings.Split(string(text), "\n") {
			if err := p.line(strings.TrimSpace(line)); err != nil {
				return nil, fmt.Errorf("%s:%d: %w", name, i+1, err)
			}
		}
	}
	return &p.Catalog, nil
}

type parser struct {
	Catalog
	question command
}

func (p *parser) line(line string) (err error) {
	kind, rest, _ := strings.Cut(line, " ")
	switch {
	case kind == "" || kind == "#":
		return nil
	case kind == "skip":
		names, reason, _ := strings.Cut(rest, ": ")
		for name := range strings.SplitSeq(names, ", ") {
			p.Skipped[name] = reason
		}
		return nil
	case kind == "=":
		return p.open(rest)
	case len(p.Sections) == 0:
		return errors.New("no section has begun")
	}
	s := p.Sections[len(p.Sections)-1]
	switch kind {
	case "key", "each":
		f := fill{each: kind == "each"}
		f.command, err = parseCommand(rest)
		s.fills = append(s.fills, f)
	case "ask":
		p.question, err = parseCommand(rest)
	case "1", "n", "-":
		err = p.addCase(s, Case{Linear: kind == "n", SmallOnly: kind == "-"}, rest)
	default:
		err = fmt.Errorf("no line begins with %q", kind)
	}
	return err
}

func (p *parser) open(header string) (err error) {
	name, options, _ := strings.Cut(header, " ")
	s := &Section{Name: name, keys: 50_000, large: 100_000}
	p.Sections = append(p.Sections, s)
	for _, option := range strings.Fields(options) {
		switch name, value, _ := strings.Cut(option, "="); name {
		case "module":
			s.Module = value
		case "keys":
			s.keys, err = strconv.Atoi(value)
		case "large":
			s.large, err = strconv.Atoi(value)
		default:
			err = fmt.Errorf("unknown option %q", name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *parser) addCase(s *Section, c Case, text string) error {
	text, label, _ := strings.Cut(text, " # ")
	for part := range strings.SplitSeq(text, "; ") {
		cmd, err := parseCommand(part)
		if err != nil {
			return err
		}
		c.commands = append(c.commands, cmd)
	}
	var names []string
	for _, cmd := range c.commands {
		names = append(names, strings.ToLower(cmd.words[0]))
	}
	c.Name = s.Name + "/" + strings.Join(slices.Compact(names), "+")
	if label != "" {
		c.Name += "-" + label
	}
	if strings.Contains(text, "{reply") {
		c.question = p.question
	}
	c.number, c.Ordered = len(s.Cases), strings.Contains(text, "{serial}")
	s.Cases = append(s.Cases, c)
	return nil
}

// Small is many collections of ten elements.
func (s *Section) Small() workload.Shape {
	return workload.Shape{Name: "small", Keys: s.keys, Elements: repeats}
}

// Large is two large collections, which have half of their members in common.
func (s *Section) Large(scale float64) workload.Shape {
	return workload.Shape{Name: "large", Keys: 2, Elements: max(repeats, int(float64(s.large)*scale))}
}

// Data returns what must be loaded, in order.
func (s *Section) Data(h workload.Shape) (sets []workload.Dataset) {
	for _, f := range s.fills {
		elements, chunk := 1, 1
		if f.each {
			elements = h.Elements
		}
		if f.each && len(f.tail) > 0 {
			chunk = 100
		}
		perKey := (elements + chunk - 1) / chunk
		sets = append(sets, workload.Dataset{Steps: h.Keys * perKey, Fill: func(step *workload.Step) {
			key, first := step.Index/perKey, step.Index%perKey*chunk
			at := place{step: step, shape: h}
			step.Do(f.expand(&at, min(chunk, elements-first), func(i int) { at.key, at.element = key, first+i })...)
		}})
	}
	return sets
}

// Question returns the command whose reply the case's steps contain, or nil.
func (c Case) Question(h workload.Shape) []string {
	return c.question.expand(&place{shape: h}, 0, func(int) {})
}

// Step returns the case's step. All of its commands pick the same key and element.
func (c Case) Step(h workload.Shape, reply []string) func(*workload.Step) {
	return func(step *workload.Step) {
		at := place{step: step, shape: h, reply: reply, number: c.number}
		key, element := step.Pick(h.Keys), step.Pick(h.Elements)
		for _, cmd := range c.commands {
			step.Do(cmd.expand(&at, repeats, func(i int) {
				const stride = 7919 // a prime, so that the repeats differ and lie apart
				at.key, at.element = key, (element+i*stride)%h.Elements
				at.repeat = i
			})...)
		}
	}
}
