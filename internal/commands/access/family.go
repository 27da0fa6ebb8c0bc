// Package access holds the ACL command, and applies the settings that declare users and
// rename commands. The server registers and calls it.
package access

import (
	"crypto/rand"
	"encoding/hex"

	"github.com/sorrel-db/sorrel/internal/acl"
	"github.com/sorrel-db/sorrel/internal/commands/connection"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
)

const (
	errBits = resp.Error("ERR ACL GENPASS argument must be the number of bits for the output password, a positive number up to 4096")

	defaultBits, maxBits = 256, 4096
	defaultEntries       = 10
)

// Family returns the ACL command of an engine that has yet to start.
func Family(e *engine.Engine) engine.Family {
	const (
		own      = engine.NoScript | engine.Loading | engine.Stale
		admin    = own | engine.Admin
		allNodes = "request_policy:all_nodes response_policy:all_succeeded"
	)
	e.DescribeClientsWith(connection.AppendClient)
	file := new(file)
	secret := func(_ *engine.Call, index int) bool { return index > 1 }
	return engine.Family{Group: "server", Commands: []engine.Command{
		{Name: "acl", Arity: -2, Since: "6.0.0", Summary: "Manages users and what they may do.", Subcommands: []engine.Command{
			{Name: "setuser", Arity: -3, Flags: admin, Run: setUser, Secret: secret, Tips: allNodes,
				Since: "6.0.0", Syntax: "username [rule [rule ...]]", Summary: "Creates a user or changes its rules."},
			{Name: "getuser", Arity: 3, Flags: admin, Run: getUser, Secret: secret,
				Since: "6.0.0", Syntax: "username", Summary: "Describes a user."},
			{Name: "deluser", Arity: -3, Flags: admin, Run: deleteUsers, Secret: secret, Tips: allNodes,
				Since: "6.0.0", Syntax: "username [username ...]", Summary: "Removes users and disconnects their clients."},
			{Name: "users", Arity: 2, Flags: admin, Run: listUsers((*acl.User).Name),
				Since: "6.0.0", Summary: "Lists the names of all users."},
			{Name: "list", Arity: 2, Flags: admin, Run: listUsers((*acl.User).String),
				Since: "6.0.0", Summary: "Lists all users with their rules."},
			{Name: "whoami", Arity: 2, Flags: own, Run: whoAmI,
				Since: "6.0.0", Summary: "Gives this connection's user."},
			{Name: "cat", Arity: -2, Flags: own, Run: categories,
				Since: "6.0.0", Syntax: "[category]", Summary: "Lists the categories, or the commands in one."},
			{Name: "dryrun", Arity: -4, Flags: admin, Run: dryRun, Secret: secret,
				Since: "7.0.0", Syntax: "username command [arg [arg ...]]", Summary: "Says whether a user may run a command, without running it."},
			{Name: "genpass", Arity: -2, Flags: own, Run: generatePassword,
				Since: "6.0.0", Syntax: "[bits]", Summary: "Makes up a random password."},
			{Name: "log", Arity: -2, Flags: admin, Run: showLog,
				Since: "6.0.0", Syntax: "[count | RESET]", Summary: "Lists the latest refusals, or forgets them."},
			{Name: "load", Arity: 2, Flags: admin, Run: file.load,
				Since: "6.0.0", Summary: "Replaces all users by those of the ACL file."},
			{Name: "save", Arity: 2, Flags: admin, Run: file.save, Tips: allNodes,
				Since: "6.0.0", Summary: "Writes all users to the ACL file."},
			engine.HelpRow("6.0.0"),
		}},
	}}
}

func texts(args [][]byte) []string {
	all := make([]string, len(args))
	for i, arg := range args {
		all[i] = string(arg)
	}
	return all
}

func replyTexts(r *resp.Writer, header func(n int), texts []string) {
	header(len(texts))
	for _, text := range texts {
		r.BulkString(text)
	}
}

func replyField(r *resp.Writer, name, value string) {
	r.BulkString(name)
	r.BulkString(value)
}

func setUser(c *engine.Call) error {
	account, err := c.Engine().Users().Set(string(c.Args[2]), texts(c.Args[3:]))
	if err != nil {
		return err
	}
	c.DropRevoked(account)
	c.Reply.OK()
	return nil
}

func getUser(c *engine.Call) error {
	r, account := &c.Reply, c.Engine().Users().Find(string(c.Args[2]))
	if account == nil {
		r.Null()
		return nil
	}
	u := account.Rules()
	permissions := u.Permissions()
	r.Map(6)
	r.BulkString("flags")
	replyTexts(r, r.Set, u.Flags())
	r.BulkString("passwords")
	replyTexts(r, r.Array, u.Hashes())
	replyPermissions(r, permissions[0])
	r.BulkString("selectors")
	r.Array(len(permissions) - 1)
	for _, selector := range permissions[1:] {
		r.Map(3)
		replyPermissions(r, selector)
	}
	return nil
}

func replyPermissions(r *resp.Writer, p acl.Permissions) {
	replyField(r, "commands", p.Commands)
	replyField(r, "keys", p.Keys)
	replyField(r, "channels", p.Channels)
}

func deleteUsers(c *engine.Call) error {
	deleted, err := c.Engine().Users().Delete(texts(c.Args[2:]))
	if deleted > 0 {
		c.DropRevoked(nil)
	}
	c.Reply.Count(deleted)
	return err
}

func listUsers(show func(*acl.User) string) func(*engine.Call) error {
	return func(c *engine.Call) error {
		users := c.Engine().Users().Users()
		c.Reply.Array(len(users))
		for _, u := range users {
			c.Reply.BulkString(show(u))
		}
		return nil
	}
}

func whoAmI(c *engine.Call) error {
	c.Reply.BulkString(c.Session().User().Rules().Name())
	return nil
}

func categories(c *engine.Call) error {
	catalog := c.Engine().Users().Catalog()
	names := catalog.Categories()
	if len(c.Args) > 3 {
		return c.SubcommandSyntax()
	} else if len(c.Args) == 3 {
		var exists bool
		if names, exists = catalog.InCategory(string(c.Args[2])); !exists {
			return resp.Errorf("Unknown category '%s'", engine.Excerpt(c.Args[2]))
		}
	}
	replyTexts(&c.Reply, c.Reply.Array, names)
	return nil
}

func dryRun(c *engine.Call) error {
	account, args := c.Engine().Users().Find(string(c.Args[2])), c.Args[3:]
	cmd := c.Engine().Lookup(args)
	switch {
	case account == nil:
		return resp.Errorf("User '%s' not found", engine.Excerpt(c.Args[2]))
	case cmd == nil:
		return resp.Errorf("Command '%s' not found", engine.Excerpt(args[0]))
	case !cmd.Accepts(len(args)):
		return engine.WrongArity(cmd)
	}
	if why := c.DryRun(account.Rules(), cmd, args); why != "" {
		c.Reply.BulkString(why)
	} else {
		c.Reply.OK()
	}
	return nil
}

func generatePassword(c *engine.Call) error {
	bits, p := int64(defaultBits), c.Parse(2)
	if p.Left() > 1 {
		return c.SubcommandSyntax()
	} else if p.More() {
		bits = p.Int()
	}
	if p.Require(bits > 0 && bits <= maxBits, errBits); p.Err() != nil {
		return p.Err()
	}
	random := make([]byte, (bits+7)/8)
	_, _ = rand.Read(random) // never fails
	c.Reply.BulkString(hex.EncodeToString(random)[:(bits+3)/4])
	return nil
}

func showLog(c *engine.Call) error {
	log, count, p := c.Engine().Refusals(), int64(defaultEntries), c.Parse(2)
	switch {
	case p.Left() > 1:
		return c.SubcommandSyntax()
	case p.Word("RESET"):
		log.Reset()
		c.Reply.OK()
		return nil
	case p.More():
		count = p.Int()
	}
	entries := log.Newest(count)
	c.Reply.Array(len(entries))
	for i := range entries {
		replyEntry(&c.Reply, &entries[i], c.Now())
	}
	return p.Err()
}

func replyEntry(r *resp.Writer, e *acl.Entry, now int64) {
	number := func(name string, n int64) {
		r.BulkString(name)
		r.Int(n)
	}
	r.Map(10)
	number("count", e.Count)
	replyField(r, "reason", e.Reason.String())
	replyField(r, "context", e.Context)
	replyField(r, "object", e.Object)
	replyField(r, "username", e.Username)
	r.BulkString("age-seconds")
	r.Double(float64(max(now-e.Updated, 0)) / 1000)
	replyField(r, "client-info", e.Client)
	number("entry-id", e.ID)
	number("timestamp-created", e.Created)
	number("timestamp-last-updated", e.Updated)
}
