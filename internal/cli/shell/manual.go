package shell

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/remote"
	"github.com/sorrel-db/sorrel/internal/server"
)

const overview = `Enter a command, such as: SET greeting "hello, world"
  Tab                completes a word, or shows the command's arguments
  help COMMAND       describes a command
  help @GROUP        describes a group: %s
  5 COMMAND          runs a command five times
  connect HOST PORT  goes to another server
  clear, quit        clear the screen, and leave (as does Ctrl-D)
  Up, Ctrl-R         recall and search the history
`

// page describes a command.
type page struct {
	syntax, summary, group string
	hasSubcommands         bool
}

// manual holds pages by names such as "GET" and "CONFIG GET".
type manual map[string]page

// readManual reads the reply to COMMAND DOCS.
func readManual(docs remote.Reply) manual {
	m := manual{}
	for i := 0; i+1 < len(docs.Elems); i += 2 {
		doc := docs.Elems[i+1]
		children := field(doc, "subcommands")
		m[title(docs.Elems[i].Text)] = page{syntaxOf(field(doc, "arguments").Elems, " "), field(doc, "summary").Text,
			cmp.Or(field(doc, "module").Text, field(doc, "group").Text), len(children.Elems) > 0}
		maps.Copy(m, readManual(children))
	}
	return m
}

func title(fullName string) string { return strings.ToUpper(strings.ReplaceAll(fullName, "|", " ")) }

func field(r remote.Reply, name string) remote.Reply {
	value, _ := r.Field(name)
	return value
}

func syntaxOf(arguments []remote.Reply, between string) string {
	parts := make([]string, len(arguments))
	for i, a := range arguments {
		token, flags := field(a, "token").Text, field(a, "flags").Strings()
		text := cmp.Or(field(a, "display_text").Text, field(a, "name").Text)
		switch field(a, "type").Text {
		case "pure-token":
			text = ""
		case "block":
			text = syntaxOf(field(a, "arguments").Elems, " ")
		case "oneof":
			if text = syntaxOf(field(a, "arguments").Elems, " | "); token != "" || !slices.Contains(flags, "optional") {
				text = "<" + text + ">"
			}
		}
		whole := strings.TrimSpace(token + " " + text)
		if slices.Contains(flags, "multiple_token") {
			whole += " [" + whole + " ...]"
		} else if slices.Contains(flags, "multiple") {
			whole += " [" + text + " ...]"
		}
		if parts[i] = whole; slices.Contains(flags, "optional") {
			parts[i] = "[" + whole + "]"
		}
	}
	return strings.Join(parts, between)
}

// ownManual describes Sorrel's commands. Only a server has them all, so it starts one that nobody can reach.
func ownManual() (manual, error) {
	dir, err := os.MkdirTemp("", "sorrel-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	settings, err := config.Load([]string{"--dir", dir, "--port", "0", "--save", "", "--appendonly", "no"}, nil)
	if err != nil {
		return nil, err
	}
	s, err := server.Start(settings, server.Options{Log: slog.New(slog.DiscardHandler), Embedded: true})
	if err != nil {
		return nil, err
	}
	defer s.Close()
	m := manual{}
	m.add(s.Commands())
	return m, nil
}

func (m manual) add(commands []*engine.Command) {
	for _, cmd := range commands {
		m[title(cmd.FullName())] = page{cmd.Syntax, cmd.Summary, cmp.Or(cmd.Module(), cmd.Group()), len(cmd.Children()) > 0}
		m.add(cmd.Children())
	}
}

// name returns that of the page for the first one or two words of a command, or "".
func (m manual) name(command []string) string {
	for n := min(len(command), 2); n > 0; n-- {
		if name := strings.ToUpper(strings.Join(command[:n], " ")); m[name] != (page{}) {
			return name
		}
	}
	return ""
}

// knows reports whether there is such a command, and such a subcommand if it takes one.
func (m manual) knows(command []string) bool {
	name := m.name(command)
	return name != "" && (len(command) == 1 || !m[name].hasSubcommands)
}

// complete returns the words that begin with a text and may follow some others, in the text's letter
// case. In their place it may return a hint.
func (m manual) complete(earlier []string, text string) (choices []string, hint string) {
	if len(earlier) > 0 && strings.EqualFold(earlier[0], "help") {
		earlier = earlier[1:]
	}
	name := m.name(earlier)
	var known []string
	if len(earlier) == 0 || len(earlier) == 1 && m[name].hasSubcommands {
		for other := range m {
			if rest, ok := strings.CutPrefix(other, strings.TrimLeft(name+" ", " ")); ok && !strings.Contains(rest, " ") {
				known = append(known, rest)
			}
		}
	} else if name != "" {
		hint = strings.TrimSpace(name + " " + m[name].syntax)
		if text != "" {
			known = strings.FieldsFunc(m[name].syntax, func(r rune) bool { return strings.ContainsRune(" []<>|.", r) })
		}
	}
	for _, word := range known {
		if strings.HasPrefix(word, strings.ToUpper(text)) && word == strings.ToUpper(word) {
			if strings.ContainsFunc(text, unicode.IsLower) {
				word = strings.ToLower(word)
			}
			choices, hint = append(choices, word+" "), ""
		}
	}
	slices.Sort(choices)
	return slices.Compact(choices), hint
}

// help describes a command, a group after an @, or for no topic the prompt.
func (m manual) help(topic []string) string {
	names := slices.Sorted(maps.Keys(m))
	if len(topic) == 0 {
		var groups []string
		for _, name := range names {
			groups = append(groups, strings.ToLower(m[name].group))
		}
		slices.Sort(groups)
		return fmt.Sprintf(overview, strings.Join(slices.Compact(groups), ", "))
	}
	var text strings.Builder
	wanted := strings.ToUpper(strings.Join(topic, " "))
	for _, name := range names {
		if p := m[name]; name == wanted || strings.HasPrefix(name, wanted+" ") || strings.EqualFold("@"+p.group, wanted) {
			fmt.Fprintf(&text, "%s\n    %s\n", strings.TrimSpace(name+" "+p.syntax), p.summary)
		}
	}
	return cmp.Or(text.String(), "There is no such command or group.\n")
}
