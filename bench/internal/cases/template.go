package cases

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/sorrel-db/sorrel/bench/internal/workload"
)

// repeats is how often a case repeats the arguments after a bar.
const repeats = 10

// A command is a template of arguments, of which those in tail are repeated.
type command struct {
	words      []string
	head, tail []argument
}

// An argument is the concatenation of its parts.
type argument []func(*place) string

// place is what the names in braces stand for.
type place struct {
	step                 *workload.Step
	shape                workload.Shape
	key, element, repeat int
	number               int // of the case
	reply                []string
}

func parseCommand(text string) (c command, err error) {
	c.words = strings.Fields(text)
	list := &c.head
	for _, word := range c.words {
		if word == "|" {
			list = &c.tail
			continue
		}
		arg, err := parseArgument(word)
		if err != nil {
			return c, err
		}
		*list = append(*list, arg)
	}
	if len(c.head) == 0 {
		return c, fmt.Errorf("no command in %q", text)
	}
	return c, nil
}

// parseArgument leaves alone the braces that no letter follows, which are JSON's.
func parseArgument(word string) (arg argument, err error) {
	start := 0
	for i := 0; i+1 < len(word); i++ {
		if word[i] != '{' || word[i+1] < 'a' || word[i+1] > 'z' {
			continue
		}
		inner, _, closed := strings.Cut(word[i+1:], "}")
		name, suffix, _ := strings.Cut(inner, "+")
		offset, err := strconv.Atoi("0" + suffix)
		value := variable(name, offset)
		if value == nil || err != nil || !closed {
			return nil, fmt.Errorf("unknown name {%s}", inner)
		}
		arg = append(arg.with(word[start:i]), value)
		start = i + len(inner) + 2
	}
	return arg.with(word[start:]), nil
}

func (a argument) with(literal string) argument {
	if literal == "" {
		return a
	}
	return append(a, func(*place) string { return literal })
}

// expand returns the arguments with the tail n times. move sets the place for each time.
func (c command) expand(at *place, n int, move func(i int)) (args []string) {
	add := func(list []argument) {
		args = slices.Grow(args, len(list))
		for _, arg := range list {
			text := ""
			for _, part := range arg {
				text += part(at)
			}
			args = append(args, text)
		}
	}
	move(0)
	add(c.head)
	for i := 0; i < n && len(c.tail) > 0; i++ {
		move(i)
		add(c.tail)
	}
	return args
}

// random gives the same picks wherever the key and the element are the same.
func (at *place) random() *workload.Step {
	return &workload.Step{Index: at.key*at.shape.Elements + at.element}
}

func (at *place) member(offset int) string {
	return workload.Member(at.element + offset + at.key%2*at.shape.Elements/2)
}

func (at *place) degrees(picks int) string {
	s, pick := at.random(), 0
	for range picks {
		pick = s.Pick(1_000_000)
	}
	return fmt.Sprintf("40.%06d", pick)
}

func (at *place) vector() string {
	var blob []byte
	for s := at.random(); len(blob) < 64*4; {
		blob = binary.LittleEndian.AppendUint32(blob, math.Float32bits(float32(s.Pick(2000)-1000)/1000))
	}
	return string(blob)
}

func variable(name string, offset int) func(*place) string {
	return map[string]func(*place) string{
		"k":      func(at *place) string { return at.shape.Key((at.key + offset) % at.shape.Keys) },
		"keys":   func(at *place) string { return at.shape.Key((at.key + at.repeat*4999) % at.shape.Keys) },
		"n":      func(at *place) string { return strconv.Itoa(at.shape.Elements + offset) },
		"i":      func(at *place) string { return strconv.Itoa(at.element + offset) },
		"m":      func(at *place) string { return at.member(offset) },
		"v":      func(at *place) string { return at.random().Value(16) },
		"long":   func(at *place) string { return at.random().Value(3 * at.shape.Elements) },
		"x":      func(at *place) string { return strconv.Itoa(at.random().Pick(1_000_000_000)) },
		"f":      func(at *place) string { return strconv.FormatFloat(float64(at.random().Pick(100_000))/100, 'f', 2, 64) },
		"lon":    func(at *place) string { return at.degrees(1) },
		"lat":    func(at *place) string { return at.degrees(2) },
		"vector": (*place).vector,
		"new":    func(at *place) string { return workload.Name("new:", at.step.Index*repeats+at.repeat) },
		"serial": func(at *place) string { return strconv.Itoa(100+at.number) + at.step.Serial() },
		"reply":  func(at *place) string { return at.reply[offset] },
	}[name]
}
