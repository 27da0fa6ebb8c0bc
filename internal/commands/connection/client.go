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
	if err := p.End(); err != nil {
		return err
	}
	p = c.Parse(2)
	s := c.Engine().Session(p.Int())
	c.Reply.Flag(s != nil && s.Unblock(reason))
	return p.Err()
}
