package faults_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"
)

// state is what one object holds. Each kind uses the fields that it needs.
type state struct {
	text   string
	number int64
	// A lock lasts at least until earliest, and at most until latest, in the history's time.
	earliest, latest time.Duration
}

// operation is what a client asks of one object, and what came of it.
type operation struct {
	commands [][]string
	writes   bool
	// step returns the next state, and whether the outcome is possible from this one.
	step func(s state, o *operation) (state, bool)

	client, node int
	call, done   time.Duration
	// result is the last reply's scalars, between commas. Without one, the outcome is unknown.
	result   string
	answered bool
}

func (o *operation) gave(result any) bool { return !o.answered || o.result == fmt.Sprint(result) }

func (o *operation) String() string {
	outcome := "no answer"
	if o.answered {
		outcome = fmt.Sprintf("%q", o.result)
	}
	return fmt.Sprintf("%8.3f %8.3f client %d node %d %.90s: %s", o.call.Seconds(), o.done.Seconds(), o.client, o.node, fmt.Sprint(o.commands), outcome)
}

// model lets a write without an answer take effect wherever it is placed. One that never did is
// placed after all else, as its end is in the far future.
func model() porcupine.Model {
	return porcupine.Model{
		Init: func() any { return state{} },
		Step: func(s, input, _ any) (bool, any) {
			o := input.(*operation)
			next, possible := o.step(s.(state), o)
			return possible, next
		},
	}
}

// kind is a sort of object. unique is a word that no other write uses, and last the client's previous one.
type kind struct {
	name  string
	read  func(key string) *operation
	write func(key, unique, last string, chance *rand.Rand) *operation
}

func reading(shown func(state) any, command ...string) *operation {
	return &operation{commands: [][]string{command}, step: func(s state, o *operation) (state, bool) { return s, o.gave(shown(s)) }}
}

func writing(change func(s *state) (result any), commands ...[]string) *operation {
	return &operation{commands: commands, writes: true, step: func(s state, o *operation) (state, bool) {
		result := change(&s)
		return s, o.gave(result)
	}}
}

func textOf(s state) any { return s.text }

func numberOf(s state) any {
	if s.number == 0 {
		return ""
	}
	return s.number
}

func getText(key string) *operation   { return reading(textOf, "GET", key) }
func getNumber(key string) *operation { return reading(numberOf, "GET", key) }

// kinds returns every kind. No two of the nodes' wall clocks differ by more than skew.
func kinds(skew time.Duration) []kind {
	return []kind{
		{"register", getText, writeRegister},
		{"counter", getNumber, func(key, _, _ string, chance *rand.Rand) *operation {
			by := 1 + chance.Int64N(1000)
			return writing(func(s *state) any { s.number += by; return s.number }, []string{"INCRBY", key, strconv.FormatInt(by, 10)})
		}},
		{"list", func(key string) *operation { return reading(textOf, "LRANGE", key, "0", "-1") }, appendToList},
		{"transaction", readPair, writePair},
		{"script", getText, func(key, unique, _ string, _ *rand.Rand) *operation {
			const swap = `local old = redis.call('GET', KEYS[1]) redis.call('DEL', KEYS[1]) redis.call('APPEND', KEYS[1], ARGV[1]) return old`
			return writing(func(s *state) (old any) { old, s.text = s.text, unique; return old }, []string{"EVAL", swap, "1", key, unique})
		}},
		{"lock", func(key string) *operation { return getNumber(key + ":token") }, func(key, unique, last string, chance *rand.Rand) *operation {
			if last != "" && chance.IntN(3) == 0 {
				return release(key, last)
			}
			return acquire(key, unique, skew)
		}},
	}
}

func writeRegister(key, unique, last string, chance *rand.Rand) *operation {
	if last == "" || chance.IntN(2) == 0 {
		return writing(func(s *state) any { s.text = unique; return "OK" }, []string{"SET", key, unique})
	}
	return writing(func(s *state) any {
		if s.text != last {
			return ""
		}
		s.text = unique
		return "OK"
	}, []string{"SET", key, unique, "IFEQ", last})
}

func appendToList(key, unique, _ string, _ *rand.Rand) *operation {
	return writing(func(s *state) any {
		s.text, s.number = strings.TrimPrefix(s.text+","+unique, ","), s.number+1
		return s.number
	}, []string{"RPUSH", key, unique})
}

// A pair is two counters that a transaction keeps equal.
func readPair(key string) *operation {
	return reading(func(s state) any { return fmt.Sprintf("%v,%[1]v", numberOf(s)) }, "MGET", key, key+":twin")
}

func writePair(key, _, _ string, chance *rand.Rand) *operation {
	by := 1 + chance.Int64N(1000)
	amount := strconv.FormatInt(by, 10)
	return writing(func(s *state) any { s.number += by; return fmt.Sprintf("%d,%[1]d", s.number) },
		[]string{"MULTI"}, []string{"INCRBY", key, amount}, []string{"INCRBY", key + ":twin", amount}, []string{"EXEC"})
}

const (
	// acquireScript is the recipe of docs/consistency.md.
	acquireScript = `if redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2]) then return redis.call('INCR', KEYS[2]) end return 0`
	lockTime      = 1500 * time.Millisecond
	// rounding allows for deadlines in whole milliseconds.
	rounding = 2 * time.Millisecond
)

// acquire must give the next token, and only if the lock is free or may have expired by some clock.
func acquire(key, owner string, skew time.Duration) *operation {
	command := []string{"EVAL", acquireScript, "2", key, key + ":token", owner, strconv.FormatInt(lockTime.Milliseconds(), 10)}
	return &operation{commands: [][]string{command}, writes: true, step: func(s state, o *operation) (state, bool) {
		if o.answered && o.result == "0" {
			return s, s.text != "" && o.call <= s.latest
		}
		next := state{owner, s.number + 1, o.call + lockTime - skew - rounding, o.done + lockTime + skew + rounding}
		return next, (s.text == "" || o.done >= s.earliest) && o.gave(next.number)
	}}
}

func release(key, owner string) *operation {
	return &operation{commands: [][]string{{"DELEX", key, "IFEQ", owner}}, writes: true, step: func(s state, o *operation) (state, bool) {
		if s.text != owner {
			return s, o.gave(0)
		}
		return state{number: s.number}, o.gave(1) || o.gave(0) && o.done >= s.earliest
	}}
}
