package text

import (
	"unicode"
	"unicode/utf8"
)

// Fold appends s to dst in the lower case that terms have. Bytes that are not UTF-8 stay as they are.
func Fold(dst, s []byte) []byte {
	for i := 0; i < len(s); {
		if s[i] < utf8.RuneSelf {
			dst = append(dst, lowerASCII(s[i]))
			i++
			continue
		}
		var size int
		dst, size = appendFolded(dst, s[i:])
		i += size
	}
	return dst
}

// Unescape appends s to dst with each backslash replaced by the byte that follows it.
func Unescape(dst, s []byte) []byte {
	for i := 0; i < len(s); i++ {
		if s[i] == '\\' && i+1 < len(s) {
			i++
		}
		dst = append(dst, s[i])
	}
	return dst
}

func lowerASCII(b byte) byte {
	if b-'A' < 26 {
		return b + 'a' - 'A'
	}
	return b
}

// appendFolded appends the first character of s in lower case, and returns its size in s.
func appendFolded(dst, s []byte) ([]byte, int) {
	r, size := utf8.DecodeRune(s)
	switch {
	case size == 1:
		return append(dst, lowerASCII(s[0])), 1
	case r == 'ς': // Both small sigmas have the same capital.
		r = 'σ'
	}
	return utf8.AppendRune(dst, unicode.ToLower(r)), size
}
