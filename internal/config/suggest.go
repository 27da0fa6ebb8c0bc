package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// maxNameBytes is well above the longest name, and bounds the search for a near one.
const maxNameBytes = 80

// unknownName explains a name that no setting has. It never repeats what follows
// a separator, which may be a password.
func (t *table) unknownName(name string) error {
	name = name[:min(len(name), maxNameBytes)]
	if i := strings.IndexAny(name, "=:\u00a0"); i > 0 {
		separator := []rune(name[i:])[0]
		return fmt.Errorf("%q is followed by %+q; a plain space separates a name from its value", name[:i], separator)
	}
	nearest, least := "", min(3, len(name)/3)+1
	for _, known := range append(slices.Sorted(maps.Keys(t.byName)), "include") {
		if d := editDistance(strings.ToLower(name), known); d < least {
			nearest, least = known, d
		}
	}
	if nearest == "" {
		return fmt.Errorf("unknown setting %q", name)
	}
	return fmt.Errorf("unknown setting %q; did you mean %q?", name, nearest)
}

// editDistance counts the insertions, deletions, replacements and swaps of
// neighbours that turn a into b.
func editDistance(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			default:
				d[i][j] = 1 + min(d[i-1][j], d[i][j-1], d[i-1][j-1])
				if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
					d[i][j] = min(d[i][j], 1+d[i-2][j-2])
				}
			}
		}
	}
	return d[len(a)][len(b)]
}
