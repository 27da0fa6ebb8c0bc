package pattern

// classBits has, for each byte, one bit for each class that it is in. It is never written.
var classBits = func() (table [256]uint32) {
	for c := range 128 {
		lower, upper, digit := 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', '0' <= c && c <= '9'
		for letter, in := range map[byte]bool{
			'a': lower || upper,
			'c': c < ' ' || c == 0x7f,
			'd': digit,
			'l': lower,
			'p': ' ' < c && c < 0x7f && !lower && !upper && !digit,
			's': c == ' ' || '\t' <= c && c <= '\r',
			'u': upper,
			'w': lower || upper || digit,
			'x': digit || 'a' <= c|0x20 && c|0x20 <= 'f',
			'z': c == 0,
		} {
			if in {
				table[c] |= 1 << (letter - 'a')
			}
		}
	}
	return table
}()

// classLetters has the bits of the letters that name a class.
const classLetters uint32 = 1 | 1<<('c'-'a') | 1<<('d'-'a') | 1<<('l'-'a') | 1<<('p'-'a') |
	1<<('s'-'a') | 1<<('u'-'a') | 1<<('w'-'a') | 1<<('x'-'a') | 1<<('z'-'a')

// inClass reports whether c matches the escape '%' letter.
func inClass(c, letter byte) bool {
	bit := uint32(1) << ((letter | 0x20) - 'a') & classLetters
	if bit == 0 {
		return c == letter
	}
	return (classBits[c]&bit != 0) == (letter >= 'a')
}

// inSet reports whether c matches a set, given with its brackets.
func inSet(c byte, set string) bool {
	i, last, found := 1, len(set)-1, true
	if set[1] == '^' {
		i, found = 2, false
	}
	for ; i < last; i++ {
		switch {
		case set[i] == '%':
			if i++; inClass(c, set[i]) {
				return found
			}
		case set[i+1] == '-' && i+2 < last:
			if i += 2; set[i-2] <= c && c <= set[i] {
				return found
			}
		case set[i] == c:
			return found
		}
	}
	return !found
}

// accepts reports whether c matches an item that stands for one byte.
func accepts(item string, c byte) bool {
	switch item[0] {
	case '.':
		return true
	case '%':
		return inClass(c, item[1])
	case '[':
		return inSet(c, item)
	}
	return item[0] == c
}

// item returns the one-byte item that starts at p.
func (m *Matcher) item(p int) string {
	if c := m.pattern[p]; c != '%' && c != '[' {
		return m.pattern[p : p+1]
	}
	return m.longItem(m.pattern[p:])
}

func (m *Matcher) longItem(rest string) string {
	if rest[0] == '%' {
		if len(rest) == 1 {
			m.host.Errorf("malformed pattern (ends with '%%')")
		}
		return rest[:2]
	}
	first := 1
	if len(rest) > 1 && rest[1] == '^' {
		first = 2
	}
	for i := first; i < len(rest); i++ {
		if rest[i] == '%' {
			i++
		} else if rest[i] == ']' && i > first {
			return rest[:i+1]
		}
	}
	m.host.Errorf("malformed pattern (missing ']')")
	return ""
}
