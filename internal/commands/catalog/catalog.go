// Package catalog holds COMMAND, which describes the command table to clients. The server
// registers it.
package catalog

import (
	"slices"
	"strings"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/glob"
	"github.com/sorrel-db/sorrel/internal/resp"
)

const (
	errNoCommand = resp.Error("ERR Invalid command specified")
	errNoKeys    = resp.Error("ERR The command has no key arguments")
	errArity     = resp.Error("ERR Invalid number of arguments specified for command")
	errArguments = resp.Error("ERR Invalid arguments specified for command")
)

// Family returns COMMAND.
func Family() engine.Family {
	const (
		flags     = engine.Loading | engine.Stale
		unordered = "nondeterministic_output_order"
		names     = "[command-name [command-name ...]]"
	)
	return engine.Family{Group: "server", ACL: engine.CatConnection, Commands: []engine.Command{{
		Name: "command", Arity: -1, Flags: flags, Run: info, Tips: unordered, Since: "2.8.13", Summary: "Describes all commands.",
		Subcommands: []engine.Command{
			{Name: "count", Arity: 2, Flags: flags, Run: count,
				Since: "2.8.13", Summary: "Counts the commands."},
			{Name: "info", Arity: -2, Flags: flags, Run: info, Tips: unordered,
				Since: "2.8.13", Syntax: names, Summary: "Gives the arity, flags and key positions of commands."},
			{Name: "docs", Arity: -2, Flags: flags, Run: docs, Tips: unordered,
				Since: "7.0.0", Syntax: names, Summary: "Gives the purpose and arguments of commands."},
			{Name: "list", Arity: -2, Flags: flags, Run: list, Tips: unordered,
				Since: "7.0.0", Syntax: "[FILTERBY <MODULE module-name | ACLCAT category | PATTERN pattern>]", Summary: "Names the commands and subcommands."},
			{Name: "getkeys", Arity: -3, Flags: flags, Run: getKeys,
				Since: "2.8.13", Syntax: "command [arg [arg ...]]", Summary: "Picks out the keys among a command's arguments."},
			{Name: "getkeysandflags", Arity: -3, Flags: flags, Run: getKeysAndFlags,
				Since: "7.0.0", Syntax: "command [arg [arg ...]]", Summary: "Picks out a command's keys, with what it does to each."},
			engine.HelpRow("5.0.0"),
		},
	}}}
}

func count(c *engine.Call) error {
	c.Reply.Count(len(c.Engine().Commands()))
	return nil
}

// named returns the commands that the arguments name, with nil for an unknown one, or else all.
func named(c *engine.Call) (commands []*engine.Command) {
	if len(c.Args) <= 2 {
		return slices.Clone(c.Engine().Commands())
	}
	for _, name := range c.Args[2:] {
		commands = append(commands, c.Engine().Named(name))
	}
	return commands
}

func list(c *engine.Call) error {
	fits := func(*engine.Command) bool { return true }
	p := c.Parse(2)
	if p.Left() == 3 && p.Word("FILTERBY") {
		switch arg := c.Args[4]; {
		case p.Word("MODULE"):
			fits = func(cmd *engine.Command) bool { return len(arg) > 0 && cmd.Module() == string(arg) }
		case p.Word("ACLCAT"):
			category := strings.ToLower(string(arg))
			fits = func(cmd *engine.Command) bool { return slices.Contains(cmd.ACL.Names(), category) }
		case p.Word("PATTERN"):
			fits = func(cmd *engine.Command) bool { return glob.MatchFold(arg, []byte(cmd.FullName())) }
		}
		p.Take(1)
	}
	mark, n := c.Reply.Begin(), 0
	for _, parent := range c.Engine().Commands() {
		for _, cmd := range append([]*engine.Command{parent}, parent.Children()...) {
			if fits(cmd) {
				c.Reply.BulkString(cmd.FullName())
				n++
			}
		}
	}
	c.Reply.EndArray(mark, n)
	return p.End()
}

func getKeys(c *engine.Call) error {
	places, err := locate(c.Engine(), c.Args[2:])
	c.Reply.Array(len(places))
	for _, place := range places {
		c.Reply.Bulk(c.Args[2+place.Index])
	}
	return err
}

func getKeysAndFlags(c *engine.Call) error {
	places, err := locate(c.Engine(), c.Args[2:])
	c.Reply.Array(len(places))
	for _, place := range places {
		c.Reply.Array(2)
		c.Reply.Bulk(c.Args[2+place.Index])
		replyStatuses(&c.Reply, "", place.Flags.Names())
	}
	return err
}

func locate(e *engine.Engine, args [][]byte) ([]engine.KeyPlace, error) {
	cmd := e.Lookup(args)
	switch {
	case cmd == nil:
		return nil, errNoCommand
	case !slices.ContainsFunc(cmd.Keys, func(spec engine.KeySpec) bool { return spec.Flags&engine.NotKey == 0 }):
		return nil, errNoKeys
	case !cmd.Accepts(len(args)):
		return nil, errArity
	}
	places := cmd.Locate(args, nil)
	for _, spec := range cmd.Keys {
		if first, last := spec.Span(args); spec.Counted && (last < first || last >= len(args)) {
			places = nil
		}
	}
	if len(places) == 0 && cmd.Flags&engine.NoMandatoryKeys == 0 {
		return nil, errArguments
	}
	return places, nil
}
