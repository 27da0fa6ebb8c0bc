package admin

import (
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"github.com/sorrel-db/sorrel/internal/codec"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/rdb"
	"github.com/sorrel-db/sorrel/internal/resp"
)

const (
	errDebugDisabled = resp.Error("ERR DEBUG command not allowed. If the enable-debug-command option is set to \"local\", " +
		"you can run it from a local connection, otherwise you need to set this option in the configuration file, and then restart the server.")
	errProtocolType = resp.Error("ERR Wrong protocol type name. Please use one of the following: " +
		"string|integer|double|bignum|null|array|set|map|attrib|push|verbatim|true|false")
	errNeedsRESP3 = resp.Error("ERR RESP2 is not supported by this command")
)

// debugActions are DEBUG's subcommands. As in Redis, they are not rows of the command table.
var debugActions = []engine.Command{
	{Name: "check", Arity: 2, Run: debugCheck, Summary: "Walks all data and reports the first broken invariant."},
	{Name: "digest", Arity: 2, Run: debugDigest, Summary: "Gives a fingerprint of all data."},
	{Name: "digest-value", Arity: -2, Run: debugDigestValue, Syntax: "[key [key ...]]", Summary: "Gives a fingerprint of each key's value."},
	{Name: "object", Arity: 3, Run: debugObject, Syntax: "key", Summary: "Gives a value's encoding, its size in a snapshot and its last use."},
	{Name: "populate", Arity: -3, Run: debugPopulate, Syntax: "count [prefix [size]]", Summary: "Adds those of the strings prefix:0, prefix:1 and so on that are missing."},
	{Name: "protocol", Arity: 3, Run: debugProtocol, Syntax: "type", Summary: "Sends a sample reply of a type, for testing clients."},
	{Name: "set-active-expire", Arity: 3, Run: debugSetActiveExpire, Syntax: "<0 | 1>", Summary: "Stops or resumes expiry in the background."},
	{Name: "set-disable-deny-scripts", Arity: 3, Run: debugAdminInScripts, Syntax: "<0 | 1>", Summary: "Lets scripts run administrative commands."},
	{Name: "sleep", Arity: 3, Run: debugSleep, Syntax: "seconds", Summary: "Holds up every command that uses a key."},
}

func debugRow(actions []engine.Command) engine.Command {
	run := func(c *engine.Call) error { return debug(c, actions) }
	return engine.Command{Name: "debug", Arity: -2, Flags: restricted | engine.Turn | engine.MayReplicate, WritesIf: populates, Permit: permitDebug, Run: run,
		Since: "1.0.0", Syntax: "subcommand [argument [argument ...]]", Summary: "Serves tests and diagnosis; off unless enable-debug-command allows it."}
}

func permitDebug(c *engine.Call) error {
	if !c.Config().EnableDebugCommand.Allows(c.Session().Conn().Local()) {
		return errDebugDisabled
	}
	return nil
}

func debug(c *engine.Call, actions []engine.Command) error {
	var all []*engine.Command
	for i := range actions {
		action := &actions[i]
		if engine.Is(c.Args[1], action.Name) && action.Accepts(len(c.Args)) {
			return action.Run(c)
		}
		all = append(all, action)
	}
	if len(c.Args) > 2 || !engine.Is(c.Args[1], "HELP") {
		return c.SubcommandSyntax()
	}
	c.ReplyHelp("debug", all)
	return nil
}

func debugCheck(c *engine.Call) error {
	c.Reply.OK()
	return c.Check()
}

// lruClockSeconds is the period of the clock by which Redis gives the time of a key's last use.
const lruClockSeconds = 1 << 24

func debugObject(c *engine.Call) error {
	k := c.OpenStored(c.Args[2])
	if !k.Exists() {
		return engine.ErrNoSuchKey
	}
	rdbType, err := codec.Choose(&k.Record, rdb.Latest)
	if err != nil {
		return err
	}
	w := rdb.NewWriter(io.Discard, rdb.Latest, func() {})
	start := w.Offset()
	codec.Encode(w, &k.Record, rdbType)
	text := fmt.Sprintf("Value refcount:1 encoding:%s serializedlength:%d", k.Type().Encoding(&k.Record), w.Offset()-start)
	if !c.CountsFrequency() {
		idle := k.IdleSeconds()
		text += fmt.Sprintf(" lru:%d lru_seconds_idle:%d", (c.Now()/1000-idle)%lruClockSeconds, idle)
	}
	c.Reply.Status(text)
	return nil
}

func debugSetActiveExpire(c *engine.Call) error {
	p := c.Parse(2)
	if on := p.Int() != 0; p.Err() == nil {
		c.Engine().PauseSweep(!on)
	}
	c.Reply.OK()
	return p.Err()
}

func debugAdminInScripts(c *engine.Call) error {
	p := c.Parse(2)
	if on := p.Int() != 0; p.Err() == nil {
		c.Engine().AllowAdminInScripts(on)
	}
	c.Reply.OK()
	return p.Err()
}

func debugSleep(c *engine.Call) error {
	p := c.Parse(2)
	if seconds := p.Float(); p.Err() == nil {
		c.LockAll()
		c.Sleep(time.Duration(min(max(seconds, 0), math.MaxInt32) * float64(time.Second)))
	}
	c.Reply.OK()
	return p.Err()
}

// debugProtocol sends the samples that the test suites of client libraries expect.
func debugProtocol(c *engine.Call) error {
	r := &c.Reply
	switch kind := strings.ToLower(string(c.Args[2])); kind {
	case "string":
		r.BulkString("Hello World")
	case "integer":
		r.Int(12345)
	case "double":
		r.Double(3.141)
	case "bignum":
		r.BigNumber("1234567999999999999999999999999999999")
	case "null":
		r.Null()
	case "array", "set", "map":
		sampleAggregate(r, kind)
	case "attrib":
		if r.RESP3 {
			r.Raw([]byte("|1\r\n$14\r\nkey-popularity\r\n*2\r\n$7\r\nkey:123\r\n:90\r\n"))
		}
		r.BulkString("Some real reply following the attribute")
	case "push":
		if !r.RESP3 {
			return errNeedsRESP3
		}
		r.BulkString("Some real reply following the push reply")
		c.Session().Deliver([]byte(">2\r\n$16\r\nserver-cpu-usage\r\n:42\r\n"))
	case "verbatim":
		r.Text([]byte("This is a verbatim\nstring"))
	case "true", "false":
		r.Bool(kind == "true")
	default:
		return errProtocolType
	}
	return nil
}

func sampleAggregate(r *resp.Writer, kind string) {
	const n = 3
	map[string]func(int){"array": r.Array, "set": r.Set, "map": r.Map}[kind](n)
	for i := range n {
		if r.Count(i); kind == "map" {
			r.Bool(i == 1)
		}
	}
}
