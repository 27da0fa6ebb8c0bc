package engine

import "strings"

// HelpRow returns the HELP subcommand, which lists its siblings from the table.
func HelpRow(since string) Command {
	return Command{Name: "help", Arity: 2, Flags: Loading | Stale, Run: help, Since: since, Summary: "Prints this help."}
}

func help(c *Call) error {
	parent := c.engine.commands.find(c.Args[0])
	c.ReplyHelp(parent.Name, parent.Children())
	return nil
}

// ReplyHelp replies with the syntax and summary of each of a command's subcommands.
func (c *Call) ReplyHelp(name string, subcommands []*Command) {
	c.Reply.Array(1 + 2*len(subcommands))
	c.Reply.Status(strings.ToUpper(name) + " <subcommand> [argument ...], where the subcommand is one of:")
	for _, cmd := range subcommands {
		c.Reply.Status(strings.TrimSpace(strings.ToUpper(cmd.Name) + " " + cmd.Syntax))
		c.Reply.Status("    " + cmd.Summary)
	}
}
