package arrays

import (
	"bytes"
	"encoding/hex"
	"errors"
	"regexp"
	"regexp/syntax"
	"slices"
	"unicode/utf8"

	"github.com/sorrel-db/sorrel/internal/resp"
)

const (
	maxRegexpLen = 2048
	// maxRepeatedSize bounds the instructions of a command's expressions that have counted
	// repetitions, where a few bytes can stand for a thousand.
	maxRepeatedSize = 1 << 16

	// Expressions match bytes, but Go's match characters. So both sides spell each byte
	// above ASCII as a character of this private range, which has no letters or cases.
	highBytes = 0xe000

	errEmptyRegexp   = resp.Error("ERR regular expression is empty")
	errBackreference = resp.Error("ERR regular expression backreferences are not supported")
	errHugeRegexp    = resp.Error("ERR invalid regular expression: Too many repetitions")
)

func appendWide(dst []byte, c byte) []byte {
	if c < utf8.RuneSelf {
		return append(dst, c)
	}
	return utf8.AppendRune(dst, highBytes+rune(c))
}

// widen returns a text as expressions see it, in scratch unless that is the text itself.
func widen(text []byte, scratch *[]byte) []byte {
	if !slices.ContainsFunc(text, func(c byte) bool { return c >= utf8.RuneSelf }) {
		return text
	}
	wide := (*scratch)[:0]
	for _, c := range text {
		wide = appendWide(wide, c)
	}
	*scratch = wide
	return wide
}

// regexpCompiler compiles the POSIX extended expressions of one command.
type regexpCompiler struct {
	anyCase bool
	size    int
}

func (rc *regexpCompiler) compile(pattern []byte) (*regexp.Regexp, error) {
	if len(pattern) == 0 {
		return nil, errEmptyRegexp
	}
	flags := "(?s)"
	if rc.anyCase {
		flags = "(?is)"
	}
	text, err := respell(pattern)
	if err != nil {
		return nil, err
	}
	if bytes.IndexByte(pattern, '{') >= 0 {
		if rc.size += programSize(text); rc.size > maxRepeatedSize {
			return nil, errHugeRegexp
		}
	}
	re, err := regexp.Compile(flags + text)
	if problem, ok := errors.AsType[*syntax.Error](err); ok {
		return nil, resp.Errorf("invalid regular expression: %s", describe(problem.Code))
	}
	return re, err
}

// programSize returns the number of an expression's instructions, or 0 if it is invalid.
func programSize(text string) int {
	parsed, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return 0
	}
	program, err := syntax.Compile(parsed.Simplify())
	if err != nil {
		return 0
	}
	return len(program.Inst)
}

// describe words the common mistakes as Redis does.
func describe(code syntax.ErrorCode) string {
	switch code {
	case syntax.ErrMissingParen:
		return "Missing ')'"
	case syntax.ErrMissingBracket:
		return "Missing ']'"
	case syntax.ErrInvalidRepeatSize:
		return "Invalid contents of {}"
	case syntax.ErrInvalidRepeatOp:
		return "Invalid use of repetition operators"
	case syntax.ErrTrailingBackslash:
		return "Trailing backslash"
	case syntax.ErrInvalidCharRange:
		return "Invalid character range"
	}
	return code.String()
}

// respell rewrites what Go would read differently from Redis.
func respell(pattern []byte) (string, error) {
	var out []byte
	for len(pattern) > 0 {
		var code [1]byte
		taken := 1
		switch c := pattern[0]; {
		case c == '[':
			out, taken = appendClass(out, pattern)
		case c != '\\' || len(pattern) == 1:
			out = appendWide(out, c)
		case pattern[1] >= '1' && pattern[1] <= '9':
			return "", errBackreference
		case pattern[1] == '<' || pattern[1] == '>':
			out, taken = append(out, `\b`...), 2
		case pattern[1] >= utf8.RuneSelf:
			out, taken = appendWide(out, pattern[1]), 2
		case pattern[1] == 'x' && len(pattern) >= 4 && decodesHigh(code[:], pattern[2:4]):
			out, taken = appendWide(out, code[0]), 4
		default:
			out, taken = append(out, pattern[:2]...), 2
		}
		pattern = pattern[taken:]
	}
	return string(out), nil
}

func decodesHigh(code, digits []byte) bool {
	_, err := hex.Decode(code, digits)
	return err == nil && code[0] >= utf8.RuneSelf
}

// appendClass respells the bracket expression that begins a pattern, in which a backslash
// is an ordinary character, and returns its length.
func appendClass(out, pattern []byte) ([]byte, int) {
	firstMember, named := 1, false
	if bytes.HasPrefix(pattern, []byte("[^")) {
		firstMember++
	}
	for i, c := range pattern {
		switch out = appendWide(out, c); {
		case c == '\\':
			out = append(out, c)
		case c == ':' && i > firstMember && pattern[i-1] == '[':
			named = true
		case c == ']' && named:
			named = false
		case c == ']' && i > firstMember:
			return out, i + 1
		}
	}
	return out, len(pattern)
}
