package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Line is one use of a directive that may be given many times.
type Line struct {
	// Source is a file, or with Number 0 the command line.
	Source string
	Number int
	// Words follow the directive's name. There is at least one.
	Words []string
}

// Wrap puts the line's place in front of an error.
func (l Line) Wrap(err error) error { return position{l.Source, l.Number}.wrap(err) }

// lineList keeps every line of a directive with its words as they are. It takes count
// words, or for 0 any number.
func lineList(field *[]Line, accepts string, count int) value {
	v := wordList(new([]string))
	v.accepts = accepts
	v.addLine = func(line Line) error {
		if count > 0 && len(line.Words) != count {
			return errors.New("takes " + accepts)
		}
		*field = append(*field, line)
		return nil
	}
	return v
}

// A Reconciler compares the lines of one directive with what is in force. It
// returns the lines that must go, and the words of those that must be added.
type Reconciler func(lines []Line) (stale []Line, missing [][]string)

// RewriteUsersWith has Rewrite keep the file's "user" lines up to date.
func (s *Store) RewriteUsersWith(reconcile Reconciler) {
	s.change.Lock()
	defer s.change.Unlock()
	s.reconcileUsers = reconcile
}

// editDirectives drops the stale "user" and "sentinel" lines of the file's content, and adds new
// ones at its end.
func (s *Store) editDirectives(content []byte, reconcileSentinel Reconciler) ([]byte, error) {
	l := &loader{table: newTable(s.startDir)}
	if err := l.loadText(s.file, content); err != nil {
		return nil, err
	}
	lines, newline := slices.Collect(strings.Lines(string(content))), newlineOf(content)
	var added []byte
	for _, d := range []struct {
		name      string
		loaded    []Line
		reconcile Reconciler
	}{{"user", l.table.draft.Users, s.reconcileUsers}, {"sentinel", l.table.draft.SentinelLines, reconcileSentinel}} {
		if d.reconcile == nil {
			continue
		}
		stale, missing := d.reconcile(d.loaded)
		for _, line := range stale {
			if line.Source != s.file {
				return nil, line.Wrap(fmt.Errorf("the %s '%s' has changed, and an included file is never rewritten", d.name, line.Words[0]))
			}
			lines[line.Number-1] = ""
		}
		for _, words := range missing {
			added = append(appendLine(added, d.name, words), newline...)
		}
	}
	return []byte(extend(strings.Join(lines, ""), string(added), newline)), nil
}
