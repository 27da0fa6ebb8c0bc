package console

import (
	"maps"
	"net/netip"
	"sync"
	"time"
)

const (
	maxFailures   = 10
	failureWindow = time.Minute
	// maxFailingPeers bounds the table. While it is full, no other address may try.
	maxFailingPeers = 4096
)

// attempts limits wrong passwords by address. An attempt counts from before it is made, so that
// parallel ones cannot pass the limit together.
type attempts struct {
	mu     sync.Mutex
	byPeer map[netip.Addr]tally
}

type tally struct {
	count int
	ends  time.Time
}

// network returns the /64 of an IPv6 address, all of which one host can use.
func network(peer netip.Addr) netip.Addr {
	if peer = peer.Unmap(); peer.Is6() {
		return netip.PrefixFrom(peer, 64).Masked().Addr()
	}
	return peer
}

// begin reports whether the peer may try a password.
func (a *attempts) begin(peer netip.Addr, now time.Time) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	t, known := a.byPeer[network(peer)]
	if !now.Before(t.ends) {
		t = tally{ends: now.Add(failureWindow)}
	}
	if t.count >= maxFailures || !known && len(a.byPeer) >= maxFailingPeers {
		return false
	}
	if t.count++; a.byPeer == nil {
		a.byPeer = map[netip.Addr]tally{}
	}
	a.byPeer[network(peer)] = t
	return true
}

// forgive takes back one attempt only, or knowing one password would allow guessing at others.
func (a *attempts) forgive(peer netip.Addr) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if t := a.byPeer[network(peer)]; t.count > 0 {
		t.count--
		a.byPeer[network(peer)] = t
	}
}

func (a *attempts) forgetBefore(now time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	maps.DeleteFunc(a.byPeer, func(_ netip.Addr, t tally) bool { return !now.Before(t.ends) })
}
