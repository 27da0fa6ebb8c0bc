package test

import (
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/test/client"
)

// TestOnlyChangedBytesAreJournaled covers the commands whose flags do not say whether
// they change a value, and those that must fail without a trace.
func TestOnlyChangedBytesAreJournaled(t *testing.T) {
	e, journal := newEngine(t, engine.Options{}), &wordJournal{}
	e.SetJournal(journal)
	s := e.NewSession(directConn{})
	t.Cleanup(s.Close)
	for _, c := range []struct {
		command   string
		journaled bool
	}{
		{"PFADD h a", true},
		{"PFADD h a", false},
		{"PFCOUNT h h", false},
		{"PFCOUNT h", true},
		{"PFCOUNT h", false},
		{"PFDEBUG TODENSE h", true},
		{"PFDEBUG GETREG h", false},
		{"SETBIT b 9 0", true},
		{"SETBIT b 9 0", false},
		{"BITFIELD b INCRBY u8 0 0", false},
		{"BITFIELD b OVERFLOW FAIL SET u1 0 5", false},
		{"BITFIELD b OVERFLOW FAIL SET u1 99 5", true},
		{"BITOP OR none other", false},
		{"ARSET a 0 x", true},
		{"ARDEL a 1", false},
		{"ARMSET a 1 y bad z", false},
		{"ARSEEK none 1", false},
		{"ARSEEK a 1", true},
	} {
		want := ""
		if journal.words = nil; c.journaled {
			want = c.command
		}
		feed(e, s, client.Encode(strings.Fields(c.command)), func([]byte) {})
		if got := strings.Join(journal.words, " "); got != want {
			t.Errorf("%s: the journal has %q, want %q", c.command, got, want)
		}
	}
}
