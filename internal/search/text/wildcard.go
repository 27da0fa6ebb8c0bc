package text

import "unicode/utf8"

// MatchWildcard reports whether a whole term fits a pattern in which "*" stands for any
// characters, "?" for one, and a backslash makes the next byte literal. Its time is at most the
// product of their lengths, so the caller bounds the pattern's.
func MatchWildcard(pattern, term []byte) bool {
	p, t := 0, 0
	afterStar, retry := -1, 0
	for t < len(term) {
		if p < len(pattern) {
			switch literal, size := literalAt(pattern, p); {
			case pattern[p] == '*':
				if p++; p == len(pattern) {
					return true
				}
				afterStar, retry = p, t
				continue
			case pattern[p] == '?':
				p, t = p+1, t+characterSize(term[t:])
				continue
			case literal == term[t]:
				p, t = p+size, t+1
				continue
			}
		}
		if afterStar < 0 {
			return false
		}
		retry += characterSize(term[retry:])
		p, t = afterStar, retry
	}
	for p < len(pattern) && pattern[p] == '*' {
		p++
	}
	return p == len(pattern)
}

// WildcardPrefix returns the bytes with which every term that fits the pattern begins.
func WildcardPrefix(pattern []byte) (prefix []byte) {
	for p := 0; p < len(pattern) && pattern[p] != '*' && pattern[p] != '?'; {
		literal, size := literalAt(pattern, p)
		prefix, p = append(prefix, literal), p+size
	}
	return prefix
}

func literalAt(pattern []byte, p int) (literal byte, size int) {
	if pattern[p] == '\\' && p+1 < len(pattern) {
		return pattern[p+1], 2
	}
	return pattern[p], 1
}

func characterSize(s []byte) int {
	_, size := utf8.DecodeRune(s)
	return size
}
