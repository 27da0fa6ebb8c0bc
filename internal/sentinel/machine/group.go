package machine

import (
	"iter"
	"log/slog"
	"slices"
	"strings"
)

// group is a primary under a name, with its replicas and the other sentinels that watch it.
type group struct {
	Options
	m           *Machine
	name        string
	primary     *instance
	replicas    []*instance
	peers       []*instance
	configEpoch uint64

	vote       vote  // this sentinel's last
	odownSince int64 // when a quorum came to agree that the primary is down
	standAfter int64 // before which this sentinel begins no election
	losses     int   // attempts in a row that came to nothing
	failover   *failover
}

func (m *Machine) addGroup(name string, address Address, quorum int64) *group {
	g := &group{Options: defaultOptions(m.periods), m: m, name: name}
	g.quorum, g.primary = quorum, g.newInstance(address)
	g.primary.report.primary = true
	m.groups, m.byName[name] = append(m.groups, g), g
	return g
}

func (g *group) instances() iter.Seq[*instance] {
	return func(yield func(*instance) bool) {
		for _, list := range [][]*instance{{g.primary}, g.replicas, g.peers} {
			for _, i := range list {
				if !yield(i) {
					return
				}
			}
		}
	}
}

// review does all that is due or has become possible.
func (g *group) review() {
	if g.m.byName[g.name] != g {
		return
	}
	if !g.m.tilted() {
		for i := range g.instances() {
			i.judge()
		}
		g.countOpinions()
		g.considerStanding()
		for g.failover != nil && g.failover.advance() {
		}
		g.askOpinions()
	}
	for i := range g.instances() {
		i.watch()
	}
}

// writable returns the server to which clients are sent.
func (g *group) writable() *instance {
	if f := g.failover; f != nil && f.stage == repointing {
		return f.chosen
	}
	return g.primary
}

// server returns the primary or replica at an address, or nil.
func (g *group) server(address Address) *instance {
	if g.m.same(g.primary.address, address) {
		return g.primary
	}
	return find(g.replicas, func(r *instance) bool { return g.m.same(r.address, address) })
}

func (g *group) addReplica(address Address) *instance {
	if g.server(address) != nil || len(g.replicas) >= maxReplicas {
		return nil
	}
	r := g.newInstance(address)
	g.replicas, g.m.unsaved = append(g.replicas, r), true
	return r
}

func (g *group) discoverReplica(address Address) {
	if !g.usable(address, g.primary) {
		return
	}
	if r := g.addReplica(address); r != nil {
		r.note("+slave")
	}
}

// usable reports whether an address that has been heard of can be dialled. A name cannot until
// it has been looked up, but whoever told it will do so again.
func (g *group) usable(address Address, source *instance) bool {
	if g.m.ip(address.Host) != "" {
		return true
	} else if !g.m.settings.resolveHostnames {
		source.commands.complain("Discovery", "a host name is announced, which needs 'sentinel resolve-hostnames yes'")
	}
	return false
}

// switchTo makes a server the primary, and the present one a replica. Links stay as they are.
func (g *group) switchTo(next *instance) {
	m, old := g.m, g.primary
	g.alert("+switch-master", strings.Join(slices.Concat([]string{g.name}, m.words(old.address), m.words(next.address)), " "))
	g.replicas = append(slices.DeleteFunc(g.replicas, func(r *instance) bool { return r == next }), old)
	g.primary, m.unsaved = next, true
	g.forgetFailure()
	if !next.report.primary {
		next.roleSince = m.now // the report is older than the news
	}
	for i := range g.instances() {
		// Whatever is still silent is reported again, under its new description.
		i.downSince, i.upSince, i.rebootedAt = 0, m.now, 0
		i.settledSince, i.followed, i.greetedAt = m.now, false, 0
		i.wantInfo()
	}
	if next.silentSince != 0 {
		next.silentSince = m.now
	}
	for _, r := range g.replicas {
		r.note("+slave")
	}
}

func (g *group) forgetFailure() {
	g.failover, g.odownSince, g.standAfter, g.losses = nil, 0, 0, 0
	for _, p := range g.peers {
		p.agreedAt = 0
	}
}

// correct repoints a replica that disagrees with the configuration. It waits until a newer
// configuration would have arrived, and for one that follows another server, until a leader
// that goes by parallel-syncs would have finished.
func (g *group) correct(r *instance) {
	m, p := g.m, g.primary
	sound := p.report.primary && !p.down() && p.infoAt != 0 && m.age(p.infoAt) < 2*m.periods.info
	if !sound || m.tilted() || g.failover != nil || r.down() || r.follows(p) || r.is(p) {
		return
	}
	channel, patience := "+fix-slave-config", g.failoverTimeout
	if r.report.primary {
		channel, patience = "+convert-to-slave", 4*m.periods.publish
	}
	if m.age(max(r.settledSince, r.upSince)) > patience && r.repoint(p) {
		r.settledSince = m.now
		r.note(channel)
	}
}

// repoint tells a server to follow another, or with nil to be a primary. Its clients are
// disconnected in the same step, so that they ask a sentinel again.
func (i *instance) repoint(primary *instance) (sent bool) {
	l, target := &i.commands, []string{"NO", "ONE"}
	if !l.ready(forReconfiguration) {
		return false
	} else if primary != nil {
		target = i.m.words(primary.address)
	}
	l.send(request{}, "MULTI")
	l.send(request{}, "SLAVEOF", target[0], target[1])
	l.send(request{}, "CONFIG", "REWRITE")
	l.send(request{}, "CLIENT", "KILL", "TYPE", "normal")
	l.send(request{}, "CLIENT", "KILL", "TYPE", "pubsub")
	l.send(request{purpose: forReconfiguration}, "EXEC")
	i.wantInfo()
	return true
}

func (g *group) noteRoleChange(i *instance) {
	channel, role := "-role-change", "slave"
	if i.report.primary == (i == g.primary) {
		channel = "+role-change"
	}
	if i.report.primary {
		role = "master"
	}
	g.m.emit(slog.LevelDebug, channel, i.describe()+" new reported role is "+role)
}

func (g *group) alert(channel, text string) {
	if g.m.emit(slog.LevelWarn, channel, text); g.notificationScript != "" {
		g.m.out.Scripts = append(g.m.out.Scripts, []string{g.notificationScript, channel, text})
	}
}

func (g *group) tellClients(role string, from, to *instance) {
	if m := g.m; g.reconfigScript != "" {
		m.out.Scripts = append(m.out.Scripts, slices.Concat([]string{g.reconfigScript, g.name, role, "start"}, m.words(from.address), m.words(to.address)))
	}
}
