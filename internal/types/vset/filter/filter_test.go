package filter

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
)

const attributes = `{"o": {"n": [1, "]}"]}, "n": 5, "t": true, "z": null, "s": "caf\u00e9 \ud83d\ude00\n\"", "a": [[1], "x", 2], "\u00fc": 1}`

// What Redis answers too is in the transcripts. These are the forms that it refuses or misreads.
func TestBeyondRedis(t *testing.T) {
	for source, want := range map[string]bool{
		`.t == true`: true, `.t == false`: false, `!!.n`: true, `not not .z`: false, `1e-3 < 1e+0`: true,
		`null==.z`: true, `.z in [1, null]`: true, `.s == "café 😀\n\""`: true, `'é' in .s`: true, `.ü`: true,
		`2 in .a and "x" in .a`: true, `1 in .a`: false,
	} {
		if f, err := Compile([]byte(source)); err != nil || f.Match([]byte(attributes)) != want {
			t.Errorf("%s: the error is %v, or the result is not %v", source, err, want)
		}
	}
}

func TestLimits(t *testing.T) {
	const depth = MaxTerms/2 - 1
	f, err := Compile([]byte(strings.Repeat("(", depth) + ".a" + strings.Repeat(")", depth)))
	if err != nil || !f.Match([]byte(`{"a":`+strings.Repeat("[", depth)+strings.Repeat("]", depth)+"}")) {
		t.Errorf("deep nesting: %v", err)
	}
	for _, source := range []string{strings.Repeat("1+", MaxTerms) + "1", "[" + strings.Repeat("1,", MaxTerms+1) + "]"} {
		if _, err := Compile([]byte(source)); !errors.Is(err, ErrTooLong) {
			t.Errorf("%.9s: got %v", source, err)
		}
	}
}

func FuzzFilter(f *testing.F) {
	f.Add([]byte(`(.n - 1) ** 2 >= -3 and not (.s in ['a', 2.5]) || "x" in .a`), []byte(attributes))
	f.Fuzz(func(t *testing.T, source, object []byte) {
		if filter, err := Compile(source); err == nil {
			filter.Match(object)
		}
		var fields map[string]json.RawMessage
		if json.Unmarshal(object, &fields) == nil && len(fields["n"]) > 0 && isDigit(fields["n"][0]) && strings.Count(string(object), `"n"`) == 1 && !strings.Contains(string(object), `\u006`) {
			if v, ok := field(object, []byte("n")); !ok || v.kind != numeric {
				t.Errorf("the number in %q is not found", object)
			}
		}
	})
}
