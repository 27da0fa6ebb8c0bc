package access

import (
	"strings"
	"testing"
)

func TestURLs(t *testing.T) {
	for text, want := range map[string]URL{
		"redis://h":                     {Host: "h", DB: -1},
		"redis://secret@h:1/":           {Host: "h", Port: "1", Password: "secret", DB: -1},
		"REDISS://u:p%40ss@[::1]:70/12": {Host: "::1", Port: "70", User: "u", Password: "p@ss", DB: 12, TLS: true},
	} {
		if got, err := ParseURL(text); got != want || err != nil {
			t.Errorf("%s gives %+v, %v", text, got, err)
		}
	}
	for _, text := range []string{"h:1", "http://hush@h", "redis://u:hush#@h", "redis://u:1/hush@h", "redis://hush%zz@h"} {
		if _, err := ParseURL(text); err == nil || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s gives %v", text, err)
		}
	}
}

func FuzzParseURL(f *testing.F) {
	f.Add("rediss://u:p@h:1/2")
	f.Fuzz(func(t *testing.T, text string) {
		if u, err := ParseURL(text); err == nil && (u.DB < -1 || strings.Trim(u.Port, "0123456789") != "") {
			t.Errorf("%+v", u)
		}
	})
}
