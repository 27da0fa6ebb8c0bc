package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/sorrel-db/sorrel/internal/remote"
	"github.com/sorrel-db/sorrel/internal/words"
)

const (
	maxCommands  = 10_000
	maxLineBytes = 64
)

type command []byteString

// name returns the first words in lower case.
func (cmd command) name(count int) string {
	return strings.ToLower(strings.Join(cmd[:min(count, len(cmd))].strings(), " "))
}

func (cmd command) strings() []string {
	args := make([]string, len(cmd))
	for i, arg := range cmd {
		args[i] = string(arg)
	}
	return args
}

// batch is commands that are sent as one pipeline.
type batch struct {
	Commands []command
	// DB is the database to run them in. A line that is open already stays in its own.
	DB int
	// Line names a connection that keeps its state between batches. Open makes it, and Close
	// ends it. One that has been lost is never replaced silently, as it may have been in MULTI.
	Line        string
	Open, Close bool
}

// check refuses what would change who the connection is, or not get exactly one reply.
func (b *batch) check() error {
	if len(b.Commands) > maxCommands || len(b.Line) > maxLineBytes {
		return failure{http.StatusRequestEntityTooLarge, fmt.Sprintf("A request may have %d commands, and a line's name %d bytes.", maxCommands, maxLineBytes)}
	}
	for _, cmd := range b.Commands {
		switch name := cmd.name(1); {
		case len(cmd) == 0:
			return failure{http.StatusBadRequest, "A command is empty."}
		case name == "auth" || name == "reset" || name == "quit" || name == "hello" && len(cmd) > 1:
			return failure{http.StatusBadRequest, "The console's connections keep their user and protocol. To change the user, sign out."}
		case cmd.listens() || name == "unsubscribe" || name == "punsubscribe" || name == "sunsubscribe" ||
			name == "sync" || name == "psync" || name == "replconf" || cmd.name(2) == "client reply":
			return failure{http.StatusBadRequest, "The console cannot run this command, as it does not have exactly one reply."}
		case name == "select" && b.Line == "":
			return failure{http.StatusBadRequest, "SELECT needs a line of its own."}
		}
	}
	return nil
}

// leavesState reports whether a batch with no line could pass a transaction on to another request.
func (b *batch) leavesState() bool {
	return b.Line == "" && slices.ContainsFunc(b.Commands, func(cmd command) bool { return cmd.name(1) == "multi" || cmd.name(1) == "watch" })
}

func (c *Console) runCommands(w http.ResponseWriter, r *http.Request, s *session) error {
	b, err := decode[batch](w, r, maxRequestBytes)
	if err == nil {
		err = b.check()
	}
	if err != nil {
		return err
	}
	if !c.holds(s) { // the body may have taken a while to arrive
		return signedOut()
	}
	l, err := c.linkFor(r, s, &b)
	if err != nil {
		return err
	}
	// A browser that stops waiting must not leave a blocked command behind, to take the next job.
	stop := context.AfterFunc(r.Context(), func() { _ = l.conn.Close() })
	replies, err := l.run(&b)
	if stop() && err == nil && !b.Close && !b.leavesState() {
		s.links.keep(l, c.host.Clock())
	} else {
		s.links.drop(l)
	}
	if errors.Is(err, remote.ErrLimit) {
		return failure{http.StatusInsufficientStorage, fmt.Sprintf("The reply is too large for the console, which takes %d MB and %d elements.", maxReplyBytes>>20, maxReplyElements)}
	} else if err != nil {
		return err
	}
	return answer(w, replies)
}

func (c *Console) linkFor(r *http.Request, s *session, b *batch) (*link, error) {
	if !b.Open {
		if l := s.links.take(b.Line, peerOf(r).Addr()); l != nil {
			return l, nil
		} else if b.Line != "" {
			return nil, failure{http.StatusGone, "The connection had been closed, so the command did not run. Any transaction on it is gone."}
		}
	}
	return c.open(r, s, b.Line)
}

func (l *link) run(b *batch) ([]value, error) {
	// SELECT is not pipelined: if it fails, nothing may run in the wrong database.
	if b.DB != l.db && (b.Line == "" || b.Open) {
		if _, err := l.conn.Call("SELECT", strconv.Itoa(b.DB)); err != nil {
			return nil, err
		}
		l.db = b.DB
	}
	for _, cmd := range b.Commands {
		l.conn.Send(cmd.strings()...)
	}
	if err := l.conn.Flush(); err != nil {
		return nil, err
	}
	replies, left := make([]value, 0, len(b.Commands)), replyLimits()
	for len(replies) < len(b.Commands) {
		if left.Bytes <= 0 || left.Elements <= 0 {
			return nil, remote.ErrLimit
		}
		reply, err := remote.Read(l.conn.Reader(), left)
		if err != nil {
			return nil, err
		} else if reply.Kind != remote.Push {
			replies = append(replies, convert(reply, &left))
		}
	}
	return replies, nil
}

// splitWords reads a line of the workbench with the quoting of inline commands.
func splitWords(w http.ResponseWriter, r *http.Request, _ *session) error {
	line, err := decode[byteString](w, r, maxRequestBytes)
	if err != nil {
		return err
	}
	split, err := words.Split([]byte(line))
	if err != nil {
		return failure{http.StatusBadRequest, "A quote is not closed, or is not followed by a space."}
	}
	cmd := make(command, len(split))
	for i, word := range split {
		cmd[i] = byteString(word)
	}
	return answer(w, cmd)
}
