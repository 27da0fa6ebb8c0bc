package slots

import "testing"

func bitByBit(key []byte) Slot {
	if tag := Tag(key); tag != nil {
		key = tag
	}
	var crc uint16
	for _, b := range key {
		crc ^= uint16(b) << 8
		for range 8 {
			crc = crc<<1 ^ 0x1021*(crc>>15)
		}
	}
	return Slot(crc % Count)
}

func FuzzOf(f *testing.F) {
	const text = "user:\xff\x00|z:1234567{tag}and{more}890abcdefghijk"
	for i := range len(text) {
		f.Add([]byte(text[:i]))
		f.Add([]byte(text[i:]))
	}
	f.Fuzz(func(t *testing.T, key []byte) {
		if got, want := Of(key), bitByBit(key); got != want {
			t.Errorf("%q is in slot %d, want %d", key, got, want)
		}
	})
}

func BenchmarkOf(b *testing.B) {
	key := []byte("key:000000012345")
	for b.Loop() {
		Of(key)
	}
}
