package glob

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestMatchesAsRedisDoes(t *testing.T) {
	keys := []string{"", "-", "A", `\`, "]", "^", "a", "ab", "b", "z"}
	const single = `- A \ ] ^ a b z `
	// Each answer is what KEYS gives on Redis 8.8, with a space after every key.
	for pattern, want := range map[string]string{
		"": " ", "*": ` - A \ ] ^ a ab b z `, "**": `- A \ ] ^ a ab b z `, "?": single, "a**": "a ab ",
		"[": "", "*[": "", "[]": "", "[]a]": "", "[^": single, "[^]": single, "[a": "a ", "[a-": "- a ",
		"[a-]": "] ^ a ", "[a-]x]": "] ^ a ", "[z-a]": "a b z ", "[!a]": "a ", "[-a]": "- a ",
		"[^-a]": `A \ ] ^ b z `, `[\`: `\ `, `[\]`: "] ", `[\]]`: "] ", `\`: `\ `, `\a`: "a ",
		`[a\-z]`: "- a z ", `[\a-z]`: "- a z ", `[a-\]`: `\ ] ^ a `,
	} {
		got := ""
		for _, key := range keys {
			if Match([]byte(pattern), []byte(key)) {
				got += key + " "
			}
		}
		if got != want {
			t.Errorf("%q matches %q, want %q", pattern, got, want)
		}
	}
}

func TestMatchFold(t *testing.T) {
	for pattern, want := range map[string]bool{
		"P*T": true, "[P]or[S-U]": true, `\Port`: true, "[A-z]ort": true, `[\P]ort`: false, "[Z-q]ort": false, "[^P]ort": false,
	} {
		if MatchFold([]byte(pattern), []byte("port")) != want {
			t.Errorf("MatchFold(%q, port) = %v", pattern, !want)
		}
	}
}

func TestLiteralPrefix(t *testing.T) {
	for pattern, want := range map[string]string{"": "", "*a": "", "user:*": "user:", "a?": "a", "a[b]": "a", `a\*\\b*`: `a*\b`, `a\`: `a\`, `\a\`: `a\`} {
		if got := LiteralPrefix([]byte(pattern)); string(got) != want {
			t.Errorf("LiteralPrefix(%q) = %q, want %q", pattern, got, want)
		}
	}
}

// A matcher that backtracks through every star would never finish this.
func TestManyStars(t *testing.T) {
	pattern, text := append(bytes.Repeat([]byte("a*"), 5000), 'b'), bytes.Repeat([]byte("a"), 50000)
	allocations := testing.AllocsPerRun(1, func() {
		if Match(pattern, text) || !Match(pattern[:len(pattern)-1], text) {
			t.Error("wrong answer")
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

// model tries every way to split the text.
func model(pattern, text []byte) bool {
	switch {
	case len(pattern) == 0:
		return len(text) == 0
	case pattern[0] == '*':
		return model(pattern[1:], text) || len(text) > 0 && model(pattern, text[1:])
	case len(text) == 0:
		return false
	case pattern[0] == '?':
		return model(pattern[1:], text[1:])
	case pattern[0] == '[':
		body, negated := bytes.CutPrefix(pattern[1:], []byte("^"))
		members, rest := modelClass(body)
		return members[text[0]] != negated && model(rest, text[1:])
	case pattern[0] == '\\' && len(pattern) > 1:
		pattern = pattern[1:]
	}
	return pattern[0] == text[0] && model(pattern[1:], text[1:])
}

func modelClass(body []byte) (members [256]bool, rest []byte) {
	for len(body) > 0 && body[0] != ']' {
		from, to, width := body[0], body[0], 1
		if from == '\\' && len(body) > 1 {
			from, to, width = body[1], body[1], 2
		} else if len(body) > 2 && body[1] == '-' {
			to, width = body[2], 3
		}
		for b := int(min(from, to)); b <= int(max(from, to)); b++ {
			members[b] = true
		}
		body = body[width:]
	}
	return members, bytes.TrimPrefix(body, []byte("]"))
}

func checkAgainstModel(t *testing.T, pattern, text []byte) {
	t.Helper()
	want := model(pattern, text) && (len(text) > 0 || len(pattern) <= 1)
	if Match(pattern, text) != want {
		t.Fatalf("Match(%q, %q) = %v", pattern, text, !want)
	}
	if prefix := LiteralPrefix(pattern); want && !bytes.HasPrefix(text, prefix) {
		t.Fatalf("%q matches %q, which lacks its prefix %q", pattern, text, prefix)
	}
}

func TestAgainstModel(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(alphabet string, most int) (out []byte) {
		for range random.IntN(most + 1) {
			out = append(out, alphabet[random.IntN(len(alphabet))])
		}
		return out
	}
	for range 100_000 {
		checkAgainstModel(t, draw("aab**?[]^-\\\xe9", 8), draw("aaab]-\\\xe9", 5))
	}
}

func FuzzMatch(f *testing.F) {
	f.Add([]byte(`a*[^b-d\]]?\*`), []byte("axxez*"))
	f.Fuzz(func(t *testing.T, pattern, text []byte) {
		if len(text) <= 16 && bytes.Count(pattern, []byte("*")) <= 5 {
			checkAgainstModel(t, pattern, text)
		}
	})
}
