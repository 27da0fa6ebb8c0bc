package catalog

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
)

// keyNames matches the words by which a Syntax calls a key.
var keyNames = regexp.MustCompile(`^([a-z-]*key\d?|source|src|destination|dst)$`)

func docs(c *engine.Call) error {
	seen := map[*engine.Command]bool{nil: true}
	return replyDocs(&c.Reply, slices.DeleteFunc(named(c), func(cmd *engine.Command) bool {
		defer func() { seen[cmd] = true }()
		return seen[cmd]
	}))
}

func replyDocs(r *resp.Writer, commands []*engine.Command) error {
	r.Map(len(commands))
	for _, cmd := range commands {
		arguments, err := parseSyntax(cmd.Syntax)
		if err != nil {
			return fmt.Errorf("the syntax of %s: %w", cmd.FullName(), err)
		}
		r.BulkString(cmd.FullName())
		r.Map(3 + min(len(cmd.Module()), 1) + min(len(arguments), 1) + min(len(cmd.Children()), 1))
		replyWords(r, "summary", cmd.Summary, "since", cmd.Since)
		if cmd.Module() != "" {
			replyWords(r, "group", "module", "module", cmd.Module())
		} else {
			replyWords(r, "group", cmd.Group())
		}
		if len(arguments) > 0 {
			(&argumentWriter{Writer: r, specs: cmd.Keys}).list(arguments)
		}
		if len(cmd.Children()) > 0 {
			replyWords(r, "subcommands")
			if err := replyDocs(r, cmd.Children()); err != nil {
				return err
			}
		}
	}
	return nil
}

// argumentWriter gives a command's keys its key specs in order.
type argumentWriter struct {
	*resp.Writer
	specs []engine.KeySpec
	keys  int
}

func (w *argumentWriter) list(arguments []argument) {
	w.BulkString("arguments")
	w.Array(len(arguments))
	for _, a := range arguments {
		w.one(a)
	}
}

func (w *argumentWriter) one(a argument) {
	mark, pairs := w.Begin(), 0
	pair := func(name, value string) {
		replyWords(w.Writer, name, value)
		pairs++
	}
	pair("name", a.name)
	if a.kind == kindValue && len(w.specs) > 0 && keyNames.MatchString(a.name) {
		pair("type", "key")
		replyNumber(w.Writer, "key_spec_index", min(w.keys, len(w.specs)-1))
		w.keys, pairs = w.keys+1, pairs+1
	} else {
		pair("type", a.kind)
	}
	if a.parts == nil {
		pair("display_text", a.name)
	}
	if a.token != "" {
		pair("token", a.token)
	}
	if flags := a.flags(); flags != nil {
		w.BulkString("flags")
		replyStatuses(w.Writer, "", flags)
		pairs++
	}
	if a.parts != nil {
		w.list(a.parts)
		pairs++
	}
	w.EndMap(mark, pairs)
}

func (a *argument) flags() (flags []string) {
	if a.optional {
		flags = append(flags, "optional")
	}
	if a.multiple {
		flags = append(flags, "multiple")
	}
	if a.multipleToken {
		flags = append(flags, "multiple_token")
	}
	return flags
}
