package config

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

const (
	maxInt32 = math.MaxInt32
	maxInt   = math.MaxInt
	maxInt64 = math.MaxInt64
	maxPort  = math.MaxUint16
)

// A value reads and spells the variable behind a setting. Its errors are the
// texts that Redis's CONFIG SET gives, and never quote the input.
type value struct {
	// parse leaves the variable as it was when it fails.
	parse func(text string) error
	// format returns text that parse reads back as the same value.
	format func() string
	// checkpoint returns a function that puts the present value back.
	checkpoint func() (restore func())
	// accepts describes the valid texts for the reference page.
	accepts string
	// manyWords marks a value that is a list of words separated by spaces.
	manyWords bool
	// addLine, if not nil, takes each line of a file in place of parse.
	addLine func(Line) error
}

func newValue[T any](field *T, accepts string, format func(T) string, parse func(string) (T, error)) value {
	return value{
		accepts: accepts,
		format:  func() string { return format(*field) },
		parse: func(text string) error {
			parsed, err := parse(text)
			if err == nil {
				*field = parsed
			}
			return err
		},
		checkpoint: func() func() {
			saved := *field
			return func() { *field = saved }
		},
	}
}

// newListValue is newValue for a setting that takes several words.
func newListValue[T any](field *T, accepts string, format func(T) []string, parse func([]string) (T, error)) value {
	v := newValue(field, accepts,
		func(list T) string { return strings.Join(format(list), " ") },
		func(text string) (T, error) { return parse(strings.Fields(text)) })
	v.manyWords = true
	return v
}

func same[T any](v T) T { return v }

func text(field *string) value {
	return newValue(field, "text", same, func(text string) (string, error) { return text, nil })
}

func wordList(field *[]string) value {
	return newListValue(field, "words", same, func(list []string) ([]string, error) { return list, nil })
}

func boolean(field *bool) value {
	format := func(on bool) string {
		if on {
			return "yes"
		}
		return "no"
	}
	return newValue(field, "`yes`, `no`", format, func(text string) (bool, error) {
		on := strings.EqualFold(text, "yes")
		if !on && !strings.EqualFold(text, "no") {
			return false, errors.New("argument must be 'yes' or 'no'")
		}
		return on, nil
	})
}

func oneOf[T ~string](field *T, choices ...string) value {
	return newValue(field, codeList(choices), func(v T) string { return string(v) }, func(text string) (T, error) {
		choice, err := choose(text, choices)
		return T(choice), err
	})
}

// someOf takes one or more of the choices and keeps them in their order. The
// first choice stands for none, so any other displaces it.
func someOf(field *[]string, choices ...string) value {
	return newListValue(field, "some of "+codeList(choices), same, func(list []string) ([]string, error) {
		if len(list) == 0 {
			return nil, notAChoice(choices)
		}
		var chosen []string
		for _, word := range list {
			choice, err := choose(word, choices)
			if err != nil {
				return nil, err
			}
			chosen = append(chosen, choice)
		}
		set := slices.DeleteFunc(slices.Clone(choices), func(choice string) bool { return !slices.Contains(chosen, choice) })
		if len(set) > 1 && set[0] == choices[0] {
			set = set[1:]
		}
		return set, nil
	})
}

func choose(text string, choices []string) (string, error) {
	for _, choice := range choices {
		if strings.EqualFold(text, choice) {
			return choice, nil
		}
	}
	return "", notAChoice(choices)
}

func notAChoice(choices []string) error {
	return errors.New("argument(s) must be one of the following: " + strings.Join(choices, ", "))
}

func codeList(items []string) string { return "`" + strings.Join(items, "`, `") + "`" }

func access(field *Access) value {
	return oneOf(field, string(AccessNo), string(AccessYes), string(AccessLocal))
}

func integer[T int | int64](field *T, low, high T) value {
	return bounded(field, low, high, "", parseInteger)
}

// powerOfTwo is integer for the powers of two. Its error names the setting, as Redis's does.
func powerOfTwo(name string, field *int, low, high int) value {
	return bounded(field, low, high, "a power of two, ", func(text string) (int64, error) {
		n, err := parseInteger(text)
		if err == nil && n >= int64(low) && n <= int64(high) && n&(n-1) != 0 {
			err = errors.New(name + " must be a power of two")
		}
		return n, err
	})
}

// size takes a number of bytes, with or without a unit.
func size[T int | int64](field *T, low, high T) value {
	return bounded(field, low, high, "size, ", parseSize)
}

func bounded[T int | int64](field *T, low, high T, kind string, parse func(string) (int64, error)) value {
	accepts := fmt.Sprintf("%s%d to %d", kind, low, high)
	if high >= maxInt32 && low >= -1 {
		accepts = fmt.Sprintf("%s%d or more", kind, low)
	}
	return newValue(field, accepts, decimal, func(text string) (T, error) {
		n, err := parse(text)
		if err == nil && (n < int64(low) || n > int64(high)) {
			err = fmt.Errorf("argument must be between %d and %d inclusive", low, high)
		}
		return T(n), err
	})
}

func decimal[T int | int64](n T) string { return strconv.FormatInt(int64(n), 10) }

// parseInteger takes only the plain spelling: no plus sign, no leading zero.
func parseInteger(text string) (int64, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || decimal(n) != text {
		return 0, errors.New("argument couldn't be parsed into an integer")
	}
	return n, nil
}

func parseSize(text string) (int64, error) {
	unit := strings.TrimLeft(text, "0123456789")
	n, err := strconv.ParseInt(text[:len(text)-len(unit)], 10, 64)
	scale := map[string]int64{
		"": 1, "b": 1, "k": 1e3, "m": 1e6, "g": 1e9, "kb": 1 << 10, "mb": 1 << 20, "gb": 1 << 30,
	}[strings.ToLower(unit)]
	if err != nil || scale == 0 || n > maxInt64/scale {
		return 0, errors.New("argument must be a memory value")
	}
	return n * scale, nil
}

func permissions(field *uint32) value {
	format := func(mode uint32) string { return strconv.FormatUint(uint64(mode), 8) }
	return newValue(field, "octal, 0 to 777", format, func(text string) (uint32, error) {
		mode, err := strconv.ParseUint(text, 8, 9)
		if err != nil {
			return 0, errors.New("argument must be an octal number between 0 and 777")
		}
		return uint32(mode), nil
	})
}

// redisError is a text that clients see exactly as Redis spells it, capital
// letter and full stop included.
type redisError string

func (e redisError) Error() string { return string(e) }
