package datadir

import (
	"reflect"
	"testing"

	"github.com/sorrel-db/sorrel/internal/journal"
)

func FuzzManifest(f *testing.F) {
	f.Add(Manifest{}.encode())
	f.Add(Manifest{
		ID:        journal.ID{1, 2, 3},
		Bases:     []Base{{Time: 1}, {Number: 1, Cursor: journal.Cursor{Segment: 2, Position: 300}, Time: 2, Bytes: 90}},
		Snapshots: []Snapshot{{Fingerprint{90, 1<<64 - 1}, -1, true}},
	}.encode())
	f.Fuzz(func(t *testing.T, text []byte) {
		m, err := decodeManifest(text)
		if err != nil {
			return
		}
		if again, err := decodeManifest(m.encode()); err != nil || !reflect.DeepEqual(again, m) {
			t.Errorf("%+v came back as %+v, %v", m, again, err)
		}
		if _, err := decodeManifest(text[:len(text)-1]); err == nil {
			t.Error("a manifest that is cut short was accepted")
		}
	})
}
