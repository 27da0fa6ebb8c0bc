package main

import (
	"flag"
	"fmt"
	"io"
)

// commandLine is the flags and operands of a subcommand.
type commandLine struct {
	*flag.FlagSet
	usage string
}

func newCommandLine(name string) commandLine {
	set := flag.NewFlagSet(name, flag.ContinueOnError)
	set.SetOutput(io.Discard)
	return commandLine{FlagSet: set}
}

// parse reads flags before and after the operands, of which it expects a number, or for -1 any.
func (c *commandLine) parse(usage string, args []string, want int) (operands []string, _ error) {
	for c.usage = usage; len(args) > 0; {
		if err := c.Parse(args); err != nil {
			return nil, c.misuse(err)
		}
		if args = c.Args(); len(args) > 0 {
			operands, args = append(operands, args[0]), args[1:]
		}
	}
	if len(operands) != want && want >= 0 {
		return nil, c.misuse(fmt.Errorf("expected %d arguments besides the flags, got %d", want, len(operands)))
	}
	return operands, nil
}

func (c *commandLine) misuse(err error) error {
	return fmt.Errorf("%w; see 'sorrel %s --help'", err, c.Name())
}

// chosen counts the conditions that hold.
func chosen(conditions ...bool) (count int) {
	for _, holds := range conditions {
		if holds {
			count++
		}
	}
	return count
}
