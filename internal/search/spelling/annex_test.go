package spelling

import (
	"maps"
	"testing"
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
