package console

import (
	"encoding/json"
	"net/netip"
	"testing"
	"time"

	"github.com/sorrel-db/sorrel/internal/acl"
)

func TestAttemptsAreCountedByNetwork(t *testing.T) {
	var a attempts
	now, peer := time.Unix(0, 0), netip.MustParseAddr("2001:db8::1")
	for i := range maxFailures + 1 {
		if peer = peer.Next(); a.begin(peer, now) != (i < maxFailures) {
			t.Fatalf("attempt %d within one /64 was misjudged", i)
		}
	}
	peer = netip.MustParseAddr("10.0.0.0")
	for i := 1; i <= maxFailingPeers; i++ {
		if peer = peer.Next(); a.begin(peer, now) != (i < maxFailingPeers) {
			t.Fatalf("address %d was misjudged", i)
		}
	}
	if a.forgetBefore(now.Add(failureWindow)); len(a.byPeer) != 0 {
		t.Errorf("%d addresses are still held", len(a.byPeer))
	}
}

func TestSessionsAreBounded(t *testing.T) {
	var all sessions
	for i := range maxSessions + 1 {
		if all.add(&session{id: newSecrets().id(), account: new(acl.Account)}) != (i < maxSessions) {
			t.Fatalf("session %d was misjudged", i)
		}
	}
}

func FuzzByteString(f *testing.F) {
	f.Add([]byte("a\x00\xff\xc3\xa9\"\\<\u2028"))
	f.Add([]byte(`{"commands":[["get","\u00ff"],[],null],"line":"a"}`))
	f.Fuzz(func(t *testing.T, raw []byte) {
		var back byteString
		if encoded, err := json.Marshal(byteString(raw)); err != nil || json.Unmarshal(encoded, &back) != nil || string(back) != string(raw) {
			t.Fatalf("%q came back as %q: %v", raw, back, err)
		}
		var b batch
		if json.Unmarshal(raw, &b) == nil {
			_ = b.check() // it must not panic
		}
	})
}
