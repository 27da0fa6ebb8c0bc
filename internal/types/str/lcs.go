package str

import (
	"math/bits"
	"slices"
)

// Match is a run of bytes that a common subsequence takes from both strings.
type Match struct{ A, B, Len int }

// LCS finds a longest common subsequence of two strings. It returns its runs, last first.
//
// The usual table, of the lengths for all pairs of prefixes, rises by 0 or 1 along a
// row. So a row is a bit vector, here with a zero for each rise, and follows from the
// one before by an addition (Crochemore, Iliopoulos, Pinzon and Reid, 2001).
func LCS(a, b []byte) []Match {
	words := (len(b) + 63) / 64
	var places [256][]uint64
	for j, c := range b {
		if places[c] == nil {
			places[c] = make([]uint64, words)
		}
		places[c][j/64] |= 1 << (j % 64)
	}
	rows := slices.Repeat([]uint64{^uint64(0)}, (len(a)+1)*words)
	for i, c := range a {
		above, row := rows[i*words:][:words], rows[(i+1)*words:][:words]
		copy(row, above)
		var carry uint64
		for w, match := range places[c] {
			row[w], carry = bits.Add64(above[w], above[w]&match, carry)
			row[w] |= above[w] &^ match
		}
	}

	var matches []Match
	for i, j := len(a), len(b); i > 0 && j > 0; {
		switch n := len(matches); {
		case a[i-1] == b[j-1]:
			i, j = i-1, j-1
			if n > 0 && matches[n-1].A == i+1 && matches[n-1].B == j+1 {
				matches[n-1] = Match{i, j, matches[n-1].Len + 1}
			} else {
				matches = append(matches, Match{i, j, 1})
			}
		case rows[i*words+(j-1)/64]>>((j-1)%64)&1 == 0:
			i-- // b's last byte is needed, so a's is not
		default:
			j--
		}
	}
	return matches
}
