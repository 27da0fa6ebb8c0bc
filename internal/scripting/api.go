package scripting

import (
	"context"
	"log/slog"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/sorrel-db/sorrel/internal/lua"
	"github.com/sorrel-db/sorrel/internal/number"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/version"
)

const (
	errNoArguments   = resp.Error("ERR Please specify at least one argument for this redis lib call")
	errArgumentType  = resp.Error("ERR Lua redis lib command arguments must be strings or integers")
	errReplyArgument = "ERR wrong number or type of arguments"

	// maxNumberBytes is more than any number takes as an argument.
	maxNumberBytes = 32

	replNone, replAOF, replReplica, replAll = 0, 1, 2, 3
)

// logLevels are the levels of redis.log, by their number.
var logLevels = []struct {
	name  string
	level slog.Level
}{{"LOG_DEBUG", slog.LevelDebug}, {"LOG_VERBOSE", slog.LevelDebug}, {"LOG_NOTICE", slog.LevelInfo}, {"LOG_WARNING", slog.LevelWarn}}

// commonAPI returns a table with some functions, and with what the redis table always has.
func (m *machine) commonAPI(functions lua.Library) *lua.Table {
	l := m.state
	functions["log"] = m.log
	t := l.Register(l.NewTable(0, len(functions)), functions)
	for i, level := range logLevels {
		l.Define(t, lua.String(level.name), lua.Int(i))
	}
	packed := 0
	for part := range strings.SplitSeq(version.Redis, ".") {
		n, _ := strconv.Atoi(part)
		packed = packed<<8 | n
	}
	l.Define(t, lua.String("REDIS_VERSION"), lua.String(version.Redis))
	l.Define(t, lua.String("REDIS_VERSION_NUM"), lua.Int(packed))
	return t
}

// runAPI returns the redis table of a running script or function.
func (m *machine) runAPI() *lua.Table {
	t := m.commonAPI(lua.Library{
		"call":          func(*lua.State) int { return m.call(true) },
		"pcall":         func(*lua.State) int { return m.call(false) },
		"error_reply":   m.errorReply,
		"status_reply":  m.statusReply,
		"sha1hex":       m.sha1hex,
		"setresp":       m.setResp,
		"set_repl":      m.setRepl,
		"acl_check_cmd": m.aclCheck,
	})
	names := []string{"REPL_NONE", "REPL_AOF", "REPL_REPLICA", "REPL_ALL", "REPL_SLAVE"}
	for i, value := range []int{replNone, replAOF, replReplica, replAll, replReplica} {
		m.state.Define(t, lua.String(names[i]), lua.Int(value))
	}
	return t
}

// legacyAPI is what only scripts have. Effects are always what is replicated, and outside a
// debugger the other two do nothing.
func legacyAPI() lua.Library {
	return lua.Library{
		"replicate_commands": func(l *lua.State) int { return l.Return(lua.Bool(true)) },
		"breakpoint":         func(l *lua.State) int { return l.Return(lua.Bool(false)) },
		"debug":              func(*lua.State) int { return 0 },
	}
}

// wrap returns a table with one field.
func (m *machine) wrap(key, value lua.Value) lua.Value {
	t := m.state.NewTable(0, 1)
	m.state.Define(t, key, value)
	return t.Value()
}

// require raises an error table unless ok.
func (m *machine) require(ok bool, text string) {
	if !ok {
		m.state.Raise(m.wrap(m.words.err, lua.String(text)))
	}
}

// call runs the command that the arguments spell. It raises an error reply, or returns it.
func (m *machine) call(raise bool) int {
	l := m.state
	var result lua.Value
	failed := true
	if err := m.gatherArgs(); err != nil {
		result = m.wrap(m.words.err, lua.String(err.Error()))
	} else {
		reply := m.script.Run(m.args)
		clear(m.args)
		failed = reply[0] == '-'
		result, _ = m.decode(reply)
	}
	if failed && raise {
		l.Raise(result)
	}
	return l.Return(result)
}

// gatherArgs sets args to the running Go function's arguments. Strings are not copied.
func (m *machine) gatherArgs() error {
	values := m.state.Args()
	if len(values) == 0 {
		return errNoArguments
	}
	// With room for all, the digits never move.
	m.args, m.digits = m.args[:0], slices.Grow(m.digits[:0], len(values)*maxNumberBytes)
	for _, v := range values {
		switch {
		case v.IsNumber():
			start := len(m.digits)
			m.digits = appendArgument(m.digits, v.Float())
			m.args = append(m.args, slices.Clip(m.digits[start:]))
		case v.IsString():
			m.args = append(m.args, v.Bytes())
		default:
			clear(m.args)
			return errArgumentType
		}
	}
	return nil
}

// appendArgument spells a number with all its digits, which Lua's own conversion does not.
func appendArgument(dst []byte, f float64) []byte {
	switch {
	case f == 0:
		return append(dst, '0')
	case math.IsNaN(f) && math.Signbit(f):
		dst = append(dst, '-')
	}
	return number.AppendFloat(dst, f)
}

func (m *machine) aclCheck(l *lua.State) int {
	if err := m.gatherArgs(); err != nil {
		m.require(false, err.Error())
	}
	defer clear(m.args)
	cmd := m.engine.Lookup(m.args)
	m.require(cmd != nil, "ERR Invalid command passed to redis.acl_check_cmd()")
	m.require(cmd.Accepts(len(m.args)), "ERR Wrong number of args for redis.acl_check_cmd()")
	return l.Return(lua.Bool(m.script.Permits(m.args)))
}

func (m *machine) errorReply(l *lua.State) int {
	if l.Top() != 1 || !l.Arg(1).IsString() {
		return l.Return(m.wrap(m.words.err, lua.String(errReplyArgument)))
	}
	code, message, hasCode := strings.Cut(strings.TrimPrefix(lua.UntilZero(l.Arg(1).Str()), "-"), " ")
	if !hasCode {
		code, message = "ERR", code
	}
	return l.Return(m.wrap(m.words.err, l.NewString(code+" "+strings.Trim(message, "\r\n"))))
}

func (m *machine) statusReply(l *lua.State) int {
	if l.Top() != 1 || !l.Arg(1).IsString() {
		return l.Return(m.wrap(m.words.err, lua.String(errReplyArgument)))
	}
	return l.Return(m.wrap(m.words.ok, l.Arg(1)))
}

func (m *machine) sha1hex(l *lua.State) int {
	m.require(l.Top() == 1, "ERR wrong number of arguments")
	text := l.Arg(1)
	if text.IsNumber() {
		text = l.NumberString(text.Float())
	}
	return l.Return(l.NewString(sha1Hex(text.Bytes())))
}

// numberArg returns the first argument cut to an integer, or 0 if it is no number.
func numberArg(l *lua.State) int64 {
	f, _ := l.Arg(1).ToNumber()
	return truncate(f)
}

func (m *machine) setResp(l *lua.State) int {
	m.require(l.Top() == 1, "ERR redis.setresp() requires one argument.")
	protocol := numberArg(l)
	m.require(protocol == 2 || protocol == 3, "ERR RESP version must be 2 or 3.")
	m.script.RESP3 = protocol == 3
	return 0
}

func (m *machine) setRepl(l *lua.State) int {
	m.require(l.Top() == 1, "ERR redis.set_repl() requires one argument.")
	targets := numberArg(l)
	m.require(targets&^replAll == 0, "ERR Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.")
	m.script.Unjournaled = targets == replNone
	return 0
}

func (m *machine) log(l *lua.State) int {
	m.require(l.Top() >= 2, "ERR redis.log() requires two arguments or more.")
	_, isNumber := l.Arg(1).ToNumber()
	m.require(isNumber, "ERR First argument must be a number (log level).")
	i := numberArg(l)
	m.require(i >= 0 && i < int64(len(logLevels)), "ERR Invalid log level.")
	ctx, log, level := context.Background(), m.engine.Log(), logLevels[i].level
	if !log.Enabled(ctx, level) {
		return 0
	}
	text := l.NewBuffer()
	for n := 2; n <= l.Top(); n++ {
		if n > 2 && l.Arg(n).IsText() {
			text.AddByte(' ')
		}
		text.AddText(l.Arg(n))
	}
	log.Log(ctx, level, "A script says", "text", text.Finish().Str())
	return 0
}
