// Package pattern matches Lua 5.1 patterns by backtracking. As in Lua, a fault
// in a pattern shows only when matching reaches it. The string library calls it.
package pattern

import "strings"

const (
	maxCaptures = 32
	// maxDepth bounds the choices that may be open at once, and so the Go stack.
	maxDepth = 50000
	// workPerPoll is roughly how many bytes are looked at between calls of Poll.
	workPerPoll = 4096
	noMatch     = -1
)

// Host stops a match, by panicking in either method.
type Host interface {
	// Poll is called often while matching goes on.
	Poll()
	// Errorf reports a faulty pattern, and must not return.
	Errorf(format string, args ...any)
}

// Matcher applies one pattern to one subject.
type Matcher struct {
	host             Host
	subject, pattern string
	anchored         bool
	work             int
	count            int
	captures         [maxCaptures]span
}

// A span's length may instead be one of the two constants below.
type span struct{ start, length int }

const (
	unclosed = -1
	position = -2
)

// Reset readies m. A zero byte ends the pattern. Without anchors, a leading '^' is an ordinary byte.
func (m *Matcher) Reset(host Host, subject, pattern string, anchors bool) {
	if end := strings.IndexByte(pattern, 0); end >= 0 {
		pattern = pattern[:end]
	}
	if m.anchored = anchors && pattern != "" && pattern[0] == '^'; m.anchored {
		pattern = pattern[1:]
	}
	m.host, m.subject, m.pattern = host, subject, pattern
}

// Anchored reports whether Find tries only the offset that it is given.
func (m *Matcher) Anchored() bool { return m.anchored }

// Find returns the first match at or after an offset.
func (m *Matcher) Find(from int) (start, end int, ok bool) {
	first := m.firstItem()
	for start = from; start <= len(m.subject); start++ {
		if first != "" {
			if start = m.seek(start, first); start == len(m.subject) {
				break
			}
		}
		m.count = 0
		if end = m.match(start, 0, 0); end != noMatch {
			return start, end, true
		}
		if m.anchored {
			break
		}
	}
	return 0, 0, false
}

// firstItem returns an item that the first byte of any match must satisfy, or "".
func (m *Matcher) firstItem() string {
	p := 0
	if m.at(0) == '(' {
		p++
	}
	c, escaped := m.at(p), m.at(p+1)
	if m.anchored || c == 0 || c == '(' || c == ')' || c == '$' ||
		c == '%' && (escaped == 'b' || escaped == 'f' || escaped-'0' <= 9) {
		return ""
	}
	item := m.item(p)
	if q := m.at(p + len(item)); q == '*' || q == '?' || q == '-' {
		return ""
	}
	return item
}

// seek returns the first offset from s whose byte satisfies item, or the subject's length.
func (m *Matcher) seek(s int, item string) int {
	if len(item) == 1 && item != "." {
		if i := strings.IndexByte(m.subject[s:], item[0]); i >= 0 {
			return s + i
		}
		return len(m.subject)
	}
	return m.skip(s, item, false)
}

// skip passes the bytes from s for which accepts gives want.
func (m *Matcher) skip(s int, item string, want bool) int {
	subject, from := m.subject, s
	switch {
	case item[0] == '.' && want:
		return len(subject)
	case item[0] == '%':
		for letter := item[1]; s < len(subject) && inClass(subject[s], letter) == want; {
			s++
		}
		m.spend(s - from)
	default:
		for ; s < len(subject) && accepts(item, subject[s]) == want; s++ {
			m.spend(len(item))
		}
	}
	return s
}

// Captures returns how many captures the last match made.
func (m *Matcher) Captures() int { return m.count }

// Capture returns the text of capture i, counting from 0, or for "()" its position counting from 1.
func (m *Matcher) Capture(i int) (text string, at int) {
	if i >= m.count {
		m.host.Errorf("invalid capture index")
	}
	switch c := m.captures[i]; c.length {
	case unclosed:
		m.host.Errorf("unfinished capture")
	case position:
		at = c.start + 1
	default:
		text = m.subject[c.start : c.start+c.length]
	}
	return text, at
}

// at returns a byte of the pattern, or 0 past its end.
func (m *Matcher) at(p int) byte {
	if p < len(m.pattern) {
		return m.pattern[p]
	}
	return 0
}

func (m *Matcher) spend(work int) {
	if m.work += work; m.work > workPerPoll {
		m.work = 0
		m.host.Poll()
	}
}

// match returns where the pattern from p ends when applied at s, or noMatch.
func (m *Matcher) match(s, p, depth int) int {
	if depth++; depth > maxDepth {
		m.host.Errorf("pattern too complex")
	}
	for p < len(m.pattern) && s != noMatch {
		switch c, next := m.pattern[p], m.at(p+1); {
		case c == '(':
			return m.open(s, p+1, depth)
		case c == ')':
			return m.close(s, p+1, depth)
		case c == '$' && next == 0:
			if s != len(m.subject) {
				return noMatch
			}
			return s
		case c == '%' && (next == 'b' || next == 'f' || next-'0' <= 9):
			s, p = m.special(s, p+1)
			continue
		}
		item := m.item(p)
		p += len(item)
		m.spend(len(item))
		switch q := m.at(p); {
		case q == '*' || q == '+' || q == '?':
			return m.greedy(s, item, q, p+1, depth)
		case q == '-':
			return m.lazy(s, item, p+1, depth)
		case s == len(m.subject) || !accepts(item, m.subject[s]):
			return noMatch
		}
		s++
	}
	return s
}

func (m *Matcher) greedy(s int, item string, quantifier byte, rest, depth int) int {
	least, most := s, s
	if quantifier != '?' {
		most = m.skip(s, item, true)
	} else if s < len(m.subject) && accepts(item, m.subject[s]) {
		most++
	}
	if quantifier == '+' {
		least++
	}
	for ; most >= least; most-- {
		if end := m.match(most, rest, depth); end != noMatch {
			return end
		}
	}
	return noMatch
}

func (m *Matcher) lazy(s int, item string, rest, depth int) int {
	for ; ; s++ {
		if end := m.match(s, rest, depth); end != noMatch || s == len(m.subject) || !accepts(item, m.subject[s]) {
			return end
		}
		m.spend(len(item))
	}
}

func (m *Matcher) open(s, p, depth int) int {
	if m.count == maxCaptures {
		m.host.Errorf("too many captures")
	}
	c := span{s, unclosed}
	if m.at(p) == ')' {
		c.length = position
		p++
	}
	m.captures[m.count] = c
	m.count++
	m.spend(1)
	end := m.match(s, p, depth)
	if end == noMatch {
		m.count--
	}
	return end
}

func (m *Matcher) close(s, p, depth int) int {
	i := m.count - 1
	for i >= 0 && m.captures[i].length != unclosed {
		i--
	}
	if i < 0 {
		m.host.Errorf("invalid pattern capture")
	}
	m.captures[i].length = s - m.captures[i].start
	m.spend(1)
	end := m.match(s, p, depth)
	if end == noMatch {
		m.captures[i].length = unclosed
	}
	return end
}

// special applies %b, %f or %1 to %9, whose letter is at p, and returns the new offsets.
func (m *Matcher) special(s, p int) (nextS, nextP int) {
	switch m.pattern[p] {
	case 'b':
		if p+2 >= len(m.pattern) {
			m.host.Errorf("unbalanced pattern")
		}
		return m.balanced(s, m.pattern[p+1], m.pattern[p+2]), p + 3
	case 'f':
		if m.at(p+1) != '[' {
			m.host.Errorf("missing '[' after '%%f' in pattern")
		}
		set := m.item(p + 1)
		if m.spend(len(set)); inSet(m.byteAt(s-1), set) || !inSet(m.byteAt(s), set) {
			s = noMatch
		}
		return s, p + 1 + len(set)
	}
	i := int(m.pattern[p]) - '1'
	if i < 0 || i >= m.count || m.captures[i].length == unclosed {
		m.host.Errorf("invalid capture index")
	}
	text, at := m.Capture(i)
	if m.spend(1 + len(text)); at != 0 || !strings.HasPrefix(m.subject[s:], text) {
		return noMatch, p
	}
	return s + len(text), p + 1
}

// byteAt returns a byte of the subject, or 0 beyond either end.
func (m *Matcher) byteAt(s int) byte {
	if uint(s) < uint(len(m.subject)) {
		return m.subject[s]
	}
	return 0
}

func (m *Matcher) balanced(s int, opener, closer byte) int {
	if m.spend(1); m.byteAt(s) != opener {
		return noMatch
	}
	for open := 1; s+1 < len(m.subject); m.spend(1) {
		s++
		switch m.subject[s] {
		case closer:
			if open--; open == 0 {
				return s + 1
			}
		case opener:
			open++
		}
	}
	return noMatch
}
