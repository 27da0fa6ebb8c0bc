package config

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the tables of docs/configuration.md")

const (
	referencePath = "../../docs/configuration.md"
	referenceMark = "<!-- The rest is generated: go test ./internal/config -update -->\n"
)

func TestReferencePageIsCurrent(t *testing.T) {
	page, err := os.ReadFile(referencePath)
	must(t, err)
	have := strings.ReplaceAll(string(page), "\r\n", "\n")
	prose, _, found := strings.Cut(have, referenceMark)
	if !found {
		t.Fatalf("%s lacks the line %q", referencePath, referenceMark)
	}
	want := prose + referenceMark + referenceTables()
	if *update {
		must(t, os.WriteFile(referencePath, []byte(want), 0o600))
	} else if have != want {
		t.Errorf("%s is out of date; run: go test ./internal/config -update", referencePath)
	}
}

func referenceTables() string {
	var page strings.Builder
	for _, topic := range newTable(".").topics {
		fmt.Fprintf(&page, "\n## %s\n\n| Setting | Default | Values | Status | Meaning |\n|---|---|---|---|---|\n", topic.title)
		for _, s := range topic.settings {
			initial := ""
			if s.initial != "" {
				initial = "`" + s.initial + "`"
			}
			fmt.Fprintf(&page, "| %s | %s | %s | %s | %s |\n", codeList(s.names()), initial, s.accepts, describeStatus(s), s.meaning)
		}
	}
	return page.String()
}

func describeStatus(s *setting) string {
	notes := []string{map[status]string{
		statusWorks: "works", statusNoEffect: "no effect", statusDormant: "stored", statusNotBuilt: "not built",
	}[s.status]}
	if s.status == statusNotBuilt && len(s.harmless) > 0 {
		notes[0] += " (takes " + codeList(s.harmless) + ")"
	}
	for _, note := range []struct {
		trait trait
		text  string
	}{{immutable, "at start"}, {directive, "file only"}, {protected, "protected"}, {hidden, "hidden"}} {
		if s.is(note.trait) {
			notes = append(notes, note.text)
		}
	}
	return strings.Join(notes, ", ")
}
