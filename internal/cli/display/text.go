// Package display owns what the command-line tools show: replies in each format, text that is safe
// for a terminal, progress and questions. Only those tools call it.
package display

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/sorrel-db/sorrel/internal/words"
)

// IsTerminal reports whether a file is a terminal.
func IsTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// steers reports whether a character would steer a terminal or reorder the text around it.
func steers(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Safe escapes the bytes that are not UTF-8 or that steer a terminal, apart from tabs and line ends.
func Safe(text string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		layout := r == '\n' || r == '\t' || strings.HasPrefix(text, "\r\n")
		if !layout && steers(r) || r == utf8.RuneError && size == 1 {
			for _, b := range []byte(text[:size]) {
				fmt.Fprintf(&out, `\x%02x`, b)
			}
		} else {
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}

// Quote returns a string in double quotes on one line, in a form that the prompt reads back. It is
// ASCII, unless readable asks to keep the characters that a terminal can show.
func Quote(text string, readable bool) string {
	if !readable {
		return string(words.AppendQuoted(nil, []byte(text)))
	}
	out := make([]byte, 1, len(text)+2)
	out[0] = '"'
	var escaped []byte
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if size > 1 && !steers(r) {
			out = append(out, text[:size]...)
		} else {
			escaped = words.AppendQuoted(escaped[:0], []byte(text[:size]))
			out = append(out, escaped[1:len(escaped)-1]...)
		}
		text = text[size:]
	}
	return string(append(out, '"'))
}

// Output is a stream of text. On a terminal all that it is given passes through Safe, so each write
// must hold whole characters.
type Output struct {
	To       io.Writer
	Terminal bool
}

// OutputOf returns the Output for a file.
func OutputOf(f *os.File) Output { return Output{f, IsTerminal(f)} }

func (o Output) Write(b []byte) (int, error) {
	if !o.Terminal {
		return o.To.Write(b)
	}
	_, err := io.WriteString(o.To, Safe(string(b)))
	return len(b), err
}

// Printf writes a message for people, which is not worth a failure if it cannot be written.
func (o Output) Printf(format string, args ...any) { _, _ = fmt.Fprintf(o, format, args...) }

// Steer writes a control sequence.
func (o Output) Steer(sequence string) { _, _ = io.WriteString(o.To, sequence) }

// EraseLine is the control sequence that empties the cursor's line and goes to its start.
const EraseLine = "\x1b[0G\x1b[2K"

// Bytes returns a size with a unit, such as 1.50M.
func Bytes(n int64) string {
	size, unit := float64(n), 0
	for ; size >= 1024 && unit < 4; unit++ {
		size /= 1024
	}
	if unit == 0 {
		return fmt.Sprintf("%dB", n)
	}
	return fmt.Sprintf("%.2f%c", size, "BKMGT"[unit])
}
