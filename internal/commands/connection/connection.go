// Package connection holds the commands by which a client sets up its connection. The
// server registers them.
package connection

import (
	"bytes"
	"errors"
	"math"

	"github.com/sorrel-db/sorrel/internal/acl"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/version"
)

const (
	errNoPassword = resp.Error("ERR AUTH <password> called without any password configured for the default user. " +
		"Are you sure your configuration is correct?")
	errProtocolNumber = resp.Error("ERR Protocol version is not an integer or out of range")
	errProtocol       = resp.Error("NOPROTO unsupported protocol version")
	errHelloNoAuth    = resp.Error("NOAUTH HELLO must be called with the client already authenticated, otherwise the " +
		"HELLO <proto> AUTH <user> <pass> option can be used to authenticate the client and select the RESP protocol version at the same time")
	errClientName = resp.Error("ERR Client names cannot contain spaces, newlines or special characters.")
)

// Family returns the commands of connections.
func Family() engine.Family {
	const (
		anyTime  = engine.Loading | engine.Stale | engine.Fast
		greeting = anyTime | engine.NoScript | engine.NoAuth | engine.AllowBusy
		escape   = greeting | engine.Immediate | engine.WhileSubscribed
	)
	return engine.Family{Group: "connection", ACL: engine.CatConnection, Commands: []engine.Command{
		{Name: "ping", Arity: -1, Flags: engine.Fast | engine.WhileSubscribed, Run: ping, Tips: "request_policy:all_shards response_policy:all_succeeded",
			Since: "1.0.0", Syntax: "[message]", Summary: "Answers, to show that the server is alive."},
		{Name: "echo", Arity: 2, Flags: anyTime, Run: echo,
			Since: "1.0.0", Syntax: "message", Summary: "Sends its argument back."},
		{Name: "select", Arity: 2, Flags: anyTime, Run: selectDB,
			Since: "1.0.0", Syntax: "index", Summary: "Changes to another database."},
		{Name: "auth", Arity: -2, Flags: greeting, Run: auth, Secret: func(_ *engine.Call, index int) bool { return index > 0 },
			Since: "1.0.0", Syntax: "[username] password", Summary: "Signs in."},
		{Name: "hello", Arity: -1, Flags: greeting, Run: hello, Secret: followsAuth,
			Since: "6.0.0", Syntax: "[protover [AUTH username password] [SETNAME clientname]]", Summary: "Picks a protocol version and describes the server."},
		{Name: "reset", Arity: 1, Flags: escape, Run: reset,
			Since: "6.2.0", Summary: "Returns the connection to the state of a new one."},
		{Name: "quit", Arity: -1, Flags: escape, Run: quit,
			Since: "1.0.0", Summary: "Closes the connection once all replies are sent."},
		clientRow(),
	}}
}

func ping(c *engine.Call) error {
	switch {
	case len(c.Args) > 2:
		return engine.WrongArity(c.Command())
	case !c.Reply.RESP3 && c.Session().Subscribed():
		c.Reply.Array(2)
		c.Reply.BulkString("pong")
		c.Reply.Bulk(bytes.Join(c.Args[1:], nil))
	case len(c.Args) == 2:
		c.Reply.Bulk(c.Args[1])
	default:
		c.Reply.Status("PONG")
	}
	return nil
}

func echo(c *engine.Call) error {
	c.Reply.Bulk(c.Args[1])
	return nil
}

func selectDB(c *engine.Call) error {
	p := c.Parse(1)
	db := p.Database(c)
	if db != 0 && (p.Err() == nil || errors.Is(p.Err(), engine.ErrDBIndex)) {
		if err := c.Standalone("SELECT"); err != nil {
			return err
		}
	}
	if p.Err() != nil {
		return p.Err()
	}
	c.Select(db)
	c.Reply.OK()
	return nil
}

func auth(c *engine.Call) error {
	user := []byte(acl.DefaultName)
	switch {
	case len(c.Args) > 3:
		return engine.ErrSyntax
	case len(c.Args) == 3:
		user = c.Args[1]
	case c.Engine().Users().Default().Rules().NoPassword():
		return errNoPassword
	}
	c.Reply.OK()
	return c.SignIn(user, c.Args[len(c.Args)-1])
}

// printable reports whether text can stand as a field in CLIENT LIST.
func printable(text []byte) bool {
	for _, b := range text {
		if b <= ' ' || b > '~' {
			return false
		}
	}
	return true
}

func followsAuth(c *engine.Call, index int) bool {
	return index > 0 && engine.Is(c.Args[index-1], "AUTH") || index > 1 && engine.Is(c.Args[index-2], "AUTH")
}

func hello(c *engine.Call) error {
	resp3 := c.Reply.RESP3
	var credentials [][]byte
	var name []byte
	p := c.Parse(1)
	if p.More() {
		protocol := p.IntOr(math.MinInt64, math.MaxInt64, errProtocolNumber)
		p.Require(protocol == 2 || protocol == 3, errProtocol)
		resp3 = protocol == 3
	}
	for p.More() {
		switch {
		case p.Left() > 2 && p.Word("AUTH"):
			credentials = p.Take(2)
		case p.Option("SETNAME"):
			name = p.Bytes()
			p.Require(printable(name), errClientName)
		default:
			p.Fail(resp.Errorf("Syntax error in HELLO option '%s'", engine.Excerpt(p.Bytes())))
		}
	}
	if p.Err() == nil && credentials != nil {
		p.Fail(c.SignIn(credentials[0], credentials[1]))
	}
	if p.Require(!c.Session().NeedsAuth(), errHelloNoAuth); p.Err() != nil {
		return p.Err()
	}
	if name != nil {
		c.Session().Describe(func(status *engine.Status) { status.Name = string(name) })
	}
	c.SetRESP3(resp3)
	describeServer(c)
	return nil
}

func describeServer(c *engine.Call) {
	r := &c.Reply
	words := func(words ...string) {
		for _, word := range words {
			r.BulkString(word)
		}
	}
	if c.Config().Sentinel { // which has no role
		r.Map(6)
	} else {
		r.Map(7)
	}
	words("server", "redis", "version", version.Redis, "proto")
	if r.RESP3 {
		r.Int(3)
	} else {
		r.Int(2)
	}
	words("id")
	r.Int(c.Session().ID)
	role := "master"
	if c.Engine().IsReplica() {
		role = "replica"
	}
	if words("mode", c.Engine().Mode()); !c.Config().Sentinel {
		words("role", role)
	}
	words("modules")
	c.Engine().DescribeModules(r)
}

func reset(c *engine.Call) error {
	c.Reset()
	c.Reply.Status("RESET")
	return nil
}

func quit(c *engine.Call) error {
	c.Reply.OK()
	c.Session().CloseAfterReply()
	return nil
}
