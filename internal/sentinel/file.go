package sentinel

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/sentinel/machine"
)

// ownLast puts the lines of the sentinel's own file after those of flags and included files.
// Those cannot be rewritten, and must not bring back a primary that has been replaced.
func ownLast(lines []config.Line, file string) []config.Line {
	own := func(line config.Line) bool { return line.Source == file }
	others := slices.DeleteFunc(slices.Clone(lines), own)
	return append(others, slices.DeleteFunc(slices.Clone(lines), func(line config.Line) bool { return !own(line) })...)
}

// store edits the file to hold the state. Lines that are still true stay where they are, and
// what an included file says is not repeated.
func store(settings *config.Store, state []machine.Line) error {
	file := settings.File()
	return settings.RewriteSentinel(func(lines []config.Line) (stale []config.Line, missing [][]string) {
		wanted, present, included := map[string]bool{}, map[string]bool{}, map[string]bool{}
		for _, line := range state {
			wanted[spelling(line.Words)] = true
		}
		for _, line := range ownLast(lines, file) {
			switch text := spelling(line.Words); {
			case line.Source != file:
				present[text], included[subject(line.Words)] = true, true
			case wanted[text]:
				present[text], wanted[text] = true, false
			default:
				stale = append(stale, line)
			}
		}
		for _, line := range state {
			if !present[spelling(line.Words)] && (!line.Default || included[subject(line.Words)]) {
				missing = append(missing, line.Words)
			}
		}
		return stale, missing
	})
}

func spelling(words []string) string {
	return fmt.Sprintf("%q%q", strings.ToLower(words[0]), words[1:])
}

// subject spells a line without its last word, which for an option is the value.
func subject(words []string) string { return spelling(words[:max(len(words)-1, 1)]) }
