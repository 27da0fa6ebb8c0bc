package text

import "bytes"

// NoSeparator makes Tags take a whole value as one tag.
const NoSeparator = 0

// Tags cuts values into tags. Its zero value is ready for Reset.
type Tags struct {
	// Tag is read-only and lives until the next call of Next. It is empty where the value is
	// blank, or has nothing but spaces on one side of a separator.
	Tag []byte

	rest          []byte
	separator     byte
	caseSensitive bool
	done          bool
	buffer        []byte
}

// Reset starts on a value. Tags between separators lose the spaces around them; a value that is
// taken whole keeps them.
func (t *Tags) Reset(value []byte, separator byte, caseSensitive bool) {
	t.rest, t.separator, t.caseSensitive, t.done = value, separator, caseSensitive, false
}

// Next moves to the next tag, and reports whether there is one.
func (t *Tags) Next() bool {
	if t.done {
		return false
	}
	t.Tag, t.done = t.rest, true
	if t.separator != NoSeparator {
		if i := bytes.IndexByte(t.rest, t.separator); i >= 0 {
			t.Tag, t.rest, t.done = t.rest[:i], t.rest[i+1:], false
		}
		t.Tag = bytes.Trim(t.Tag, " \t\r\n\v\f")
	}
	if !t.caseSensitive {
		t.buffer = Fold(t.buffer[:0], t.Tag)
		t.Tag = t.buffer
	}
	return true
}
