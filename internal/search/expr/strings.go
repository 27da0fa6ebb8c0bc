package expr

import (
	"errors"
	"strings"
	"unicode/utf8"
)

func lower(a arguments) (Value, error) { return changeCase(a.values[0], strings.ToLower), nil }

func upper(a arguments) (Value, error) { return changeCase(a.values[0], strings.ToUpper), nil }

func changeCase(v Value, change func(string) string) Value {
	switch {
	case v.Kind() != KindString:
		return Null()
	case utf8.ValidString(v.text):
		return String(change(v.text))
	}
	// The library would replace the bytes that are not UTF-8, so only ASCII changes here.
	out := []byte(v.text)
	for i, b := range out {
		if b < utf8.RuneSelf {
			out[i] = change(v.text[i : i+1])[0]
		}
	}
	return String(string(out))
}

func strlen(a arguments) (Value, error) {
	return Number(float64(len(a.values[0].text))), a.expect(KindString)
}

func startsWith(a arguments) (Value, error) {
	return Bool(strings.HasPrefix(a.values[0].text, a.values[1].text)), a.expect(KindString, KindString)
}

// contains counts occurrences, including those that overlap, in linear time.
func contains(a arguments) (Value, error) {
	text, part := a.values[0].text, a.values[1].text
	if err := a.expect(KindString, KindString); err != nil || part == "" {
		return Number(float64(len(text) + 1)), err
	}
	first := strings.Index(text, part)
	if first < 0 {
		return Number(0), nil
	}
	// border[i] is the length of the longest proper prefix of part[:i+1] that also ends it.
	border := make([]int32, len(part))
	extend := func(matched int32, b byte) int32 {
		for matched > 0 && (int(matched) == len(part) || part[matched] != b) {
			matched = border[matched-1]
		}
		if part[matched] == b {
			matched++
		}
		return matched
	}
	for i := 1; i < len(part); i++ {
		border[i] = extend(border[i-1], part[i])
	}
	count, matched := 0, int32(0)
	for i := first; i < len(text); i++ {
		if matched = extend(matched, text[i]); int(matched) == len(part) {
			count++
		}
	}
	return Number(float64(count)), nil
}

// substr counts bytes. A negative offset counts from the end, and a negative length leaves out
// that many bytes of the end. An offset outside the string gives nothing.
func substr(a arguments) (Value, error) {
	text := a.values[0].text
	offset := clamp(a.values[1].number, len(text)+1)
	if offset < 0 {
		offset += len(text)
	}
	if offset < 0 || offset > len(text) {
		offset = len(text)
	}
	text = text[offset:]
	length := clamp(a.values[2].number, len(text))
	if length < 0 {
		length += len(text)
	}
	// A copy keeps a short part from holding a long string in memory uncounted.
	return String(strings.Clone(text[:length])), a.expect(KindString, KindNumber, KindNumber)
}

// clamp returns the whole part of f, brought within limit of zero.
func clamp(f float64, limit int) int {
	if f < float64(limit) {
		return int(max(f, -float64(limit)))
	}
	return limit
}

func toString(a arguments) (Value, error) { return String(a.values[0].Text()), nil }

func format(a arguments) (Value, error) {
	if err := a.expect(KindString); err != nil {
		return Value{}, err
	}
	var out strings.Builder
	for layout, rest := a.values[0].text, a.values[1:]; out.Len() <= MaxValueBytes; layout = layout[1:] {
		literal, after, found := strings.Cut(layout, "%")
		out.WriteString(literal)
		switch layout = after; {
		case !found:
			return String(out.String()), nil
		case layout == "":
			return Value{}, errors.New("Bad format string!")
		case layout[0] == '%':
			out.WriteByte('%')
		case len(rest) == 0:
			return Value{}, errors.New("Not enough arguments for format")
		case layout[0] != 's':
			return Value{}, errors.New("Unknown format specifier passed")
		case rest[0].Absent():
			out.WriteString("(null)")
			rest = rest[1:]
		default:
			out.WriteString(rest[0].Text())
			rest = rest[1:]
		}
	}
	return Value{}, errTooLarge
}

// split cuts at any character of its second argument, trims those of its third, and drops what
// is then empty.
func split(a arguments) (Value, error) {
	if err := a.expect(KindString, KindString, KindString); err != nil {
		return Value{}, err
	}
	separators, padding := a.textOr(1, ","), a.textOr(2, " ")
	if len(separators) > maxLayoutBytes || len(padding) > maxLayoutBytes {
		return Value{}, errLayout
	}
	var parts []Value
	for part := range strings.FieldsFuncSeq(a.values[0].text, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
		if part = strings.Trim(part, padding); part != "" {
			parts = append(parts, String(strings.Clone(part)))
		}
		if len(parts)*valueBytes > MaxValueBytes {
			return Value{}, errTooLarge
		}
	}
	return List(parts), nil
}
