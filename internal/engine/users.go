package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sorrel-db/sorrel/internal/acl"
	"github.com/sorrel-db/sorrel/internal/keyspace"
	"github.com/sorrel-db/sorrel/internal/pubsub"
	"github.com/sorrel-db/sorrel/internal/resp"
)

// A request is checked against its user's rules when it arrives, and again if it runs
// later: in EXEC, or when it is woken.

const errWrongPassword = resp.Error("WRONGPASS invalid username-password pair or user is disabled.")

// guard is who may run what, and by which names.
type guard struct {
	users    *acl.Registry
	log      acl.Log
	describe func(b []byte, c *Call, s *Session) []byte
	// newNames has the renamed commands by their names in lower case. It is nil if none is
	// renamed or disabled.
	newNames map[string]*Command
	enabled  []*Command
}

// checking is the memory that a check reuses.
type checking struct {
	acl.Request
	places []KeyPlace
}

func (e *Engine) startGuard() {
	commands := make([]acl.Command, len(e.commands.all))
	for id, cmd := range e.commands.all {
		commands[id] = acl.Command{Name: cmd.fullName, Categories: cmd.ACL.Names()}
	}
	e.guard.users = acl.NewRegistry(acl.NewCatalog(commands, (^Category(0)).Names()), e.opts.Config)
}

// Users returns the users of an engine that has started. Whoever takes channels from one,
// or removes it, then calls DropRevoked.
func (e *Engine) Users() *acl.Registry { return e.guard.users }

// Refusals returns the log of what clients were not allowed.
func (e *Engine) Refusals() *acl.Log { return &e.guard.log }

// DescribeClientsWith sets what appends a client's line for Refusals. It is called before Start.
func (e *Engine) DescribeClientsWith(describe func(b []byte, c *Call, s *Session) []byte) {
	e.guard.describe = describe
}

// User returns the client's user. Any goroutine may call it.
func (s *Session) User() *acl.Account { return s.user.Load() }

// NeedsAuth reports whether the client has yet to sign in.
func (s *Session) NeedsAuth() bool {
	return !s.authenticated && !s.Replaying && !s.User().Open()
}

func (s *Session) restricted() bool { return !s.User().Unrestricted() && !s.Replaying }

func (s *Session) signOut() {
	account := s.engine.guard.users.Default()
	s.user.Store(account)
	s.authenticated = account.Open()
}

func (s *Session) signIn(account *acl.Account) {
	s.user.Store(account)
	if s.authenticated = true; account.Removed() {
		s.CloseAfterReply() // DropRevoked may have come too early to see it
	}
}

// Trust signs a new client in as the default user without its password, unless that user is off.
// It is for a client that could read the server's memory and files anyway.
func (s *Session) Trust() {
	if account := s.engine.guard.users.Default(); account.Rules().Enabled() {
		s.signIn(account)
	}
}

// SignIn makes the client another user, if the password is right.
func (c *Call) SignIn(name, password []byte) error {
	account := c.engine.guard.users.Authenticate(string(name), password)
	if account == nil {
		c.logRefusal(acl.DeniedPassword, c.Args[0], name)
		return errWrongPassword
	}
	c.session.signIn(account)
	return nil
}

// SignInByCertificate makes a new client the user that its verified certificate names. If
// there is none that is on, the client stays as it is.
func (s *Session) SignInByCertificate(name string) {
	if account := s.engine.guard.users.Find(name); account != nil && account.Rules().Enabled() {
		s.signIn(account)
		return
	}
	w := s.engine.Worker()
	defer w.Release()
	c := &w.call
	c.session, c.db, c.input = s, 0, 0
	c.readClock()
	c.logRefusal(acl.DeniedCertificate, []byte(name), []byte(name))
	c.flushStats()
	c.session = nil
}

// asked returns a request as the rules see it, until the next check.
func (c *Call) asked(r *request) *acl.Request {
	q, places := &c.checking, r.places
	if r.cmd.FindKeys != nil {
		q.places = r.cmd.Locate(r.args, q.places[:0])
		places = q.places
	} else if r.cmd.Flags&MovableKeys != 0 && r.countsTooManyKeys() {
		places = nil // its own error says more, and which arguments are keys is unknown
	}
	q.Command, q.Args, q.Channels, q.Keys = r.cmd.id, r.args, r.cmd.Channels, q.Keys[:0]
	for _, place := range places {
		key := acl.Key{Index: place.Index}
		if place.Flags&Access != 0 {
			key.Need = acl.Read
		}
		if place.Flags&(Update|Insert|Delete) != 0 {
			key.Need |= acl.Write
		}
		q.Keys = append(q.Keys, key)
	}
	return &q.Request
}

// countsTooManyKeys reports whether a script is given fewer keys than their number says.
func (r *request) countsTooManyKeys() bool {
	return r.cmd.ACL&CatScripting != 0 && slices.ContainsFunc(r.cmd.Keys, func(spec KeySpec) bool {
		_, last := spec.Span(r.args)
		return last >= len(r.args)
	})
}

func (c *Call) check(u *acl.User, r *request) acl.Verdict {
	if r.cmd.Flags&NoAuth != 0 {
		return acl.Verdict{}
	}
	return u.Check(c.asked(r))
}

func (c *Call) verdict(r *request) acl.Verdict {
	if !c.session.restricted() {
		return acl.Verdict{}
	}
	return c.check(c.session.User().Rules(), r)
}

// authorize returns the error that refuses a restricted client's request, and logs it.
func (c *Call) authorize(r *request) error {
	u := c.session.User().Rules()
	v := c.check(u, r)
	if v.Reason == acl.Allowed {
		return nil
	}
	if c.depth == 0 && c.serving == nil {
		c.session.lastCommand = r.cmd
	}
	object := r.refused(v)
	c.logRefusal(v.Reason, object, []byte(u.Name()))
	// A key's or channel's name may be private, and errors get logged.
	why := "No permissions to access a " + v.Reason.String()
	if v.Reason == acl.DeniedCommand {
		why = explain(u, v, object)
	}
	switch {
	case c.InScript():
		return resp.Error("ERR ACL failure in script: " + why)
	case c.depth > 0 && c.serving == nil:
		return resp.Error("NOPERM ACLs rules changed between the moment the transaction was accumulated and the EXEC call. " +
			"This command is no longer allowed for the following reason: no permission to " + [...]string{
			acl.DeniedCommand: "execute the command or subcommand",
			acl.DeniedKey:     "touch the specified keys",
			acl.DeniedChannel: "access one of the channels used as arguments",
		}[v.Reason])
	}
	return resp.Error("NOPERM " + why)
}

// stillAllowed checks a request that has waited, and replies for it if it may not run.
func (c *Call) stillAllowed(r *request) bool {
	err := c.authorize(r)
	if err != nil {
		c.stats.command(r.cmd).Rejected++
		c.ReplyError(err)
	}
	return err == nil
}

func (r *request) refused(v acl.Verdict) []byte {
	if v.Reason == acl.DeniedCommand {
		return []byte(r.cmd.fullName)
	}
	return r.args[v.Index]
}

func explain(u *acl.User, v acl.Verdict, object []byte) string {
	verb := "access"
	if v.Reason == acl.DeniedCommand {
		verb = "run"
	}
	return fmt.Sprintf("User %s has no permissions to %s the '%s' %v", u.Name(), verb, object, v.Reason)
}

// DryRun returns why a user may not run a command, whose arity args fit, or "" if it may.
func (c *Call) DryRun(u *acl.User, cmd *Command, args [][]byte) string {
	r := request{cmd: cmd, args: args}
	r.locate(keyspace.ByChance, nil, nil)
	if v := c.check(u, &r); v.Reason != acl.Allowed {
		return explain(u, v, r.refused(v))
	}
	return ""
}

func (c *Call) logRefusal(reason acl.Reason, object, user []byte) {
	c.stats.Denied[reason]++
	refusal := acl.Refusal{Reason: reason, Context: "toplevel", Object: acl.Clip(object), Username: acl.Clip(user)}
	// A woken command runs on another client's goroutine, which may not look at its session.
	if c.serving == nil {
		switch c.Publish(); {
		case c.InScript():
			refusal.Context = "lua"
		case c.session.tx != nil || c.depth > 0 && c.session.lastCommand.Name == "exec":
			refusal.Context = "multi"
		}
	}
	a, client := &c.engine.guard, ""
	if a.describe != nil {
		client = strings.TrimSuffix(string(a.describe(nil, c, c.session)), "\n")
	}
	a.log.Add(refusal, client, c.engine.Clock().UnixMilli(), c.Config().ACLLogMaxLen)
}

// MayReadAnyKey reports whether the running command may read keys that it does not declare.
func (c *Call) MayReadAnyKey() bool {
	return !c.session.restricted() || c.session.User().Rules().ReadsAnyKey(c.asked(c.request))
}

// Restricted reports whether there is anything that the client's user may not do.
func (c *Call) Restricted() bool { return c.session.restricted() }

// May reports whether the running command may read or write a key that it does not declare.
func (c *Call) May(need acl.Access, name []byte) bool {
	if !c.session.restricted() {
		return true
	}
	q := *c.asked(c.request)
	q.Args, q.Keys = append(slices.Clip(q.Args), name), []acl.Key{{Index: int32(len(q.Args)), Need: need}}
	return c.session.User().Rules().Check(&q).Reason == acl.Allowed
}

// Authorize is May for keys without which the command fails. It logs a refusal.
func (c *Call) Authorize(need acl.Access, names ...[]byte) error {
	for _, name := range names {
		if !c.May(need, name) {
			c.logRefusal(acl.DeniedKey, name, []byte(c.session.User().Rules().Name()))
			return resp.Error("NOPERM No permissions to access a key")
		}
	}
	return nil
}

// DropRevoked disconnects the clients whose user is gone, or is not allowed one of their
// subscriptions. It looks at those of one account, or for nil at all.
func (c *Call) DropRevoked(only *acl.Account) {
	for _, s := range c.engine.Sessions() {
		switch account := s.User(); {
		case only != nil && account != only || !account.Removed() && !s.overhears(account.Rules()):
		case s == c.session:
			s.CloseAfterReply()
		default:
			s.Kill()
		}
	}
}

func (s *Session) overhears(u *acl.User) bool {
	l := s.listener()
	return l != nil && l.subscriber.Any(func(kind pubsub.Kind, name string) bool {
		return !u.MayListen([]byte(name), kind == pubsub.Pattern)
	})
}

// ConfirmChannels is called by a command that has subscribed. If the client has lost one
// of the channels since it was admitted, DropRevoked may have come too early to see that.
func (c *Call) ConfirmChannels() {
	s, isPattern := c.session, c.request.cmd.Channels == acl.AllPatterns
	if s.restricted() && slices.ContainsFunc(c.Args[1:], func(name []byte) bool { return !s.User().Rules().MayListen(name, isPattern) }) {
		s.CloseAfterReply()
	}
}
