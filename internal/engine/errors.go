package engine

import (
	"bytes"
	"errors"
	"strings"

	"github.com/sorrel-db/sorrel/internal/resp"
)

// The error replies that several families share.
const (
	ErrSyntax      = resp.Error("ERR syntax error")
	ErrWrongType   = resp.Error("WRONGTYPE Operation against a key holding the wrong kind of value")
	ErrNotInteger  = resp.Error("ERR value is not an integer or out of range")
	ErrNotFloat    = resp.Error("ERR value is not a valid float")
	ErrNotPositive = resp.Error("ERR value is out of range, must be positive")
	ErrOverflow    = resp.Error("ERR increment or decrement would overflow")
	ErrNoSuchKey   = resp.Error("ERR no such key")
	ErrDBIndex     = resp.Error("ERR DB index is out of range")
	ErrTooLong     = resp.Error("ERR string exceeds maximum allowed size (proto-max-bulk-len)")
	ErrHugeReply   = resp.Error("ERR reply exceeds maximum allowed size (proto-max-bulk-len)")

	errNoAuth = resp.Error("NOAUTH Authentication required.")
)

var (
	// errBlocked is what a handler returns, by way of Block, to wait for its keys.
	errBlocked = errors.New("blocked")
	// errKilled ends a wait for a lock when the session has been killed.
	errKilled = errors.New("killed")
)

// WrongArity returns the error for a wrong number of arguments to a command.
func WrongArity(cmd *Command) error {
	name := cmd.fullName
	if cmd.module.Capitals {
		name = strings.ToUpper(name)
	}
	return resp.Errorf("wrong number of arguments for '%s' command", name)
}

// SubcommandSyntax returns the error for arguments that fit no form of a subcommand.
func (c *Call) SubcommandSyntax() error {
	return resp.Errorf("unknown subcommand or wrong number of arguments for '%s'. Try %s HELP.", Excerpt(c.Args[1]), bytes.ToUpper(c.Args[0]))
}

// Excerpt returns as much of a client's argument as an error quotes.
func Excerpt(arg []byte) []byte { return excerpt(arg, 128) }

func excerpt(arg []byte, limit int) []byte {
	arg, _, _ = bytes.Cut(arg[:min(len(arg), limit)], []byte{0})
	return arg
}

func (e *Engine) unknownCommand(args [][]byte) error {
	if parent := e.called(args[0]); parent != nil {
		return resp.Errorf("unknown subcommand '%s'. Try %s HELP.", Excerpt(args[1]), strings.ToUpper(parent.Name))
	}
	if len(args) == 1 {
		return resp.Errorf("unknown command '%s'", Excerpt(args[0]))
	}
	var quoted []byte
	for _, arg := range args[1:] {
		if len(quoted) < 128 {
			quoted = append(append(append(quoted, '\''), excerpt(arg, 128-len(quoted))...), "' "...)
		}
	}
	return resp.Errorf("unknown command '%s', with args beginning with: %s", Excerpt(args[0]), quoted)
}

// replyText returns the reply for a handler's error. One that is not a resp.Error
// gets the code ERR.
func replyText(err error) string {
	if reply, ok := err.(resp.Error); ok { //nolint:errorlint // a wrapped reply would lose its context
		return string(reply)
	}
	return "ERR " + err.Error()
}
