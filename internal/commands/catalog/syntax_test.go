package catalog

import (
	"strings"
	"testing"
)

// spell writes a tree of arguments in one line.
func spell(arguments []argument, separator string) string {
	var all []string
	for _, a := range arguments {
		text := a.name
		switch a.kind {
		case kindToken:
			text = a.token
		case kindBlock:
			text = "{" + spell(a.parts, " ") + "}"
		case kindChoice:
			text = "<" + spell(a.parts, "|") + ">"
		}
		if a.token != "" && a.kind != kindToken {
			text = a.token + "=" + text
		}
		for _, flag := range a.flags() {
			text += map[string]string{"optional": "?", "multiple": "+", "multiple_token": "!"}[flag]
		}
		all = append(all, text)
	}
	return strings.Join(all, separator)
}

var syntaxes = map[string]string{
	"":                                       "",
	"key [NX | XX] [EX seconds | KEEPTTL]":   "key <NX|XX>? <EX=seconds|KEEPTTL>?",
	"key score member [score member ...]":    "key {score member}+",
	"[GET pattern [GET pattern ...]] [DESC]": "GET=pattern?+! DESC?",
	"STREAMS key [key ...] id [id ...]":      "STREAMS=key+ id+",
	"[LIMIT offset count] [field ...]":       "{LIMIT=offset count}? field?+",
	"[TYPE <A | B>] <MAXLEN [= | ~] n>":      "TYPE=<A|B>? {MAXLEN <=|~>? n}",
	"<A x | B> [<A x | B> ...]":              "<A=x|B>+",
	"[A x | B] ...":                          "<A=x|B>?+",
}

func TestSyntax(t *testing.T) {
	for syntax, want := range syntaxes {
		if got, err := parseSyntax(syntax); err != nil || spell(got, " ") != want {
			t.Errorf("%q: got %s, %v, want %s", syntax, spell(got, " "), err, want)
		}
	}
	for _, syntax := range []string{"[a", "a]", "<a]", "[]", "[a |]", "a | b", "... a", "[...]", strings.Repeat("[", 99) + "a" + strings.Repeat("]", 99)} {
		if got, err := parseSyntax(syntax); err == nil {
			t.Errorf("%q: got %s, want an error", syntax, spell(got, " "))
		}
	}
}

func FuzzSyntax(f *testing.F) {
	for syntax := range syntaxes {
		f.Add(syntax)
	}
	f.Fuzz(func(t *testing.T, syntax string) {
		arguments, err := parseSyntax(syntax)
		if err != nil {
			return
		}
		spelled := spell(arguments, " ")
		for _, word := range symbols.FindAllString(syntax, -1) {
			if !strings.ContainsAny(word, "[]<>|") && word != "..." && !strings.Contains(spelled, word) {
				t.Errorf("%q is lost from %s", word, spelled)
			}
		}
	})
}
