package server_test

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/server"
)

var update = flag.Bool("update", false, "rewrite docs/commands.md")

const (
	referencePath = "../../docs/commands.md"
	referenceHead = "# Commands\n\n<!-- Generated from the command table: go test ./internal/server -run Reference -update -->\n\n" +
		"Words in capitals are literal and the others stand for values. `[a]` is optional, `<a | b>` is a\n" +
		"choice and `...` repeats what precedes it. *Since* is the version of Redis that introduced the\n" +
		"command. `COMMAND DOCS` gives clients the same facts.\n"
)

func TestReferencePageIsCurrent(t *testing.T) {
	want := referencePage(launch(t, server.Options{Listener: newPipes()}).Commands())
	if *update {
		if err := os.WriteFile(referencePath, []byte(want), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	page, err := os.ReadFile(referencePath)
	if err != nil || strings.ReplaceAll(string(page), "\r\n", "\n") != want {
		t.Errorf("docs/commands.md is out of date (%v); run: go test ./internal/server -run Reference -update", err)
	}
}

func referencePage(commands []*engine.Command) string {
	rows := map[string][]string{}
	for _, parent := range commands {
		for _, cmd := range append([]*engine.Command{parent}, parent.Children()...) {
			if cmd.Run != nil {
				name := strings.ToUpper(strings.ReplaceAll(cmd.FullName(), "|", " "))
				syntax := ""
				if cmd.Syntax != "" {
					syntax = " `" + strings.ReplaceAll(cmd.Syntax, "|", `\|`) + "`"
				}
				rows[cmd.Group()] = append(rows[cmd.Group()], fmt.Sprintf("| **%s**%s | %s | %s |\n", name, syntax, cmd.Summary, cmd.Since))
			}
		}
	}
	page := referenceHead
	for _, group := range slices.Sorted(maps.Keys(rows)) {
		slices.SortFunc(rows[group], func(a, b string) int {
			return strings.Compare(strings.ReplaceAll(a, "*", ""), strings.ReplaceAll(b, "*", ""))
		})
		page += "\n## " + group + "\n\n| Command | What it does | Since |\n|---|---|---|\n" + strings.Join(rows[group], "")
	}
	return page
}
