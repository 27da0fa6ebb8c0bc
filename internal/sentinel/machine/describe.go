package machine

import (
	"fmt"

	"github.com/sorrel-db/sorrel/internal/info"
	"github.com/sorrel-db/sorrel/internal/sentinel/view"
)

// ID returns the name by which other sentinels know this one.
func (m *Machine) ID() string { return m.id }

// Names returns the names of the groups.
func (m *Machine) Names() []string {
	names := make([]string, len(m.groups))
	for i, g := range m.groups {
		names[i] = g.name
	}
	return names
}

// Group describes a group.
func (m *Machine) Group(name string) (v view.Group, found bool) {
	g := m.byName[name]
	if g == nil {
		return v, false
	}
	v = view.Group{
		Name: name, Primary: g.primary.serverView(), Writable: m.announced(g.writable().address),
		ConfigEpoch: g.configEpoch, Quorum: g.quorum, FailoverTimeoutMs: g.failoverTimeout, ParallelSyncs: g.parallelSyncs,
		NotificationScript: g.notificationScript, ReconfigScript: g.reconfigScript,
	}
	v.Primary.ODown, v.Primary.ODownAge = g.odownSince != 0, m.age(g.odownSince)
	if f := g.failover; f != nil {
		v.Primary.FailoverState = [...]string{"wait_start", "select_slave", "wait_promotion", "reconf_slaves"}[f.stage]
	}
	for _, i := range g.replicas {
		r := &i.report
		v.Replicas = append(v.Replicas, view.Replica{
			Server: i.serverView(), Follows: r.follows, LinkUp: r.linkUp, Hidden: r.hidden, LinkDownAge: r.linkDown, Priority: r.priority, Offset: r.offset,
		})
	}
	for _, p := range g.peers {
		v.Peers = append(v.Peers, view.Peer{Node: p.nodeView(), HelloAge: m.age(p.helloAt), VotedFor: p.vote.leader, VoteEpoch: p.vote.epoch})
	}
	return v, true
}

func (i *instance) serverView() view.Server {
	return view.Server{Node: i.nodeView(), ClaimsPrimary: i.report.primary, InfoAge: i.m.age(i.infoAt), RoleAge: i.m.age(i.roleSince)}
}

func (i *instance) nodeView() view.Node {
	m := i.m
	return view.Node{
		Address: m.announced(i.address), RunID: i.runID, Flags: i.flags(), PendingCommands: len(i.commands.pending),
		SDown: i.down(), SDownAge: m.age(i.downSince), Disconnected: !i.commands.up() || !i.peer && !i.hellos.up(),
		PingSentAge: m.age(i.silentSince), ValidReplyAge: m.age(i.validAt), ReplyAge: m.age(i.repliedAt), DownAfterMs: i.g.downAfter,
	}
}

func (i *instance) flags() (flags []string) {
	flag := func(name string, set bool) {
		if set {
			flags = append(flags, name)
		}
	}
	flag("master_down", i.agreedAt != 0 && i.m.age(i.agreedAt) <= 5*i.m.periods.ask)
	if f := i.g.failover; f != nil {
		flag("failover_in_progress", i == i.g.primary)
		flag("promoted", i == f.chosen)
		flag("reconf_sent", f.replicas[i].progress == told)
		flag("reconf_inprog", f.replicas[i].progress == syncing)
		flag("reconf_done", f.replicas[i].progress == done)
		flag("force_failover", i == i.g.primary && f.forced)
	}
	flag("script_kill_sent", i.killSent)
	flag("master_reboot", i.rebootedAt != 0)
	return flags
}

// CachedInfo is a server's last answer to INFO. Text is empty if there has been none.
type CachedInfo struct {
	AgeMs int64
	Text  string
}

// CachedInfo returns that of a group's primary and then of its replicas, or nil.
func (m *Machine) CachedInfo(name string) (all []CachedInfo) {
	if g := m.byName[name]; g != nil {
		for i := range g.instances() {
			if !i.peer {
				all = append(all, CachedInfo{m.age(i.infoAt), i.infoText})
			}
		}
	}
	return all
}

// Info shows the fields of INFO sentinel.
func (m *Machine) Info(field info.Writer, runningScripts, queuedScripts int) {
	tilted, tiltSeconds := 0, int64(-1)
	if m.tilted() {
		tilted, tiltSeconds = 1, m.age(m.tiltSince)/1000
	}
	field("sentinel_masters", decimal(len(m.groups)))
	field("sentinel_tilt", decimal(tilted))
	field("sentinel_tilt_since_seconds", decimal(tiltSeconds))
	field("sentinel_total_tilt", decimal(m.tilts))
	field("sentinel_running_scripts", decimal(runningScripts))
	field("sentinel_scripts_queue_length", decimal(queuedScripts))
	field("sentinel_simulate_failure_flags", decimal(int(m.crashes)))
	for n, g := range m.groups {
		status, at := "ok", m.announced(g.primary.address)
		if g.odownSince != 0 {
			status = "odown"
		} else if g.primary.down() {
			status = "sdown"
		}
		field("master"+decimal(n), fmt.Sprintf("name=%s,status=%s,address=%s:%d,slaves=%d,sentinels=%d", g.name, status, at.Host, at.Port, len(g.replicas), len(g.peers)+1))
	}
}
