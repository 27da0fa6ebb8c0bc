package journal

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"

	"github.com/sorrel-db/sorrel/internal/vfs/vfstest"
)

// TestReadersGetTheStream compares a backlog and a tracker with a plain slice, while the reader falls
// behind and catches up.
func TestReadersGetTheStream(t *testing.T) {
	const size, slack = 20 << 10, 100 << 10
	rng, fs, b := rand.New(rand.NewPCG(1, 1)), vfstest.New("/j"), NewBacklog()
	w, _ := open(t, fs, SyncNever, start)
	defer w.Close()
	b.SetLimits(size, slack)
	w.Feed(b)
	var model []byte
	var tracker *Tracker
	place, position := b.Join(0), int64(0)
	for step := range 600 {
		text := bytes.Repeat([]byte{byte(step)}, 1+rng.IntN(1<<rng.IntN(15)))
		model = append(model, text...)
		if write(t, w, string(text)); rng.IntN(40) == 0 && w.Rotate() != nil {
			t.Fatal("no new segment")
		}
		if first, end := b.Span(); end != int64(len(model)) || end-first < min(end, size) || end-first > slack+2*chunkBytes {
			t.Fatalf("step %d: the backlog spans %d to %d", step, first, end)
		}
		for reads := step / 100 % 2 * 3; reads > 0 && position < int64(len(model)); reads-- {
			got := make([]byte, 1+rng.IntN(32<<10))
			n, err := place.Read(got, position)
			if errors.Is(err, ErrGone) && tracker == nil {
				tracker, _ = at(fs).Track(position)
			}
			if errors.Is(err, ErrGone) {
				n, err = tracker.Read(got, position)
			}
			if err != nil || n == 0 || !bytes.HasPrefix(model[position:], got[:n]) {
				t.Fatalf("step %d: %d wrong bytes at %d (%v)", step, n, position, err)
			}
			position += int64(n)
		}
	}
	b.Void()
	if _, err := place.Read(nil, position); tracker == nil || !errors.Is(err, ErrReplaced) {
		t.Errorf("the tracker is %v, and a void backlog gives %v", tracker, err)
	}
}

func TestLineage(t *testing.T) {
	// The second branch follows a crash that has taken the journal back before the first.
	l := Lineage{ID: "a"}.Branch("b", 100).Branch("c", 80)
	for era, want := range map[Era]bool{{"a", 80}: true, {"a", 81}: false, {"b", 81}: false, {"c", 200}: true, {"c", 201}: false, {"d", 0}: false, {"c", -1}: false} {
		if l.Includes(era.ID, era.End, 200) != want {
			t.Errorf("%v in %v: want %v", era, l, want)
		}
	}
}

// A reader that has got some bytes before a fault comes back for more.
func TestATrackerGoesOnAfterAFault(t *testing.T) {
	const first = "first"
	second := strings.Repeat("second", 100<<10) // more than is read ahead
	for name, failing := range map[string]struct {
		op      string
		rotates bool
	}{"within a frame": {"ReadAt", false}, "between segments": {"Open", true}} {
		t.Run(name, func(t *testing.T) {
			fs := vfstest.New("/j")
			w, _ := open(t, fs, SyncNever, start)
			position := write(t, w, first)
			if failing.rotates && w.Rotate() != nil {
				t.Fatal("no new segment")
			}
			write(t, w, second)
			closed := w.Close()
			tracker, err := at(fs).Track(0)
			if err = errors.Join(closed, err); err != nil {
				t.Fatal(err)
			}
			defer tracker.Close()
			got := make([]byte, len(second))
			if n, err := tracker.Read(got, 0); string(got[:n]) != first {
				t.Fatalf("read %q (%v)", got[:n], err)
			}
			fs.SetFault(func(op, _ string) error { return map[string]error{failing.op: syscall.EIO}[op] })
			for range 2 {
				if n, err := tracker.Read(got, position); n > 0 || !errors.Is(err, syscall.EIO) {
					t.Fatalf("a failing disk gives %d bytes and %v", n, err)
				}
			}
			fs.SetFault(nil)
			if n, err := tracker.Read(got, position); string(got[:n]) != second {
				t.Fatalf("after the fault, %d wrong bytes (%v)", n, err)
			}
		})
	}
}
