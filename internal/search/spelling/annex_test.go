package spelling

import (
	"bytes"
	"maps"
	"testing"

	"github.com/sorrel-db/sorrel/internal/rdb"
)

func FuzzDecode(f *testing.F) {
	seed := encode(map[string]dictionary{"names": {"ann": {}, "12": {}}, "": {"": {}}})
	f.Add(seed[:len(seed)-8])
	f.Fuzz(func(t *testing.T, data []byte) {
		all, err := decode(append(data, make([]byte, 8)...)) // with no checksum
		if err != nil {
			return
		}
		if again, err := decode(encode(all)); err != nil || !maps.EqualFunc(all, again, maps.Equal) {
			t.Fatalf("%v comes back as %v, %v", all, again, err)
		}
	})
}

func TestImport(t *testing.T) {
	items := []rdb.ModuleItem{{Integer: 1}, {IsText: true, Text: "d\x00"}, {Integer: 1}, {IsText: true, Text: "term\x00"}, {IsReal: true, Real: 1}}
	want := encode(map[string]dictionary{"d": {"term": {}}})
	if got, err := importDictionaries(1, items); err != nil || !bytes.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
	for n := 1; n < len(items); n++ {
		if _, err := importDictionaries(1, items[:n]); err == nil {
			t.Errorf("the first %d items pass for all", n)
		}
	}
}
