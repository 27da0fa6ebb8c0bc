package differential

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sorrel-db/sorrel/test/client"
	"github.com/sorrel-db/sorrel/test/compare"
)

const (
	stepsPerBatch = 100
	historyLimit  = 25  // Earlier commands in a report.
	excerptBytes  = 400 // Of one command or reply in a report.
)

var (
	// pooledKey matches the keys of the shared pool, and those of families that follow its naming.
	pooledKey = regexp.MustCompile(`^k\w{0,8}\d+$`)
	// anyKey matches the commands that affect keys without naming them.
	anyKey = regexp.MustCompile(`(?i)^(FLUSHALL|FLUSHDB|SWAPDB)$`)
)

// exchange is a command on whose reply the servers agreed.
type exchange struct {
	Command
	db    string
	reply client.Reply
}

type comparison struct {
	subject, reference *client.Conn
	db                 string
	queued             []Command
	history            []exchange // What has run, which leaves out discarded transactions.
}

// Compare sends the same steps to two empty servers, and compares each reply and, after each batch,
// the whole data set. Its error describes the first difference and what led to it.
func (c *Catalog) Compare(subject, reference *client.Conn, options Options, steps int) error {
	g, err := c.Generator(options)
	if err != nil {
		return err
	}
	run := &comparison{subject: subject, reference: reference, db: "0"}
	for done := 0; done < steps; done += stepsPerBatch {
		// Reading the data set changes the database.
		batch := [][]Command{{{Args: []string{"SELECT", run.db}}}}
		for range min(stepsPerBatch, steps-done) {
			batch = append(batch, g.Next())
		}
		if err = run.send(batch); err == nil {
			err = run.compareData(c)
		}
		if err != nil {
			return fmt.Errorf("with -seed %d, within -steps %d: %w", options.Seed, done+stepsPerBatch, err)
		}
	}
	return nil
}

func arguments(commands []Command) [][]string {
	args := make([][]string, len(commands))
	for i, command := range commands {
		args[i] = command.Args
	}
	return args
}

// askReference follows each step with a marker, to name a step that blocks or has a reply too many.
func (c *comparison) askReference(steps [][]Command) ([]client.Reply, error) {
	const marker = "end of step"
	var commands [][]string
	for _, step := range steps {
		commands = append(append(commands, arguments(step)...), []string{"ECHO", marker})
	}
	rest, err := c.reference.Pipeline(commands...)
	var replies []client.Reply
	for _, step := range steps {
		n := len(step)
		if len(rest) <= n || rest[n].Text != marker {
			return nil, errors.Join(fmt.Errorf("the reference did not give one reply to each of %.100q: got %.100v",
				arguments(step), rest[:min(n+1, len(rest))]), err)
		}
		replies, rest = append(replies, rest[:n]...), rest[n+1:]
	}
	return replies, nil
}

func (c *comparison) send(steps [][]Command) error {
	want, err := c.askReference(steps)
	if err != nil {
		return err
	}
	batch := slices.Concat(steps...)
	commands := arguments(batch)
	got, err := c.subject.Pipeline(commands...)
	for i := range got {
		if err := c.check(batch[i], got[i], want[i]); err != nil {
			return err
		}
	}
	if err != nil {
		return fmt.Errorf("no reply to %s (the cause may come later in the pipeline): %w", brief(commands[len(got)]), err)
	}
	return nil
}

// check compares one pair of replies; those inside an EXEC's are compared by their own commands' rules.
func (c *comparison) check(command Command, got, want client.Reply) error {
	name := strings.ToUpper(command.Args[0])
	if name == "EXEC" && want.IsAggregate() && got.Kind == want.Kind &&
		len(got.Elems) == len(c.queued) && len(want.Elems) == len(c.queued) {
		for i, inner := range c.queued {
			if err := c.check(inner, got.Elems[i], want.Elems[i]); err != nil {
				return fmt.Errorf("inside MULTI: %w", err)
			}
		}
		return nil
	}
	if !command.Rule.Equal(got, want) {
		keys := slices.DeleteFunc(slices.Clone(command.Args[1:]), func(arg string) bool { return !pooledKey.MatchString(arg) })
		subject := fmt.Sprintf("db %s: %s", c.db, brief(command.Args))
		return c.report(subject, render(command.Rule, got), render(command.Rule, want), keys)
	}
	switch {
	case want.Kind == client.Simple && want.Text == "QUEUED":
		c.queued = append(c.queued, command)
	case name == "MULTI":
		c.queued = nil
	case name == "SELECT" && !want.IsError():
		c.db = command.Args[1]
	default:
		c.history = append(c.history, exchange{command, c.db, want})
	}
	return nil
}

func render(rule compare.Rule, reply client.Reply) string { return rule.Normalize(reply).String() }

func (c *comparison) compareData(catalog *Catalog) error {
	want, err := catalog.Dump(c.reference)
	if err != nil {
		return fmt.Errorf("reading the reference's data: %w", err)
	}
	got, err := catalog.Dump(c.subject)
	if err != nil {
		return fmt.Errorf("reading the data: %w", err)
	}
	keys := got.Differences(want)
	if len(keys) == 0 {
		return nil
	}
	key := keys[0]
	subject := fmt.Sprintf("the data differs at %d keys, first in db %d at %q", len(keys), key.DB, key.Name)
	return c.report(subject, got[key], want[key], []string{key.Name})
}

// report describes a difference, with the latest commands on the keys, or on any if none are given.
func (c *comparison) report(subject, got, want string, keys []string) error {
	var lines []string
	for _, e := range slices.Backward(c.history) {
		related := slices.ContainsFunc(e.Args[1:], func(arg string) bool { return slices.Contains(keys, arg) })
		if related || len(keys) == 0 || anyKey.MatchString(e.Args[0]) {
			lines = append(lines, fmt.Sprintf("  db %s: %s => %.100s", e.db, brief(e.Args), e.reply))
		}
		if len(lines) == historyLimit {
			break
		}
	}
	slices.Reverse(lines)
	same := 0
	for same < min(len(got), len(want)) && got[same] == want[same] {
		same++
	}
	return fmt.Errorf("%s\n  got  %s\n  want %s\nearlier commands on these keys, oldest first:\n%s",
		subject, excerpt(got, same), excerpt(want, same), strings.Join(lines, "\n"))
}

// brief renders a command with its long arguments shortened, so that the options after them show.
func brief(args []string) string {
	const kept = 24
	args = slices.Clone(args)
	for i, arg := range args {
		if len(arg) > 2*kept {
			args[i] = fmt.Sprintf("%s..%s(%dB)", arg[:kept], arg[len(arg)-4:], len(arg))
		}
	}
	return excerpt(client.Format(args), 0)
}

// excerpt shortens a long text to the part around an offset.
func excerpt(text string, offset int) string {
	start := max(0, offset-excerptBytes/2)
	end := min(len(text), start+excerptBytes)
	switch {
	case text == "":
		return "(nothing)"
	case start == 0 && end == len(text):
		return text
	}
	return fmt.Sprintf("%s (bytes %d to %d of %d)", text[start:end], start, end, len(text))
}
