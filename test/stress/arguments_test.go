package stress

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/rdb"
)

// choices is a source of randomness that a fuzzer steers: each draw depends on one byte of its
// input, and on the seed once those are used up.
type choices struct {
	input []byte
	rest  rand.Source
}

func (c *choices) Uint64() uint64 {
	if len(c.input) == 0 {
		return c.rest.Uint64()
	}
	b := c.input[0]
	c.input = c.input[1:]
	return rand.NewPCG(uint64(b), 0).Uint64()
}

// inventor makes up arguments.
type inventor struct {
	rng      *rand.Rand
	values   map[string][]string
	rewrites map[string]*strings.Replacer
	phrases  map[string]string
	keys     []string
	cmd      *engine.Command
}

func (v *inventor) oneIn(n int) bool { return v.rng.IntN(n) == 0 }

// command returns a call that follows the row's syntax, with a flaw or two in some.
func (v *inventor) command(cmd *engine.Command) []string {
	v.cmd = cmd
	name, syntax := strings.Split(cmd.FullName(), "|"), cmd.Syntax
	if rewrite := v.rewrites[cmd.Group()]; rewrite != nil {
		syntax = rewrite.Replace(syntax)
	}
	// What says where or what to act on stays as the test has chosen it.
	if fixed, ok := v.phrases["start of "+cmd.FullName()]; ok {
		name = append(name, v.sequence(parseSyntax(fixed))...)
		syntax = v.phrases["rest of "+cmd.FullName()]
	}
	args := v.sequence(parseSyntax(syntax))
	for len(args) > 0 && v.oneIn(3) {
		args = v.spoil(args)
	}
	if cmd.FullName() == "config|set" { // A second pair could name any setting.
		args = args[:min(len(args), 1)]
	}
	return append(name, args...)
}

func (v *inventor) sequence(terms []term) (args []string) {
	for i := 0; i < len(terms); i++ {
		if length, width := countedList(terms[i:]); length > 0 {
			list := v.sequence(terms[i+1 : i+1+length])
			args = append(append(args, strconv.Itoa(len(list)/width)), list...)
			i += length
			continue
		}
		t := terms[i]
		if t.word != "" {
			args = append(args, v.word(t)...)
			continue
		}
		// The more options a command has, the rarer each, or hardly any call would be valid.
		for take := !t.optional || v.oneIn(2+len(terms)/6); take; take = t.repeats && v.oneIn(2) {
			args = append(args, v.sequence(pick(v.rng, t.choices...))...)
		}
	}
	return args
}

func (v *inventor) word(t term) []string {
	if !t.isValue() {
		return []string{strings.TrimPrefix(t.word, "'")}
	}
	if phrase, ok := v.phrases[t.word]; ok {
		return v.sequence(parseSyntax(phrase))
	}
	pool := v.values[v.cmd.Group()+" "+t.word]
	if pool == nil {
		pool = v.values[t.word]
	}
	switch {
	case slices.Contains(v.values["names of keys"], t.word) && pool == nil:
		if pool = v.values[v.cmd.Group()+" key"]; pool == nil || v.oneIn(6) {
			pool = v.keys
		}
	case pool == nil && v.oneIn(5):
		pool = v.values["edge"]
	case pool == nil:
		pool = v.values["integer"]
	case t.word == "serialized-value" && !v.oneIn(4):
		return []string{v.damagePayload(pick(v.rng, pool...))}
	case slices.Contains(v.values["names of texts"], t.word) && v.oneIn(3):
		return []string{v.damage(pick(v.rng, pool...), pool)}
	}
	return []string{pick(v.rng, pool...)}
}

// spoil replaces, drops, repeats or moves arguments.
func (v *inventor) spoil(args []string) []string {
	i, j := v.rng.IntN(len(args)), v.rng.IntN(len(args))
	switch v.rng.IntN(10) {
	case 0:
		return slices.Delete(args, i, i+1)
	case 1:
		return args[:i]
	case 2:
		return slices.Concat(args, args[min(i, j):max(i, j)+1])
	case 3:
		args[i], args[j] = args[j], args[i]
	case 4:
		args[i] = v.damage(args[i], args)
	case 5, 6:
		args[i] = pick(v.rng, v.values["junk"]...)
	default:
		for range args { // a number, if there is one
			if _, err := strconv.ParseFloat(args[i], 64); err != nil {
				i = (i + 1) % len(args)
			}
		}
		args[i] = pick(v.rng, v.values[pick(v.rng, "edge", "edge", "odd float")]...)
	}
	return args
}

// damage cuts a text, joins it with another, or puts a sign or a number into it.
func (v *inventor) damage(text string, others []string) string {
	at := v.rng.IntN(len(text) + 1)
	switch other := pick(v.rng, others...); v.rng.IntN(6) {
	case 0:
		return text[:at]
	case 1:
		return text + pick(v.rng, " ", "|", " -", "", " && ") + other
	case 2:
		return text[:at] + other[v.rng.IntN(len(other)+1):]
	case 3:
		return text[:at] + strings.Repeat(pick(v.rng, v.values["sign"]...), pick(v.rng, 1, 1, 2, 300)) + text[at:]
	}
	if digit := strings.IndexAny(text[at:], "0123456789"); digit >= 0 {
		return text[:at+digit] + pick(v.rng, v.values[pick(v.rng, "edge", "odd float")]...) + text[at+digit+1:]
	}
	return text[:at] + text[min(at+1, len(text)):]
}

// damagePayload changes a DUMP payload and mends its checksum, so that it reaches the decoder.
func (v *inventor) damagePayload(payload string) string {
	const versionBytes, checksumBytes = 2, 8
	end := len(payload) - versionBytes - checksumBytes
	body := []byte(payload[:end])
	for again := true; again && len(body) > 0; again = v.oneIn(3) {
		switch at := v.rng.IntN(min(len(body), pick(v.rng, 40, 200, len(body)))); v.rng.IntN(5) {
		case 0:
			body = slices.Delete(body, at, at+1)
		case 1: // a length of 64 bits
			body = slices.Replace(body, at, at+1, binary.BigEndian.AppendUint64([]byte{0x81}, 1<<v.rng.IntN(65)-uint64(v.rng.IntN(2)))...)
		case 2:
			body[at] = pick[byte](v.rng, 0, 1, 0x3f, 0x7f, 0x80, 0xff)
		default:
			body[at] ^= 1 << v.rng.IntN(8)
		}
	}
	body = append(body, payload[end:end+versionBytes]...)
	return string(binary.LittleEndian.AppendUint64(body, rdb.Checksum(0, body)))
}
