package machine

import (
	"cmp"
	"log/slog"
	"strings"

	"github.com/sorrel-db/sorrel/internal/remote"
)

// instance is a server or another sentinel, as one group knows it.
type instance struct {
	m       *Machine
	g       *group
	peer    bool
	address Address
	runID   string

	commands link
	hellos   link // a server's subscription to the hello channel

	// silentSince is when a sign of life was first due: the oldest PING with no good answer, or
	// the break of the link. It is 0 while none is.
	silentSince                  int64
	pingedAt, repliedAt, validAt int64
	downSince, upSince           int64 // one of them is 0
	rebootedAt                   int64 // until it answers PONG
	killSent                     bool
	greetedAt                    int64

	server  // unless it is a peer
	opinion // if it is
}

func (g *group) newInstance(address Address) *instance {
	now := g.m.now
	i := &instance{m: g.m, g: g, address: address, silentSince: now, repliedAt: now, validAt: now, upSince: now}
	i.commands.owner, i.hellos.owner = i, i
	i.report, i.roleSince, i.settledSince, i.helloAt = report{priority: defaultPriority}, now, now, now
	return i
}

func (i *instance) down() bool { return i.downSince != 0 }

// reachable reports whether a command can be expected to get an answer.
func (i *instance) reachable() bool { return i.commands.up() && !i.down() }

func (i *instance) disconnect() {
	i.commands.close()
	i.hellos.close()
}

func (i *instance) login() []string {
	user, password := i.g.user, i.g.password
	if s := &i.m.settings; i.peer && s.password != "" {
		user, password = s.user, s.password
	} else if i.peer {
		user, password = "", i.m.env.Password
	}
	if password == "" {
		return nil
	}
	return remote.Auth(user, password)
}

func (i *instance) pingPeriod() int64 { return min(i.m.periods.ping, i.g.downAfter) }

func (i *instance) expectSign() { i.silentSince = cmp.Or(i.silentSince, i.m.now) }

// watch keeps the links up and sends what is due on them.
func (i *instance) watch() {
	m, l := i.m, &i.commands
	l.maintain(l.awaits(forPing) && m.now-max(i.pingedAt, l.heardAt) > i.g.downAfter/2)
	if l.ready(forPing) && m.now-i.pingedAt >= i.pingPeriod() {
		i.pingedAt = m.now
		i.expectSign()
		l.send(request{purpose: forPing}, "PING")
	}
	if l.ready(forHello) && m.now-i.greetedAt >= m.periods.publish {
		i.greetedAt = m.now
		l.send(request{purpose: forHello}, "PUBLISH", HelloChannel, i.g.hello(l.localIP))
	}
	if !i.peer {
		// This sentinel's own hellos come back on the link, so it is never quiet for long.
		i.hellos.maintain(m.now-i.hellos.heardAt > 3*m.periods.publish)
		i.askInfo()
	}
}

func (i *instance) takePong(reply remote.Reply) {
	i.repliedAt = i.m.now
	switch code, _, _ := strings.Cut(reply.Text, " "); {
	case code == "PONG" || code == "LOADING" || code == "MASTERDOWN":
		i.validAt, i.silentSince, i.commands.failures = i.m.now, 0, 0
		if code == "PONG" {
			i.rebootedAt = 0
		}
	case code == "BUSY" && i.down() && !i.killSent && !i.m.tilted():
		// A script that has written nothing can be ended, which spares a failover.
		i.killSent = true
		i.commands.send(request{}, "SCRIPT", "KILL")
	}
}

// judge decides whether the instance is down in this sentinel's own view.
func (i *instance) judge() {
	m, g := i.m, i.g
	down := m.age(i.silentSince) > g.downAfter
	if i == g.primary {
		down = down || !i.report.primary && m.age(i.roleSince) > g.downAfter+2*m.periods.info ||
			g.rebootLimit > 0 && m.age(i.rebootedAt) > g.rebootLimit
	}
	switch {
	case down && !i.down():
		i.downSince, i.upSince = m.now, 0
		i.alert("+sdown")
	case !down && i.down():
		i.downSince, i.upSince, i.killSent = 0, m.now, false
		i.alert("-sdown")
	}
}

// describe spells the instance as events do.
func (i *instance) describe() string {
	m := i.m
	group := i.g.name + " " + strings.Join(m.words(i.g.primary.address), " ")
	if i == i.g.primary {
		return "master " + group
	}
	name := "slave " + m.announced(i.address).String()
	if i.peer {
		name = "sentinel " + i.runID
	}
	return name + " " + strings.Join(m.words(i.address), " ") + " @ " + group
}

// note publishes an event about the instance.
func (i *instance) note(channel string) { i.m.emit(slog.LevelInfo, channel, i.describe()) }

// alert is note for an event that the notification script is told of, too.
func (i *instance) alert(channel string, details ...string) {
	i.g.alert(channel, strings.Join(append([]string{i.describe()}, details...), " "))
}
