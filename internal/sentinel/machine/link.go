package machine

import (
	"log/slog"
	"slices"

	"github.com/sorrel-db/sorrel/internal/remote"
)

// LinkID names one connection, from its Dial to its end. None is used twice.
type LinkID uint64

// Dial asks for a connection. Connected or Disconnected is the answer.
type Dial struct {
	Link    LinkID
	Address Address
}

// Send is a command. Its reply is to be given to Received.
type Send struct {
	Link LinkID
	Args []string
}

// purpose says what is done with a reply. A link has one request at a time for each purpose but
// other, which bounds what waits for a stalled instance.
type purpose uint8

const (
	other purpose = iota
	forPing
	forInfo
	forHello
	forOpinion
	forReconfiguration
	forSubscription
)

type request struct {
	purpose purpose
	command string
	serial  int       // of an INFO
	about   *instance // the primary that an opinion is of
	epoch   uint64    // in which a vote is asked, or 0
}

// link is a connection to an instance, made again whenever it breaks.
type link struct {
	owner          *instance
	id             LinkID // 0 while there is none
	upSince        int64
	heardAt        int64
	localIP        string
	failures       int // since it was last of use
	dialAfter      int64
	pending        []request
	lastComplained map[string]string // by command
}

func (l *link) up() bool { return l.upSince != 0 }

func (l *link) awaits(p purpose) bool {
	return slices.ContainsFunc(l.pending, func(r request) bool { return r.purpose == p })
}

func (l *link) ready(p purpose) bool { return l.up() && !l.awaits(p) }

// maintain dials if there is no connection, and replaces an old one that seems dead.
func (l *link) maintain(seemsDead bool) {
	m, address := l.owner.m, l.owner.address
	if l.up() && seemsDead && m.now-l.upSince > m.periods.minLinkAge {
		l.close()
	}
	if ip := m.ip(address.Host); l.id == 0 && m.now >= l.dialAfter && ip != "" {
		m.lookUp(address.Host)
		m.lastLink++
		l.id, m.links[m.lastLink] = m.lastLink, l
		m.out.Dials = append(m.out.Dials, Dial{l.id, Address{Host: ip, Port: address.Port}})
	}
}

// close ends the connection. The next is dialled at once, and after further failures less often.
func (l *link) close() {
	i, m := l.owner, l.owner.m
	if l.id == 0 {
		return
	}
	m.out.Closes = append(m.out.Closes, l.id)
	delete(m.links, l.id)
	l.dialAfter = m.now + min(TickMs<<min(l.failures, 8)-TickMs, i.pingPeriod()/2)
	l.id, l.upSince, l.pending = 0, 0, nil
	if l.failures++; l == &i.commands {
		i.expectSign()
	}
}

func (l *link) send(r request, args ...string) {
	i := l.owner
	if r.command = args[0]; !i.peer {
		args[0] = i.g.nameOf(args[0])
	}
	l.pending = append(l.pending, r)
	i.m.out.Sends = append(i.m.out.Sends, Send{l.id, args})
}

// complain logs a trouble, unless it is the same as last time.
func (l *link) complain(about, trouble string) {
	if l.lastComplained == nil {
		l.lastComplained = map[string]string{}
	}
	if trouble = trouble[:min(len(trouble), 200)]; l.lastComplained[about] != trouble && trouble != "" {
		l.owner.m.emit(slog.LevelWarn, "", about+" failed on "+l.owner.describe()+": "+trouble)
	}
	l.lastComplained[about] = trouble
}

// Connected says that a dial has succeeded, from a local IP address.
func (m *Machine) Connected(id LinkID, localIP string) {
	l := m.links[id]
	if l == nil {
		return
	}
	i := l.owner
	l.upSince, l.heardAt, l.localIP = m.now, m.now, localIP
	if auth := i.login(); auth != nil {
		l.send(request{}, auth...)
	}
	if l == &i.commands {
		l.send(request{}, "CLIENT", "SETNAME", "sentinel-"+m.id[:8]+"-cmd")
		i.pingedAt, i.greetedAt = 0, 0
		i.wantInfo()
	} else {
		l.send(request{}, "CLIENT", "SETNAME", "sentinel-"+m.id[:8]+"-pubsub")
		l.send(request{purpose: forSubscription}, "SUBSCRIBE", HelloChannel)
	}
	i.g.review()
}

// Disconnected says that a dial has failed or a connection has ended. trouble is the cause if
// it is one that an operator has to mend, such as a certificate.
func (m *Machine) Disconnected(id LinkID, trouble string) {
	if l := m.links[id]; l != nil {
		if l == &l.owner.commands {
			l.complain("The connection", trouble)
		}
		l.close()
		l.owner.g.review()
	}
}

// Received gives the next reply or message of a link.
func (m *Machine) Received(id LinkID, reply remote.Reply) {
	l := m.links[id]
	if l == nil {
		return
	}
	i := l.owner
	l.heardAt = m.now
	switch {
	case len(l.pending) > 0:
		r := l.pending[0]
		l.pending = l.pending[1:]
		l.answered(r, reply)
	case l == &i.hellos && len(reply.Elems) == 3 && reply.Elems[0].Text == "message":
		l.failures = 0
		m.Hello(reply.Elems[2].Text)
		return
	default:
		l.close()
	}
	i.g.review()
}

func (l *link) answered(r request, reply remote.Reply) {
	refusal := ""
	if reply.IsError() {
		refusal = reply.Text
	} else if r.purpose == forReconfiguration && len(reply.Elems) > 0 && reply.Elems[0].IsError() {
		refusal = reply.Elems[0].Text
	}
	l.complain(r.command, refusal)
	switch i := l.owner; {
	case r.purpose == forPing:
		i.takePong(reply)
	case r.purpose == forSubscription && refusal != "":
		l.close()
	case refusal != "":
	case r.purpose == forInfo:
		i.takeInfo(r.serial, reply.Text)
	case r.purpose == forOpinion:
		i.takeOpinion(r, reply)
	}
}
