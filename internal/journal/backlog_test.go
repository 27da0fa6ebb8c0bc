package journal

import (
	"bytes"
	"errors"
	"math/rand/v2"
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
