package machine

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
)

// HelloChannel is where sentinels tell of themselves and of their configuration: on every server,
// and straight to each other.
const HelloChannel = "__sentinel__:hello"

type hello struct {
	from, primary      Address
	id, group          string
	epoch, configEpoch uint64
}

func (g *group) hello(localIP string) string {
	m := g.m
	primary := m.announced(g.writable().address)
	return fmt.Sprintf("%s,%d,%s,%d,%s,%s,%d,%d", cmp.Or(m.settings.announceIP, localIP), cmp.Or(int(m.settings.announcePort), m.env.Port),
		m.id, m.epoch, g.name, primary.Host, primary.Port, g.configEpoch)
}

func parseHello(text string) (h hello, valid bool) {
	if len(text) > 2*maxTextBytes {
		return h, false
	}
	fields := strings.Split(text, ",")
	if len(fields) < 8 {
		return h, false
	}
	tail := fields[len(fields)-3:] // the name may hold commas
	h.id, h.group = strings.Clone(fields[2]), strings.Join(fields[4:len(fields)-3], ",")
	var ok [4]bool
	h.from, ok[0] = parseAddress(fields[0], fields[1])
	h.primary, ok[1] = parseAddress(tail[0], tail[1])
	h.epoch, ok[2] = parseEpoch(fields[3], maxEpoch)
	h.configEpoch, ok[3] = parseEpoch(tail[2], maxEpoch)
	return h, !slices.Contains(ok[:], false) && isID(h.id)
}

func parseEpoch(text string, most uint64) (epoch uint64, valid bool) {
	epoch, err := strconv.ParseUint(text, 10, 64)
	return epoch, err == nil && epoch <= most
}

func isID(text string) bool {
	return len(text) == 40 && !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' || r == ',' })
}

// Hello takes in a message of the hello channel.
func (m *Machine) Hello(text string) {
	h, valid := parseHello(text)
	g := m.byName[h.group]
	if !valid || g == nil || h.id == m.id || !g.usable(h.from, g.primary) {
		return
	}
	sender := g.meet(h.id, h.from)
	if sender == nil {
		return
	}
	sender.helloAt = m.now
	m.raiseEpoch(max(h.epoch, h.configEpoch), g)
	if h.configEpoch > g.configEpoch && g.usable(h.primary, sender) {
		g.adopt(h, sender)
	}
	g.review()
}

// meet returns the peer with an ID, at the address that it now has. An address holds one peer,
// lest a sentinel that has lost its file be counted twice.
func (g *group) meet(id string, address Address) *instance {
	m := g.m
	p := find(g.peers, func(p *instance) bool { return p.runID == id })
	if p != nil && m.same(p.address, address) {
		return p
	}
	if former := find(g.peers, func(p *instance) bool { return m.same(p.address, address) }); former != nil {
		former.note("+sentinel-invalid-addr")
		former.disconnect()
		g.peers = slices.DeleteFunc(g.peers, func(p *instance) bool { return p == former })
	}
	if p != nil {
		p.disconnect()
		p.address, m.unsaved = address, true
		g.noteAddressSwitch(p)
	} else if p = g.addPeer(id, address); p != nil {
		p.note("+sentinel")
	}
	return p
}

func (g *group) addPeer(id string, address Address) *instance {
	if len(g.peers) >= maxPeers {
		return nil
	}
	p := g.newInstance(address)
	p.peer, p.runID = true, id
	g.peers, g.m.unsaved = append(g.peers, p), true
	return p
}

func (g *group) noteAddressSwitch(p *instance) {
	at := g.m.announced(p.address)
	g.m.emit(slog.LevelInfo, "+sentinel-address-switch", fmt.Sprintf("%s ip %s port %d for %s", g.primary.describe(), at.Host, at.Port, p.runID))
}

// adopt takes over a newer configuration, which ends any failover of this sentinel's.
func (g *group) adopt(h hello, sender *instance) {
	old, next := g.primary, g.server(h.primary)
	if next == nil {
		next = g.newInstance(h.primary)
	}
	g.configEpoch, g.failover, g.m.unsaved = h.configEpoch, nil, true
	if next != old {
		sender.alert("+config-update-from")
		g.switchTo(next)
		g.tellClients("observer", old, next)
	}
}
