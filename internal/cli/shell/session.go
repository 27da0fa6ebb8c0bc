// Package shell is the command-line client: a prompt, single and piped commands, and the modes that
// scan, measure, load or save a server. Its output is redis-cli's. The command "sorrel cli" calls it.
package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sorrel-db/sorrel/internal/cli/display"
	"github.com/sorrel-db/sorrel/internal/pace"
	"github.com/sorrel-db/sorrel/internal/remote"
)

// ErrReported is the error for a failure that the user has been shown.
var ErrReported = errors.New("the command has failed")

// Session is a user's connection. Its settings follow the commands that change them, so that a new
// connection is like the last.
type Session struct {
	Addr string
	// Options' Timeout bounds only connecting.
	Options remote.Options
	DB      int
	Name    string

	Style display.Style
	// Follow has redirections followed, Strict makes an error reply a failure, and ShowPushes shows
	// those that come between replies.
	Follow, Strict, ShowPushes bool
	// Interval is the pause between repetitions, or 0 for each mode's own.
	Interval time.Duration

	In       io.Reader
	Out, Err display.Output

	conn                   *remote.Conn
	inTransaction, watches bool
	conversing             bool // commands come as lines
	queuedDB               int  // 1 more than the database that the transaction selects, or 0
}

// Close ends the connection, if there is one. The next command opens another.
func (s *Session) Close() {
	if s.conn != nil {
		_ = s.conn.Close()
	}
	s.conn, s.inTransaction, s.watches = nil, false, false
}

// connect fails if the login or the database is refused, lest a command run in the wrong place.
func (s *Session) connect(ctx context.Context) error {
	if s.conn != nil {
		return nil
	}
	plain := s.Options
	plain.User, plain.Password, plain.RESP3 = "", "", false
	conn, err := remote.Dial(ctx, s.Addr, plain)
	if err != nil {
		if failure, ok := errors.AsType[*net.OpError](err); ok {
			err = failure.Err
		}
		return fmt.Errorf("cannot connect to %s: %w", s.Addr, err)
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	for _, command := range s.greeting() {
		_, err := conn.Call(command...)
		if err != nil && command[0] == "AUTH" && strings.Contains(err.Error(), "without any password configured") {
			s.Err.Printf("Warning: the server needs no password.\n")
			s.Options.Password = ""
		} else if err != nil {
			_ = conn.Close()
			return fmt.Errorf("%s failed: %w", command[0], err)
		}
	}
	conn.SetTimeout(0)
	s.conn = conn
	return nil
}

func (s *Session) greeting() (commands [][]string) {
	if login := remote.Auth(s.Options.User, s.Options.Password); login != nil {
		commands = append(commands, login)
	}
	if s.DB != 0 {
		commands = append(commands, []string{"SELECT", strconv.Itoa(s.DB)})
	}
	if s.Options.RESP3 {
		commands = append(commands, []string{"HELLO", "3"})
	}
	if s.Name != "" {
		commands = append(commands, []string{"CLIENT", "SETNAME", s.Name})
	}
	return commands
}

// exchange runs work on the connection. It closes the connection if the work fails or the context
// ends. Nothing is ever sent again, as it may have taken effect.
func (s *Session) exchange(ctx context.Context, work func(*remote.Conn) error) error {
	if err := s.connect(ctx); err != nil {
		return err
	}
	conn := s.conn
	release := context.AfterFunc(ctx, func() { _ = conn.Close() })
	err := work(conn)
	if !release() {
		err = ctx.Err()
	} else if errors.Is(err, io.EOF) {
		err = errClosed
	}
	if err != nil {
		s.Close()
	}
	return err
}

var errClosed = errors.New("the server has closed the connection")

// pipeline sends commands together and returns their replies, which may be errors.
func (s *Session) pipeline(ctx context.Context, commands ...[]string) (replies []remote.Reply, _ error) {
	err := s.exchange(ctx, func(conn *remote.Conn) error {
		for _, command := range commands {
			conn.Send(command...)
		}
		err := conn.Flush()
		for err == nil && len(replies) < len(commands) {
			var reply remote.Reply
			if reply, err = conn.Receive(); reply.Kind != remote.Push || len(commands) == 1 && confirms(commands[0], reply) {
				replies = append(replies, reply)
			} else if s.ShowPushes {
				err = s.show(reply)
			}
		}
		return err
	})
	return replies, err
}

// confirms reports whether a push is a command's own reply, as to SUBSCRIBE.
func confirms(command []string, push remote.Reply) bool {
	return len(push.Elems) > 0 && strings.EqualFold(push.Elems[0].Text, command[0])
}

// call sends a command that must succeed.
func (s *Session) call(ctx context.Context, command ...string) (remote.Reply, error) {
	replies, err := s.pipeline(ctx, command)
	if err != nil {
		return remote.Reply{}, err
	}
	return replies[0], replies[0].Err()
}

func (s *Session) show(reply remote.Reply) error { return s.print(s.Style.Render(reply)) }

func (s *Session) print(text string) error {
	_, err := io.WriteString(s.Out, text)
	return err
}

// track notes what a command has done to the connection.
func (s *Session) track(command []string, reply remote.Reply) {
	name, args := strings.ToLower(command[0]), command[1:]
	if s.inTransaction && len(args) == 0 && (name == "exec" || name == "discard") {
		s.inTransaction, s.watches = false, false
		if name == "exec" && reply.IsAggregate() {
			s.DB = cmp.Or(s.queuedDB, s.DB+1) - 1
		}
	}
	if reply.IsError() {
		return
	}
	switch {
	case name == "select" && len(args) == 1:
		if db, err := strconv.Atoi(args[0]); err == nil && s.inTransaction {
			s.queuedDB = db + 1
		} else if err == nil {
			s.DB = db
		}
	case name == "reset":
		s.DB, s.Name, s.inTransaction, s.watches = 0, "", false, false
		s.Options.User, s.Options.Password, s.Options.RESP3 = "", "", false
	case name == "quit":
		s.Close()
	case s.inTransaction:
	case name == "multi":
		s.inTransaction, s.queuedDB = true, 0
	case name == "watch", name == "unwatch":
		s.watches = name == "watch"
	case name == "auth" && len(args) > 0:
		s.Options.User, s.Options.Password = strings.Join(args[:len(args)-1], ""), args[len(args)-1]
	case name == "hello" && len(args) > 0:
		s.Options.RESP3 = args[0] == "3"
		if i := slices.IndexFunc(args, func(arg string) bool { return strings.EqualFold(arg, "auth") }); i >= 0 && i+2 < len(args) {
			s.Options.User, s.Options.Password = args[i+1], args[i+2]
		}
	}
}

// rest waits, and reports whether the context lasts.
func rest(ctx context.Context, d time.Duration) bool {
	if d > 0 {
		pace.Pause(ctx, d, nil)
	}
	return ctx.Err() == nil
}
