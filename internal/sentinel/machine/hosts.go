package machine

import (
	"cmp"
	"log/slog"
	"maps"
	"net/netip"
	"strconv"
	"strings"
)

const (
	maxHosts = 16384
	// A name is looked up again at most this often, and forgotten after so long without use.
	lookupPeriodMs = 1000
	hostLifeMs     = 60_000
)

// host is what is known of a name. Lookups go on beside the machine, so none delays a failover.
type host struct {
	ip              string
	askedAt, usedAt int64
	pending, failed bool
}

// isIP reports whether a host needs no lookup.
func isIP(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil
}

// parseAddress accepts an IP address or a well-formed name, and a port.
func parseAddress(host, port string) (a Address, valid bool) {
	const hostCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_:%"
	n, err := strconv.ParseUint(port, 10, 16)
	if err != nil || host == "" || len(host) > 255 || strings.Trim(host, hostCharacters) != "" {
		return a, false
	} else if ip, err := netip.ParseAddr(host); err == nil {
		host = ip.Unmap().String()
	}
	return Address{Host: strings.Clone(host), Port: int(n)}, true
}

// ip returns a host's IP address, or "" while it is unknown.
func (m *Machine) ip(name string) string {
	h := m.hosts[name]
	switch {
	case h != nil:
	case isIP(name):
		return name
	case !m.settings.resolveHostnames || len(m.hosts) >= maxHosts:
		return ""
	default:
		h = new(host)
		m.hosts[name] = h
	}
	if h.usedAt = m.now; h.ip == "" {
		m.lookUp(name)
	}
	return h.ip
}

// lookUp renews what is known of a name.
func (m *Machine) lookUp(name string) {
	if h := m.hosts[name]; h != nil && !h.pending && m.now-h.askedAt >= lookupPeriodMs {
		h.pending, h.askedAt = true, m.now
		m.out.Lookups = append(m.out.Lookups, name)
	}
}

// Resolved gives the result of a lookup, "" if it failed. The last good result then stays.
func (m *Machine) Resolved(name, ip string) {
	h := cmp.Or(m.hosts[name], &host{usedAt: m.now, askedAt: m.now})
	if ip == "" && !h.failed {
		m.emit(slog.LevelWarn, "", "Cannot resolve the host name "+name)
	} else if ip != "" && ip != h.ip {
		for _, g := range m.groups {
			g.primary.wantInfo() // it may list a replica by that name
		}
	}
	h.ip, h.pending, h.failed = cmp.Or(ip, h.ip), false, ip == ""
	m.hosts[name] = h
}

func (m *Machine) forgetHosts() {
	maps.DeleteFunc(m.hosts, func(_ string, h *host) bool { return m.now-h.usedAt > hostLifeMs && !h.pending })
}

// same reports whether two addresses are known to mean one instance.
func (m *Machine) same(a, b Address) bool {
	return a.Port == b.Port && (strings.EqualFold(a.Host, b.Host) || m.ip(a.Host) != "" && m.ip(a.Host) == m.ip(b.Host))
}

// announced returns an address as clients, servers and the file are told it.
func (m *Machine) announced(a Address) Address {
	if !m.settings.announceHostnames || !m.settings.resolveHostnames {
		a.Host = cmp.Or(m.ip(a.Host), a.Host)
	}
	return a
}

// words returns the announced host and port.
func (m *Machine) words(a Address) []string { return []string{m.announced(a).Host, decimal(a.Port)} }
