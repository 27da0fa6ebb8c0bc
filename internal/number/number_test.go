package number

import (
	"strconv"
	"testing"
)

func TestParseIntNoticesEveryByte(t *testing.T) {
	for _, digits := range []string{"12345678", "987654321", "1909090909090909", "9223372036854775807", "-9223372036854775808"} {
		for at := range digits {
			for c := range 256 {
				text := []byte(digits)
				text[at] = byte(c)
				want, err := strconv.ParseInt(string(text), 10, 64)
				valid := err == nil && strconv.FormatInt(want, 10) == string(text)
				if got, ok := ParseInt(text); ok != valid || ok && got != want {
					t.Fatalf("%q: got %d, %v", text, got, ok)
				}
			}
		}
	}
}
