package lua

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/sorrel-db/sorrel/internal/lua/compile"
)

// The causes of errors that a script cannot catch.
var (
	ErrInterrupted = errors.New("interrupted")
	ErrMemory      = errors.New("not enough memory")
)

// Error is a failed call.
type Error struct {
	// Value is what was raised. Under Recycle, a table in it is good until End.
	Value Value
	// Source and Line are the chunk's name, as given to Compile, and the line of
	// the innermost Lua function at the time. They are empty if there was none.
	Source string
	Line   int
	// Fatal is nil for an error that the script could have caught.
	Fatal error
}

func (e *Error) Error() string { return e.Value.String() }

// Unwrap returns Fatal.
func (e *Error) Unwrap() error { return e.Fatal }

func (l *State) newError(v Value) *Error {
	e := &Error{Value: v}
	for f := l.frame; f != nil; f = f.outer {
		if f.isLua() {
			e.Source, e.Line = f.fn.proto.chunk.name, f.line()
			break
		}
	}
	return e
}

// Raise fails with any value. It does not return.
func (l *State) Raise(v Value) { panic(l.newError(v)) }

// Errorf fails with a message that starts with the caller's position. It does not return.
func (l *State) Errorf(format string, args ...any) {
	l.Raise(l.NewString(l.Where(1) + fmt.Sprintf(format, args...)))
}

// fail is Errorf for the machine's own errors, which give the running function's position.
func (l *State) fail(message string) { l.Raise(l.NewString(l.Where(0) + message)) }

func (l *State) abort(cause error) {
	e := l.newError(String(cause.Error()))
	e.Fatal = cause
	panic(e)
}

// typeError fails because v does not support an action. The running
// instruction found v in the given register, or elsewhere if that is negative.
func (l *State) typeError(action string, v Value, register int) {
	if l.frame.isLua() {
		if o, ok := l.frame.origin(register); ok {
			l.fail(fmt.Sprintf("attempt to %s %s '%s' (a %s value)", action, o.Kind, o.Name, v.Type()))
		}
	}
	l.fail(fmt.Sprintf("attempt to %s a %s value", action, v.Type()))
}

const noRegister = -1

// frameAt finds the call at a level: 0 is the running function, 1 its caller.
// The frame is nil for a call that a tail call has replaced.
func (l *State) frameAt(level int) (f *frame, exists bool) {
	for f = l.frame; f.outer != nil && level >= 0; f = f.outer {
		if level == 0 {
			return f, true
		}
		if level -= 1 + f.tailCalls; level < 0 {
			return nil, true
		}
	}
	return nil, false
}

// FunctionAt returns the function at a level of the call stack: 0 is the
// running one, 1 its caller. It is nil if a tail call has replaced it.
func (l *State) FunctionAt(level int) (fn *Function, exists bool) {
	f, exists := l.frameAt(level)
	if f == nil {
		return nil, exists
	}
	return f.fn, true
}

// Where returns "chunk:line: " for a level, or "" if no Lua function is there.
func (l *State) Where(level int) string {
	f, _ := l.frameAt(level)
	if f == nil || !f.isLua() {
		return ""
	}
	return shortName(f.fn.proto.chunk.name, runtimeNameBytes) + ":" + strconv.Itoa(f.line()) + ": "
}

func (f *frame) isLua() bool { return f.fn != nil && f.fn.proto != nil }

// at returns the index of the instruction that a Lua frame is carrying out.
func (f *frame) at() int   { return max(f.fn.proto.indexOf(f.pc)-1, 0) }
func (f *frame) line() int { return int(f.fn.proto.lines[f.at()]) }

func (f *frame) origin(register int) (compile.Origin, bool) {
	o, ok := f.fn.proto.origins[compile.Operand{PC: f.at(), Register: register}]
	return o, ok
}
