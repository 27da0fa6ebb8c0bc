package shell

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/sorrel-db/sorrel/internal/cli/display"
	"github.com/sorrel-db/sorrel/internal/remote"
	"github.com/sorrel-db/sorrel/internal/words"
)

const mostRedirections = 16

// Repeat runs a command a number of times, or for a negative number until it fails.
func (s *Session) Repeat(ctx context.Context, times int, command []string) error {
	for i := 0; i != times && (i == 0 || rest(ctx, s.Interval)); i++ {
		if err := s.run(ctx, command); err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) run(ctx context.Context, command []string) error {
	name := strings.ToLower(command[0])
	reply, err := s.route(ctx, command)
	if name == "shutdown" && errors.Is(err, errClosed) {
		return nil
	} else if err != nil {
		return err
	}
	s.track(command, reply)
	switch {
	case reply.IsError() && s.Strict:
		s.Err.Printf("%s\n", reply.Text)
		return ErrReported
	case isReport(command) && (reply.Kind == remote.Bulk || reply.Kind == remote.Verbatim):
		return s.print(display.Text(reply))
	}
	if err := s.show(reply); err != nil || reply.IsError() || s.inTransaction {
		return err
	}
	switch name {
	case "subscribe", "psubscribe", "ssubscribe", "monitor":
		if s.Out.Terminal {
			s.Err.Printf("Reading messages; Ctrl-C stops.\n")
		}
		return s.listen(ctx, -1)
	case "unsubscribe", "punsubscribe", "sunsubscribe":
		return s.listen(ctx, max(len(command)-2, 0))
	}
	return nil
}

// isReport reports whether a command's reply is lines for people, which every format shows as they are.
func isReport(command []string) bool {
	name := strings.ToLower(strings.Join(command[:min(len(command), 2)], " "))
	switch name {
	case "cluster nodes", "cluster info", "client list", "client info", "latency graph", "latency doctor",
		"memory doctor", "memory malloc-stats", "debug htstats", "debug htstats-key":
		return true
	}
	return strings.EqualFold(command[0], "info") || strings.EqualFold(command[0], "lolwut")
}

// listen shows a number of further replies, or for a negative number all.
func (s *Session) listen(ctx context.Context, count int) error {
	return s.exchange(ctx, func(conn *remote.Conn) (err error) {
		for ; count != 0 && err == nil; count-- {
			var reply remote.Reply
			if reply, err = conn.Receive(); err == nil {
				err = s.show(reply)
			}
		}
		return err
	})
}

// route sends a command, and follows redirections unless that would drop a transaction or a watch.
func (s *Session) route(ctx context.Context, command []string) (remote.Reply, error) {
	commands := [][]string{command}
	for hops := 0; ; hops++ {
		replies, err := s.pipeline(ctx, commands...)
		if err != nil {
			return remote.Reply{}, err
		}
		reply := replies[len(replies)-1]
		if !reply.IsError() || !s.Follow || s.inTransaction || s.watches || hops == mostRedirections {
			return reply, nil
		}
		parts := strings.Fields(reply.Text)
		if len(parts) != 3 || parts[0] != "MOVED" && parts[0] != "ASK" || !strings.Contains(parts[2], ":") {
			return reply, nil
		}
		colon := strings.LastIndexByte(parts[2], ':')
		host := strings.Trim(parts[2][:colon], "[]")
		if host == "" {
			host, _, _ = net.SplitHostPort(s.Addr)
		}
		s.Close()
		s.Addr, s.Options.Network = net.JoinHostPort(host, parts[2][colon+1:]), ""
		if commands = [][]string{command}; parts[0] == "ASK" {
			commands = [][]string{{"ASKING"}, command}
		}
		if s.conversing {
			s.Out.Printf("-> Redirected to slot [%s] located at %s\n", parts[1], s.Addr)
		}
	}
}

// line is a line of input: a command, after the number of times to run it.
type line struct {
	times   int
	command []string
}

var errQuotes = errors.New("Invalid argument(s)")

func parseLine(text string) (l line, _ error) {
	parts, err := words.Split([]byte(text))
	if err != nil {
		return l, errQuotes
	}
	for _, part := range parts {
		l.command = append(l.command, string(part))
	}
	if l.times = 1; len(l.command) > 1 {
		if times, err := strconv.Atoi(l.command[0]); err == nil && times > 0 {
			l.times, l.command = times, l.command[1:]
		}
	}
	return l, nil
}

func (l line) is(names ...string) bool {
	return len(l.command) > 0 && slices.Contains(names, strings.ToLower(l.command[0]))
}

// RunLines runs each line of the input. It stops if the connection is lost, since the rest might
// then run outside its transaction.
func (s *Session) RunLines(ctx context.Context) error {
	s.conversing = true
	in := bufio.NewReader(s.In)
	for number := 1; ; number++ {
		text, end := in.ReadString('\n')
		if end != nil && !errors.Is(end, io.EOF) {
			return end
		} else if number == 1 {
			text = strings.TrimPrefix(text, "\ufeff")
		}
		l, err := parseLine(text)
		switch {
		case err != nil && s.Strict:
			err = fmt.Errorf("line %d: %w", number, words.ErrUnbalanced)
		case err != nil:
			err = s.print(err.Error() + "\n")
		case l.is("quit", "exit"):
			return nil
		case len(l.command) > 0:
			err = s.Repeat(ctx, l.times, l.command)
		}
		if err != nil || end != nil {
			return err
		}
	}
}

// EvalCommand returns the command that runs a script on keys and arguments, which a lone comma separates.
func EvalCommand(script string, operands []string) []string {
	keys, args := operands, []string(nil)
	if comma := slices.Index(operands, ","); comma >= 0 {
		keys, args = operands[:comma], operands[comma+1:]
	}
	return slices.Concat([]string{"EVAL", script, strconv.Itoa(len(keys))}, keys, args)
}
