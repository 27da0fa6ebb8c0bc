package machine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sorrel-db/sorrel/internal/glob"
	"github.com/sorrel-db/sorrel/internal/resp"
)

// This file holds what operators ask of a sentinel. The errors are replies.

const (
	// ErrNoGroup is also returned by whatever else looks a group up.
	ErrNoGroup = resp.Error("ERR No such master with that name")
	errHost    = resp.Error("ERR Invalid IP address or hostname specified")
	errUnsaved = resp.Error("ERR Failed to save config file. Check server logs.")
)

// Crashes is a set of the failures that can be simulated.
type Crashes uint8

// The points of a failover at which its leader can be made to end.
const (
	CrashAfterElection Crashes = 1 << iota
	CrashAfterPromotion
)

// Simulate replaces the failures that are to come.
func (m *Machine) Simulate(crashes Crashes) { m.crashes = crashes }

func (m *Machine) crash(at Crashes) bool {
	if m.crashes&at != 0 {
		m.out.Crash = "a failure was simulated at the request of SENTINEL SIMULATE-FAILURE"
	}
	return m.crashes&at != 0
}

// Flush stores the state for a client that waits to hear of it.
func (m *Machine) Flush() error {
	if m.Save() != nil {
		return errUnsaved
	}
	return nil
}

// NeedsLookup reports whether a host is a name that Monitor would accept once it is Resolved.
func (m *Machine) NeedsLookup(host string) bool {
	_, valid := parseAddress(host, "0")
	return valid && !isIP(host) && m.settings.resolveHostnames && len(m.hosts) < maxHosts
}

// ScriptTimes returns for how long a script may run, and the pause before its first retry.
func (m *Machine) ScriptTimes() (runtimeMs, retryMs int64) {
	return m.periods.scriptRuntime, m.periods.scriptRetry
}

// Monitor adds a group. A host name must have been Resolved.
func (m *Machine) Monitor(name, host string, port, quorum int64) error {
	address, valid := parseAddress(host, "0")
	switch address.Port = int(port); {
	case quorum < 1:
		return resp.Error("ERR Quorum must be 1 or greater.")
	case quorum > maxNumber:
		return resp.Error("ERR Invalid quorum")
	case hasControl(name):
		return errControl("Master name")
	case !valid || !isIP(host) && !m.settings.resolveHostnames || m.ip(address.Host) == "":
		return errHost
	case port < 0 || port > 65535:
		return resp.Error("ERR Invalid port number.")
	case m.byName[name] != nil:
		return resp.Error("ERR Duplicate master name.")
	case len(name) > maxTextBytes || len(m.groups) >= maxGroups:
		return resp.Errorf("A sentinel watches at most %d masters, with names of at most %d bytes", maxGroups, maxTextBytes)
	}
	g := m.addGroup(name, address, quorum)
	g.announceMonitoring()
	g.review()
	return m.Flush()
}

func (g *group) announceMonitoring() { g.primary.alert("+monitor", "quorum", decimal(g.quorum)) }

func errControl(what string) error {
	return resp.Errorf("%s must not contain control characters", what)
}

// Remove ends the watching of a group.
func (m *Machine) Remove(name string) error {
	g := m.byName[name]
	if g == nil {
		return ErrNoGroup
	}
	g.primary.alert("-monitor")
	g.disconnect()
	g.failover = nil
	delete(m.byName, name)
	m.groups = slices.DeleteFunc(m.groups, func(other *group) bool { return other == g })
	return m.Flush()
}

func (g *group) disconnect() {
	for i := range g.instances() {
		i.disconnect()
	}
}

// Reset has the groups whose names match forget their replicas, peers and failover, and counts
// them. Their epochs and votes stay.
func (m *Machine) Reset(pattern string) (n int) {
	for _, g := range m.groups {
		if glob.Match([]byte(pattern), []byte(g.name)) {
			g.disconnect()
			g.primary, g.replicas, g.peers = g.newInstance(g.writable().address), nil, nil
			g.primary.report.primary, m.unsaved = true, true
			g.forgetFailure()
			g.primary.alert("+reset-master")
			n++
		}
	}
	return n
}

// Failover replaces a group's primary without asking the other sentinels.
func (m *Machine) Failover(name string) error {
	g := m.byName[name]
	switch {
	case g == nil:
		return ErrNoGroup
	case g.failover != nil:
		return resp.Error("INPROG Failover already in progress")
	case g.bestReplica() == nil:
		return resp.Error("NOGOODSLAVE No suitable replica to promote")
	case !g.stand(true):
		return errUnsaved
	}
	g.review()
	return nil
}

// CheckQuorum says whether enough sentinels are up to replace a group's primary.
func (m *Machine) CheckQuorum(name string) (status string, err error) {
	g, usable := m.byName[name], int64(1)
	if g == nil {
		return "", ErrNoGroup
	}
	for _, p := range g.peers {
		if !p.down() {
			usable++
		}
	}
	var lacks []string
	if usable < g.quorum {
		lacks = append(lacks, "Not enough available Sentinels to reach the specified quorum for this master")
	}
	if usable < g.majority() {
		lacks = append(lacks, "Not enough available Sentinels to reach the majority and authorize a failover")
	}
	if lacks != nil {
		return "", resp.Error(fmt.Sprintf("NOQUORUM %d usable Sentinels. %s", usable, strings.Join(lacks, ". ")))
	}
	return fmt.Sprintf("OK %d usable Sentinels. Quorum and failover authorization can be reached", usable), nil
}
