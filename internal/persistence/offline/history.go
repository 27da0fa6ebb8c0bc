package offline

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/journal"
	"github.com/sorrel-db/sorrel/internal/persistence/datadir"
	"github.com/sorrel-db/sorrel/internal/words"
)

const (
	// A listing keeps this many of the latest commands, and this much of each.
	listedCommands = 20
	listedArgs     = 8
	listedArgBytes = 60
)

// history is what a pass over all of a journal has seen. Its times are Unix milliseconds.
type history struct {
	from, to int64
	end      journal.End
	// matches counts the commands that were looked for, and latest lists the last of them.
	matches int64
	latest  []string
}

// readHistory verifies the segments from the oldest base on. It looks for the commands that
// have a word as their name or as an argument, or for "" those that empty a database.
func (t *Tool) readHistory(ctx context.Context, m datadir.Manifest, word string) (h history, err error) {
	wanted := func(args [][]byte) bool {
		if word == "" {
			return engine.Is(args[0], "FLUSHALL") || engine.Is(args[0], "FLUSHDB")
		}
		return bytes.EqualFold(args[0], []byte(word)) || slices.ContainsFunc(args[1:], func(arg []byte) bool { return string(arg) == word })
	}
	h.from, h.to = m.Bases[0].Time, m.Bases[0].Time
	h.end, err = t.Journal(m.ID).Read(m.Bases[0].Cursor, func(f journal.Frame) error {
		h.to = max(h.to, f.Time)
		datadir.EachCommand(f.Commands, func(args [][]byte) {
			if wanted(args) {
				h.matches++
				line := fmt.Sprintf("%s  %s  (undo: --until %s)", stamp(f.Time), abridge(args), stamp(f.Time-1))
				h.latest = append(h.latest[max(len(h.latest)+1-listedCommands, 0):], line)
			}
		})
		return ctx.Err()
	})
	if err == nil {
		h.to = max(h.to, m.Last().Time)
	}
	return h, err
}

// abridge returns the start of a command, as a line of printable text.
func abridge(args [][]byte) (line []byte) {
	for _, arg := range args[:min(len(args), listedArgs)] {
		if line = words.AppendQuoted(line, arg[:min(len(arg), listedArgBytes)]); len(arg) > listedArgBytes {
			line = append(line, "..."...)
		}
		line = append(line, ' ')
	}
	if len(args) > listedArgs {
		return fmt.Appendf(line, "and %d more", len(args)-listedArgs)
	}
	return line[:len(line)-1]
}
