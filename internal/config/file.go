package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sorrel-db/sorrel/internal/words"
)

// The limits hold for a whole configuration, with all that it includes.
const (
	maxIncludeDepth = 16
	maxFiles        = 10_000
	maxTotalBytes   = 64 << 20
	maxListBytes    = 1 << 10 // of one setting that gathers several lines
)

const byteOrderMark = "\ufeff"

// position names a line of a file, or the command line when line is 0.
type position struct {
	source string
	line   int
}

func (p position) wrap(err error) error {
	if p.line == 0 {
		return fmt.Errorf("%s: %w", p.source, err)
	}
	return fmt.Errorf("%s:%d: %w", p.source, p.line, err)
}

// A loader feeds lines to a table.
type loader struct {
	table *table
	open  []string // the files being read, outermost first
	files int
	bytes int
}

func (l *loader) loadFile(path string) error {
	l.files++
	switch {
	case slices.Contains(l.open, path):
		return fmt.Errorf("%s includes itself", path)
	case len(l.open) > maxIncludeDepth:
		return fmt.Errorf("includes are nested more than %d deep", maxIncludeDepth)
	case l.files > maxFiles:
		return fmt.Errorf("more than %d files are included", maxFiles)
	}
	content, err := l.readFile(path)
	if err != nil {
		return err
	}
	return l.loadText(path, content)
}

func (l *loader) readFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the configuration: %w", err)
	}
	defer func() { _ = f.Close() }()
	return l.read(path, f)
}

// ReadFile reads a file that a setting names, without any byte-order mark at its start.
// It refuses one that could keep the server waiting or fill its memory.
func ReadFile(path string) ([]byte, error) {
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	content, err := new(loader).readFile(path)
	return bytes.TrimPrefix(content, []byte(byteOrderMark)), err
}

func (l *loader) loadStream(source string, r io.Reader) error {
	if r == nil {
		return fmt.Errorf("cannot read the configuration: there is no %s", source)
	}
	content, err := l.read(source, r)
	if err != nil {
		return err
	}
	return l.loadText(source, content)
}

func (l *loader) read(source string, r io.Reader) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(r, int64(maxTotalBytes-l.bytes)+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read the configuration: %w", err)
	}
	if l.bytes += len(content); l.bytes > maxTotalBytes {
		return nil, fmt.Errorf("%s: the configuration is larger than %d MB", source, maxTotalBytes>>20)
	}
	return content, nil
}

func (l *loader) loadText(source string, content []byte) error {
	l.open = append(l.open, source)
	defer func() { l.open = l.open[:len(l.open)-1] }()
	at := position{source: source}
	for raw := range bytes.Lines(content) {
		at.line++
		line, err := fileLine(raw)
		if err == nil && len(line) > 0 {
			err = l.loadLine(at, line)
		}
		if err != nil {
			return at.wrap(err)
		}
	}
	return nil
}

// CleanLine returns the text of a line of a file, none for a comment. Any line
// may start with a byte-order mark, since files get joined end to end.
func CleanLine(raw []byte) ([]byte, error) {
	raw = bytes.Trim(bytes.TrimPrefix(raw, []byte(byteOrderMark)), " \t\r\n")
	switch {
	case bytes.IndexByte(raw, 0) >= 0:
		return nil, errors.New("the line holds a NUL byte; save the file as UTF-8 text, not UTF-16")
	case bytes.IndexByte(raw, '\r') >= 0:
		// Were this let through, a first comment would swallow the whole file.
		return nil, errors.New("the line holds a bare carriage return; save the file with LF or CRLF line ends")
	case len(raw) == 0 || raw[0] == '#':
		return nil, nil
	}
	return raw, nil
}

// fileLine returns the words of a line of a file.
func fileLine(raw []byte) ([]string, error) {
	raw, err := CleanLine(raw)
	if len(raw) == 0 {
		return nil, err
	}
	line, err := splitLine(raw)
	if err != nil && bytes.Contains(raw, []byte(" #")) {
		return nil, fmt.Errorf("%w; %w", err, errTrailingComment)
	}
	return line, err
}

func splitLine(raw []byte) ([]string, error) {
	split, err := words.Split(raw)
	if err != nil {
		return nil, fmt.Errorf("%w: each quote must be closed, and the closing one followed by a space", err)
	}
	line := make([]string, len(split))
	for i, word := range split {
		line[i] = string(word)
	}
	return line, nil
}

var errTrailingComment = errors.New("a comment cannot follow a setting, so move it to a line of its own")

// loadLine applies one name and its values.
func (l *loader) loadLine(at position, line []string) error {
	name, values := strings.ToLower(line[0]), line[1:]
	s := l.table.find(name)
	if s == nil && name != "include" {
		return l.table.unknownName(line[0])
	}
	if name == "sentinel" && len(values) > 0 {
		// Sentinel checks its own lines, in which "#" may be a password.
		return s.addLine(Line{at.source, at.line, values})
	}
	if err := checkValueCount(values, s != nil && s.manyWords, s != nil && s.is(directive)); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if s == nil {
		return l.include(values[0])
	}
	if name == "loadmodule" {
		return l.loadModule(at, values[0], values[1:])
	}
	if s.addLine != nil {
		if err := s.addLine(Line{at.source, at.line, values}); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	}
	text := strings.Join(values, " ")
	if s.is(cumulative) && s.given && text != "" {
		if text = s.format() + " " + text; len(text) > maxListBytes {
			return fmt.Errorf("%s: its lines add up to more than %d KB", name, maxListBytes>>10)
		}
	}
	if err := s.parse(text); err != nil {
		if s.is(sensitive) {
			return fmt.Errorf("%s: %w", name, err)
		}
		return fmt.Errorf("%s %.200q: %w", name, text, err)
	}
	s.given, s.origin = true, at
	return nil
}

func checkValueCount(values []string, manyWords, isDirective bool) error {
	// A first value may start with '#', as a password can, and so may a
	// directive's later ones, as an ACL rule with a hash does.
	isComment := func(word string) bool { return word == "#" || !isDirective && strings.HasPrefix(word, "#") }
	switch {
	case len(values) == 0:
		return errors.New(`the value is missing; write "" for an empty one`)
	case slices.ContainsFunc(values[1:], isComment):
		return errTrailingComment
	case len(values) > 1 && (values[0] == "=" || values[0] == ":"):
		return fmt.Errorf("write the value straight after the name, without '%s'", values[0])
	case len(values) > 1 && !manyWords:
		return fmt.Errorf("takes one value but has %d; put a value with spaces in quotes, and a unit straight after its number", len(values))
	}
	return nil
}

// include reads a file, or those that a pattern matches in order of name. As in
// Redis, a relative path starts from the dir in force at that line, and a
// pattern may match nothing.
func (l *loader) include(pattern string) error {
	dir := l.table.draft.Dir
	if !strings.ContainsAny(pattern, "*?[") {
		return l.loadFile(resolvePath(dir, pattern))
	}
	literalDir := strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]").Replace(dir)
	pattern = resolvePath(literalDir, pattern)
	paths, err := filepath.Glob(pattern)
	if err != nil {
		return fmt.Errorf("include %q: %w", pattern, err)
	}
	isDotFile := func(path string) bool { return strings.HasPrefix(filepath.Base(path), ".") }
	for _, path := range paths {
		// As in a shell, wildcards pass over dot files, such as editors leave.
		if isDotFile(path) && !isDotFile(pattern) {
			continue
		}
		if err := l.loadFile(path); err != nil {
			return err
		}
	}
	return nil
}
