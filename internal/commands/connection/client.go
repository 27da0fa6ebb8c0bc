package connection

import (
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
)

const (
	errUnblockReason = resp.Error("ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR")
	errUnblocked     = resp.Error("UNBLOCKED client unblocked via CLIENT UNBLOCK")
)

func clientRow() engine.Command {
	const own = engine.NoScript | engine.Loading | engine.Stale
	const allNodes = "request_policy:all_nodes response_policy:all_succeeded"
	return engine.Command{Name: "client", Arity: -2, Since: "2.4.0", Summary: "Inspects and steers connections.", Subcommands: []engine.Command{
		{Name: "id", Arity: 2, Flags: own, Run: clientID,
			Since: "5.0.0", Summary: "Gives this connection's number."},
		{Name: "getname", Arity: 2, Flags: own, Run: clientGetName,
			Since: "2.6.9", Summary: "Gives this connection's name."},
		{Name: "setname", Arity: 3, Flags: own, Run: clientSetName, Tips: allNodes,
			Since: "2.6.9", Syntax: "connection-name", Summary: "Names this connection."},
		{Name: "setinfo", Arity: 4, Flags: own, Run: clientSetInfo, Tips: allNodes,
			Since: "7.2.0", Syntax: "<LIB-NAME libname | LIB-VER libver>", Summary: "Records which library this connection is from."},
		{Name: "unblock", Arity: -3, Flags: own | engine.Admin, Run: clientUnblock,
			Since: "5.0.0", Syntax: "client-id [TIMEOUT | ERROR]", Summary: "Ends another connection's wait for a key."},
		{Name: "info", Arity: 2, Flags: own, Run: clientInfo, Tips: "nondeterministic_output",
			Since: "6.2.0", Summary: "Describes this connection."},
		{Name: "list", Arity: -2, Flags: own | engine.Admin, Run: clientList, Tips: "nondeterministic_output",
			Since: "2.4.0", Syntax: "[TYPE <NORMAL | MASTER | REPLICA | PUBSUB>] [ID client-id [client-id ...]]", Summary: "Describes connections, one a line."},
		{Name: "kill", Arity: -3, Flags: own | engine.Admin, Run: clientKill, Since: "2.4.0", Summary: "Closes the connections that fit all the filters.",
			Syntax: "<ip:port | [ID client-id] [TYPE <NORMAL | MASTER | REPLICA | PUBSUB>] [USER username] [ADDR ip:port] [LADDR ip:port] [SKIPME <YES | NO>] [MAXAGE seconds]>"},
		{Name: "reply", Arity: 3, Flags: own, Run: clientReply,
			Since: "3.2.0", Syntax: "<ON | OFF | SKIP>", Summary: "Says whether this connection wants replies."},
		{Name: "no-touch", Arity: 3, Flags: own, Run: switchMode(engine.NoTouch),
			Since: "7.2.0", Syntax: "<ON | OFF>", Summary: "Keeps this connection's commands from counting as uses of keys."},
		{Name: "no-evict", Arity: 3, Flags: own | engine.Admin, Run: switchMode(engine.NoEvict),
			Since: "7.0.0", Syntax: "<ON | OFF>", Summary: "Keeps this connection from being closed to free memory."},
		{Name: "pause", Arity: -3, Flags: own | engine.Admin | engine.Turn, Run: clientPause,
			Since: "3.0.0", Syntax: "timeout [WRITE | ALL]", Summary: "Holds up all commands, or the writes, for some milliseconds."},
		{Name: "unpause", Arity: 2, Flags: own | engine.Admin, Run: clientUnpause,
			Since: "6.2.0", Summary: "Ends a pause."},
		engine.HelpRow("5.0.0"),
	}}
}

func clientID(c *engine.Call) error {
	c.Reply.Int(c.Session().ID)
	return nil
}

func clientGetName(c *engine.Call) error {
	if name := c.Session().Status().Name; name != "" {
		c.Reply.BulkString(name)
	} else {
		c.Reply.Null()
	}
	return nil
}

func clientSetName(c *engine.Call) error {
	if !printable(c.Args[2]) {
		return errClientName
	}
	c.Session().Describe(func(status *engine.Status) { status.Name = string(c.Args[2]) })
	c.Reply.OK()
	return nil
}

func clientSetInfo(c *engine.Call) error {
	attribute, value := c.Args[2], c.Args[3]
	isName := engine.Is(attribute, "LIB-NAME")
	if !isName && !engine.Is(attribute, "LIB-VER") {
		return resp.Errorf("Unrecognized option '%s'", engine.Excerpt(attribute))
	}
	if !printable(value) {
		return resp.Errorf("%s cannot contain spaces, newlines or special characters.", attribute)
	}
	c.Session().Describe(func(status *engine.Status) {
		if isName {
			status.LibName = string(value)
		} else {
			status.LibVersion = string(value)
		}
	})
	c.Reply.OK()
	return nil
}

func clientUnblock(c *engine.Call) error {
	var reason error
	p := c.Parse(3)
	if p.Word("ERROR") {
		reason = errUnblocked
	} else {
		p.Require(!p.More() || p.Word("TIMEOUT"), errUnblockReason)
	}
	if len(c.Args) > 4 {
		return c.SubcommandSyntax()
	} else if p.Err() != nil {
		return p.Err()
	}
	p = c.Parse(2)
	s := c.Engine().Session(p.Int())
	c.Reply.Flag(s != nil && c.Unblock(s, reason))
	return p.Err()
}
