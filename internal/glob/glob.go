// Package glob matches the patterns of KEYS, SCAN, PSUBSCRIBE and CONFIG GET.
// It keeps no state and imports nothing of the server, so any package may call it.
//
// A pattern is a sequence of stars and of elements that each match one byte:
//
//   - "?" matches any byte;
//   - "[abc]", "[a-c]" and "[^abc]" match a class, which ends at its first free
//     "]" or else at the end of the pattern;
//   - a backslash makes the next byte literal, and is itself literal at the end.
//
// Every pattern is valid. Ranges compare unsigned bytes on every platform.
package glob

// Match reports whether the whole of text matches pattern. It allocates nothing
// and takes at most len(pattern) * len(text) steps.
//
// As with Redis's KEYS, the empty text is matched only by "" and "*".
func Match(pattern, text []byte) bool { return match(pattern, text, false) }

// MatchFold is Match without regard to the case of ASCII letters. As in Redis,
// a byte that is escaped inside a class keeps its case.
func MatchFold(pattern, text []byte) bool { return match(pattern, text, true) }

// LiteralPrefix returns the bytes that every text accepted by Match starts with.
// The result shares pattern's memory unless the prefix holds an escape.
func LiteralPrefix(pattern []byte) []byte {
	end, escapes := 0, 0
	for ; end < len(pattern); end++ {
		b := pattern[end]
		if b == '*' || b == '?' || b == '[' {
			break
		}
		if b == '\\' && end+1 < len(pattern) {
			end++
			escapes++
		}
	}
	if escapes == 0 {
		return pattern[:end:end]
	}
	prefix := make([]byte, 0, end-escapes)
	for i := 0; i < end; i++ {
		if pattern[i] == '\\' && i+1 < end {
			i++
		}
		prefix = append(prefix, pattern[i])
	}
	return prefix
}

// match remembers only the latest star. Whatever an earlier star could gain by
// taking more text the latest one can take instead, so older choices never need
// to be revisited.
func match(pattern, text []byte, fold bool) bool {
	if len(text) == 0 {
		return len(pattern) == 0 || string(pattern) == "*"
	}
	p, t := 0, 0
	afterStar, starEnd := -1, 0
	for t < len(text) {
		if p < len(pattern) {
			next, ok := p+1, true
			switch pattern[p] {
			case '*':
				if next == len(pattern) {
					return true
				}
				p, afterStar, starEnd = next, next, t
				continue
			case '?':
			case '[':
				next, ok = matchClass(pattern, next, text[t], fold)
			case '\\':
				next = min(p+2, len(pattern))
				fallthrough
			default:
				ok = lower(pattern[next-1], fold) == lower(text[t], fold)
			}
			if ok {
				p, t = next, t+1
				continue
			}
		}
		if afterStar < 0 {
			return false
		}
		starEnd++
		p, t = afterStar, starEnd
	}
	for p < len(pattern) && pattern[p] == '*' {
		p++
	}
	return p == len(pattern)
}

// matchClass tests b against the class whose body starts at pattern[p], and
// returns the position after the class.
func matchClass(pattern []byte, p int, b byte, fold bool) (next int, ok bool) {
	negated := p < len(pattern) && pattern[p] == '^'
	if negated {
		p++
	}
	found, folded := false, lower(b, fold)
	for p < len(pattern) {
		switch first := pattern[p]; {
		case first == ']':
			return p + 1, found != negated
		case first == '\\' && p+1 < len(pattern):
			found = found || pattern[p+1] == b
			p += 2
		case p+2 < len(pattern) && pattern[p+1] == '-':
			last := pattern[p+2]
			found = found || lower(min(first, last), fold) <= folded && folded <= lower(max(first, last), fold)
			p += 3
		default:
			found = found || lower(first, fold) == folded
			p++
		}
	}
	return p, found != negated
}

func lower(b byte, fold bool) byte {
	if fold && 'A' <= b && b <= 'Z' {
		return b + ('a' - 'A')
	}
	return b
}

// Literals returns the runs of literal bytes between a pattern's wildcards and classes.
// Every text accepted by Match starts with the first and ends with the last, either of
// which may be empty, and holds all the others.
func Literals(pattern []byte) (runs [][]byte) {
	var run []byte
	for p := 0; p < len(pattern); {
		b := pattern[p]
		switch p++; {
		case b == '*' || b == '?' || b == '[':
			if b == '[' {
				p, _ = matchClass(pattern, p, 0, false)
			}
			if len(run) > 0 || runs == nil {
				runs, run = append(runs, run), nil
			}
			continue
		case b == '\\' && p < len(pattern):
			b = pattern[p]
			p++
		}
		run = append(run, b)
	}
	return append(runs, run)
}
