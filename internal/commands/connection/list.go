package connection

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
)

const (
	errClientID     = resp.Error("ERR Invalid client ID")
	errKillID       = resp.Error("ERR client-id should be greater than 0")
	errMaxAgeNumber = resp.Error("ERR maxage is not an integer or out of range")
	errMaxAge       = resp.Error("ERR maxage should be greater than 0")
	errNoClient     = resp.Error("ERR No such client")
)

// A filter picks clients.
type filter func(s *engine.Session) bool

func pick(c *engine.Call, filters ...filter) []*engine.Session {
	return slices.DeleteFunc(c.Engine().Sessions(), func(s *engine.Session) bool {
		return slices.ContainsFunc(filters, func(fits filter) bool { return !fits(s) })
	})
}

func typeOf(s *engine.Session) string {
	switch status := s.Status(); {
	case s.Peer() == engine.PrimaryPeer:
		return "master"
	case s.Peer() == engine.ReplicaPeer:
		return "replica"
	case status.Subscribed():
		return "pubsub"
	}
	return "normal"
}

func parseType(p *engine.Parser) filter {
	word := p.Bytes()
	name := strings.ToLower(string(word))
	if name == "slave" {
		name = "replica"
	}
	if !slices.Contains([]string{"normal", "master", "replica", "pubsub"}, name) {
		p.Fail(resp.Errorf("Unknown client type '%s'", engine.Excerpt(word)))
	}
	return func(s *engine.Session) bool { return typeOf(s) == name }
}

func clientInfo(c *engine.Call) error { return replyClients(c, []*engine.Session{c.Session()}) }

func clientList(c *engine.Call) error {
	var sessions []*engine.Session
	switch p := c.Parse(2); {
	case !p.More():
		sessions = pick(c)
	case p.Left() == 2 && p.Word("TYPE"):
		if sessions = pick(c, parseType(&p)); p.Err() != nil {
			return p.Err()
		}
	case p.Option("ID"):
		for p.More() {
			if s := c.Engine().Session(p.IntOr(math.MinInt64, math.MaxInt64, errClientID)); s != nil {
				sessions = append(sessions, s)
			}
		}
		if p.Err() != nil {
			return p.Err()
		}
	default:
		return engine.ErrSyntax
	}
	return replyClients(c, sessions)
}

func replyClients(c *engine.Call, sessions []*engine.Session) error {
	c.Publish()
	var text []byte
	for _, s := range sessions {
		text = AppendClient(text, c, s)
	}
	c.Reply.Text(text)
	return nil
}

// AppendClient writes a line with Redis's fields, which clients parse. Those about buffers that
// a connection here does not have (copied arguments, fixed or shared replies) are zero.
func AppendClient(b []byte, c *engine.Call, s *engine.Session) []byte {
	status, socket, conn := s.Status(), s.Socket(), s.Conn()
	unsent, events, command, protocol := conn.Unsent(), "r", "NULL", 2
	if unsent > 0 {
		events = "rw"
	}
	if status.LastCommand != nil {
		command = status.LastCommand.FullName()
	}
	if status.RESP3 {
		protocol = 3
	}
	b = fmt.Appendf(b, "id=%d addr=%s laddr=%s fd=%d name=%s age=%d idle=%d flags=%s db=%d ", s.ID, conn.RemoteAddr(), conn.LocalAddr(),
		socket.Descriptor, status.Name, secondsSince(c, s.Created), secondsSince(c, status.LastActive), flags(s, &status), status.DB)
	b = fmt.Appendf(b, "sub=%d psub=%d ssub=%d multi=%d watch=%d ", status.Channels, status.Patterns, status.ShardChannels, status.Queued, status.Watched)
	b = fmt.Appendf(b, "qbuf=%d qbuf-free=%d argv-mem=0 multi-mem=%d ", status.Unparsed, max(socket.InputBuffer-int64(status.Unparsed), 0), status.QueuedBytes)
	b = fmt.Appendf(b, "rbs=0 rbp=0 obl=0 oll=%d omem=%d omem-shared=0 omem-unshared=%[2]d tot-mem=%d ", socket.OutputChunks, unsent, s.BufferBytes())
	b = fmt.Appendf(b, "events=%s cmd=%s user=%s redir=%d resp=%d lib-name=%s lib-ver=%s ",
		events, command, s.User().Rules().Name(), status.Tracking.RedirectID(), protocol, status.LibName, status.LibVersion)
	return fmt.Appendf(b, "io-thread=0 tot-net-in=%d tot-net-out=%d tot-cmds=%d read-events=%d avg-pipeline-len-sum=%d avg-pipeline-len-cnt=%d\n",
		status.BytesIn, status.BytesOut, status.Calls, status.Reads, status.Requests, status.Pipelines)
}

func secondsSince(c *engine.Call, ms int64) int64 { return max(c.Now()-ms, 0) / 1000 }

func flags(s *engine.Session, status *engine.Status) []byte {
	var letters []byte
	add := func(letter byte, set bool) {
		if set {
			letters = append(letters, letter)
		}
	}
	modes := s.Modes()
	add('O', modes&engine.Monitoring != 0)
	add('S', s.Peer() == engine.ReplicaPeer)
	add('M', s.Peer() == engine.PrimaryPeer)
	add('P', status.Subscribed())
	add('x', status.Queued >= 0)
	add('b', status.Blocked)
	add('t', status.Tracking.On)
	add('R', status.Tracking.Broken)
	add('B', status.Tracking.Broadcast)
	add('d', status.WatchBroken)
	add('r', modes&engine.ReadsReplica != 0)
	add('U', s.Socket().Unix)
	add('e', modes&engine.NoEvict != 0)
	add('T', modes&engine.NoTouch != 0)
	add('N', len(letters) == 0)
	return letters
}

func hasAddress(address []byte, of func(engine.Conn) string) filter {
	return func(s *engine.Session) bool { return of(s.Conn()) == string(address) }
}

func clientKill(c *engine.Call) error {
	if len(c.Args) == 3 {
		if kill(c, hasAddress(c.Args[2], engine.Conn.RemoteAddr)) == 0 {
			return errNoClient
		}
		c.Reply.OK()
		return nil
	}
	filters, err := parseKillFilters(c)
	if err == nil {
		c.Reply.Count(kill(c, filters...))
	}
	return err
}

// parseKillFilters lets a later filter replace an earlier one of its kind.
func parseKillFilters(c *engine.Call) ([]filter, error) {
	var byID, byAge, byType, byAddress, byLocalAddress, byUser filter
	skipMe := true
	p := c.Parse(2)
	for p.More() {
		switch {
		case p.Option("ID"):
			id := p.IntOr(1, math.MaxInt64, errKillID)
			byID = func(s *engine.Session) bool { return s.ID == id }
		case p.Option("MAXAGE"):
			age := p.IntOr(math.MinInt64, math.MaxInt64, errMaxAgeNumber)
			p.Require(age > 0, errMaxAge)
			byAge = func(s *engine.Session) bool { return secondsSince(c, s.Created) >= age }
		case p.Option("TYPE"):
			byType = parseType(&p)
		case p.Option("ADDR"):
			byAddress = hasAddress(p.Bytes(), engine.Conn.RemoteAddr)
		case p.Option("LADDR"):
			byLocalAddress = hasAddress(p.Bytes(), engine.Conn.LocalAddr)
		case p.Option("USER"):
			user := p.Bytes()
			account := c.Engine().Users().Find(string(user))
			p.Require(account != nil, resp.Errorf("No such user '%s'", engine.Excerpt(user)))
			byUser = func(s *engine.Session) bool { return s.User() == account }
		case p.Option("SKIPME"):
			skipMe = p.Word("YES")
			p.Require(skipMe || p.Word("NO"), engine.ErrSyntax)
		default:
			p.Fail(engine.ErrSyntax)
		}
	}
	others := func(s *engine.Session) bool { return !skipMe || s != c.Session() }
	filters := []filter{byID, byAge, byType, byAddress, byLocalAddress, byUser, others}
	return slices.DeleteFunc(filters, func(f filter) bool { return f == nil }), p.Err()
}

func kill(c *engine.Call, filters ...filter) int {
	victims := pick(c, filters...)
	for _, s := range victims {
		if s == c.Session() {
			s.CloseAfterReply()
		} else {
			s.Kill()
		}
	}
	return len(victims)
}
