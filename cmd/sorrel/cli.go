package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sorrel-db/sorrel/internal/cli/access"
	"github.com/sorrel-db/sorrel/internal/cli/display"
	"github.com/sorrel-db/sorrel/internal/cli/shell"
	"github.com/sorrel-db/sorrel/internal/words"
)

// cliLine is the command line of the client. Of flags that contradict each other, the last counts.
type cliLine struct {
	commandLine
	session shell.Session
	login   *login

	host, port, socket, protocol        string
	script, snapshot, placeholder, mode string
	times                               int
	keys                                shell.Selection
	pipeTimeout                         time.Duration
	lastFromInput, quoted, quiet, about bool
}

func newCLILine() *cliLine {
	c := &cliLine{commandLine: newCommandLine("cli"), pipeTimeout: 30 * time.Second}
	s := &c.session
	s.In, s.Out, s.Err = os.Stdin, display.OutputOf(os.Stdout), display.OutputOf(os.Stderr)
	if s.ShowPushes, s.Style.Readable = s.Out.Terminal, s.Out.Terminal; !s.Out.Terminal {
		s.Style.Format = display.Raw
	}
	c.login = loginFlags(c.FlagSet, "")
	for name, value := range map[string]*string{"s": &c.socket, "name": &s.Name, "eval": &c.script, "X": &c.placeholder, "rdb": &c.snapshot} {
		c.StringVar(value, name, "", "")
	}
	for name, value := range map[string]*bool{"c": &s.Follow, "e": &s.Strict, "x": &c.lastFromInput, "quoted-input": &c.quoted,
		"no-auth-warning": &c.quiet, "version": &c.about, "v": &c.about} {
		c.BoolVar(value, name, false, "")
	}
	for name, value := range map[string]*time.Duration{"i": &s.Interval, "t": &s.Options.Timeout, "pipe-timeout": &c.pipeTimeout} {
		secondsFlag(c.FlagSet, value, name)
	}
	for name, format := range map[string]display.Format{"raw": display.Raw, "no-raw": display.Formatted, "csv": display.CSV,
		"json": display.JSON, "quoted-json": display.QuotedJSON} {
		c.BoolFunc(name, "", func(string) error { s.Style.Format = format; return nil })
	}
	for _, name := range []string{"2", "3"} {
		c.BoolFunc(name, "", func(string) error { c.protocol = name; return nil })
	}
	for _, name := range []string{"scan", "bigkeys", "memkeys", "hotkeys", "stat", "latency", "latency-history", "pipe"} {
		c.BoolFunc(name, "", func(string) error { c.mode = name; return nil })
	}
	c.StringVar(&c.host, "h", "127.0.0.1", "")
	c.StringVar(&c.port, "p", "6379", "")
	c.StringVar(&s.Style.Between, "d", "\n", "")
	c.StringVar(&s.Style.After, "D", "\n", "")
	c.StringVar(&c.keys.Pattern, "pattern", "*", "")
	c.IntVar(&c.keys.Count, "count", 100, "")
	c.IntVar(&c.times, "r", 1, "")
	c.IntVar(&s.DB, "n", 0, "")
	c.Func("show-pushes", "", func(text string) error { s.ShowPushes = strings.HasPrefix(strings.ToLower(text), "y"); return nil })
	return c
}

// parse reads the flags, which end at the command.
func (c *cliLine) parse(args []string) error {
	// The error of a flag would quote the URL, and with it a password.
	var badURL error
	c.Func("u", "", func(text string) error { badURL = cmp.Or(badURL, c.useURL(text)); return nil })
	if err := cmp.Or(c.Parse(args), badURL); err != nil {
		return c.misuse(err)
	} else if _, err := strconv.ParseUint(c.port, 10, 16); err != nil {
		return c.misuse(fmt.Errorf("%q is not a port", c.port))
	} else if chosen(c.mode != "", c.snapshot != "", c.script != "" || c.NArg() > 0) > 1 {
		return c.misuse(errors.New("give one mode, or a command"))
	}
	return nil
}

func (c *cliLine) useURL(text string) error {
	u, err := access.ParseURL(text)
	if err != nil {
		return err
	} else if u.DB >= 0 {
		c.session.DB = u.DB
	}
	l := c.login
	c.host, c.port = cmp.Or(u.Host, c.host), cmp.Or(u.Port, c.port)
	l.User, l.Password, l.TLS = cmp.Or(u.User, l.User), cmp.Or(u.Password, l.Password), u.TLS || l.TLS
	return nil
}

func (c *cliLine) prepare() error {
	s := &c.session
	if c.login.Password != "" && !c.quiet {
		s.Err.Printf("Warning: other users may see a password on the command line; SORREL_AUTH and --askpass are safer.\n")
	}
	s.Addr = cmp.Or(c.socket, net.JoinHostPort(strings.Trim(c.host, "[]"), c.port))
	options, err := c.login.options(s.Addr)
	options.Timeout = s.Options.Timeout
	options.RESP3 = c.protocol == "3" || c.protocol == "" && (s.Style.Format == display.JSON || s.Style.Format == display.QuotedJSON)
	if s.Options = options; c.socket != "" {
		s.Options.Network = "unix"
	}
	return err
}

func runCLI(args []string) error {
	c := newCLILine()
	var clusterAction string
	c.Func("cluster", "", func(action string) error { clusterAction = action; return flag.ErrHelp }) // ends the parsing
	switch err := c.parse(args); {
	case clusterAction != "":
		return runRedisCluster(clusterAction, args)
	case errors.Is(err, flag.ErrHelp) || slices.Equal(args, []string{"-h"}):
		fmt.Print(cliUsage)
		return nil
	case err != nil:
		return err
	case c.about:
		printVersion()
		return nil
	}
	if err := c.prepare(); err != nil {
		return err
	}
	defer c.session.Close()
	if c.mode != "" || c.snapshot != "" {
		return c.runMode()
	}
	command, err := c.command()
	switch {
	case err != nil:
		return err
	case len(command) > 0:
		return c.session.Repeat(context.Background(), c.times, command)
	case display.IsTerminal(os.Stdin) && c.session.Out.Terminal:
		return c.session.Interact(historyFile())
	}
	return c.session.RunLines(context.Background())
}

func (c *cliLine) runMode() error {
	s := &c.session
	switch c.mode {
	case "pipe":
		return s.Pipe(context.Background(), c.pipeTimeout)
	case "scan":
		return s.ListKeys(context.Background(), c.keys)
	case "stat":
		return s.Stat(context.Background())
	case "latency", "latency-history":
		return s.Latency(context.Background(), c.mode != "latency")
	}
	ctx, stop := untilSignal() // these have something to show or to clean up
	defer stop()
	switch c.mode {
	case "bigkeys", "memkeys":
		return s.FindLargest(ctx, c.keys, c.mode == "memkeys")
	case "hotkeys":
		return s.FindHottest(ctx, c.keys)
	}
	return s.SaveSnapshot(ctx, c.snapshot)
}

// command returns the one that the operands and flags make, if any.
func (c *cliLine) command() ([]string, error) {
	command := c.Args()
	for i := 0; i < len(command) && c.quoted; i++ {
		parts, err := words.Split([]byte(command[i]))
		if err != nil || len(parts) != 1 {
			return nil, fmt.Errorf("argument %d is not one quoted string", i+1)
		}
		command[i] = string(parts[0])
	}
	if c.lastFromInput || c.placeholder != "" {
		at := slices.Index(command, c.placeholder)
		if c.lastFromInput {
			at, command = len(command), append(command, "")
		}
		if at < 0 || at == 0 && c.script == "" {
			return nil, c.misuse(errors.New("-x needs a command, and -X one that has its word as an argument"))
		}
		input, err := io.ReadAll(c.session.In)
		if command[at] = string(input); err != nil {
			return nil, err
		}
	}
	if c.script == "" {
		return command, nil
	}
	script, err := os.ReadFile(c.script)
	return shell.EvalCommand(strings.TrimPrefix(string(script), "\ufeff"), command), err
}

func historyFile() string {
	if name := cmp.Or(os.Getenv("SORREL_HISTFILE"), os.Getenv("REDISCLI_HISTFILE")); name != "" {
		return name
	} else if home, err := os.UserHomeDir(); err == nil {
		return filepath.Join(home, ".sorrel_history")
	}
	return ""
}

// runRedisCluster serves the actions of "redis-cli --cluster" that start-up scripts use.
func runRedisCluster(action string, args []string) error {
	line := map[string][]string{"create": {"create", "--replicas", "0"}, "check": {"check"}, "info": {"status"}}[action]
	if line == nil {
		return fmt.Errorf("--cluster takes create, check or info; for %q see 'sorrel cluster --help'", action)
	}
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; arg {
		case "--cluster":
			i++
		case "--no-auth-warning", "-c":
		case "--cluster-replicas", "--cluster-yes":
			line = append(line, "-"+strings.TrimPrefix(arg, "--cluster"))
		default:
			line = append(line, arg)
		}
	}
	return runClusterTool(line)
}
