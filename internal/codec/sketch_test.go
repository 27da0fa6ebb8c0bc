package codec

import (
	"math"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/internal/rdb"
)

// moduleValue spells a module's value from integers, floats and strings.
func moduleValue(name string, version int, items ...any) []byte {
	w := rdb.NewPayload(rdb.Latest)
	w.Byte(typeModule)
	w.Module(name, version)
	for _, item := range items {
		switch item := item.(type) {
		case int:
			w.ModuleUint(uint64(item))
		case float64:
			w.ModuleDouble(item)
		case string:
			w.ModuleText([]byte(item))
		}
	}
	w.ModuleEnd()
	payload := w.Payload()
	return payload[:len(payload)-10] // without version and checksum
}

func zeros(n int) string { return strings.Repeat("\x00", n) }

func storedBloom(layers, hashes, bits int) []byte {
	return moduleValue("MBbloom--", 4, 1, layers, 5, 2, 4, 0.01, hashes, 9.6, bits, 0, "12345678", 1)
}

func storedCuckoo(buckets, bucketSize, kicks, size int) []byte {
	return moduleValue("MBbloomCF", 4, 1, buckets, 1, 0, bucketSize, kicks, 1, buckets, zeros(size))
}

func storedCMS(width, depth, size int) []byte {
	return moduleValue("CMSk-TYPE", 0, width, depth, 0, zeros(size))
}

func storedTopK(k, depth int, decay float64) []byte {
	return moduleValue("TopK-TYPE", 0, k, 1, depth, decay, zeros(8*depth), strings.Repeat("\x01", leaderBytes), "a\x00")
}

func storedDigest(compression, low float64, centroids int, weight float64) []byte {
	return moduleValue("TDIS-TYPE", 0, compression, low, 2.0, 610, centroids, 0, 1, 2.0, 0.0, 1.0, 2.0, 1.0, weight)
}

func soundSketches() [][]byte {
	return [][]byte{storedBloom(1, 7, 64), storedCuckoo(2, 2, 20, 4), storedCMS(2, 2, 16), storedTopK(1, 2, 0.9), storedDigest(100, 1, 2, 1)}
}

func TestSketchLimits(t *testing.T) {
	a := newArena(t)
	for i, b := range soundSketches() {
		if _, err := decode(t, a, rdb.Latest, b, true); err != nil {
			t.Errorf("sound value %d: %v", i, err)
		}
		for n := range b {
			if _, err := decode(t, a, rdb.Latest, b[:n], false); err == nil {
				t.Errorf("sound value %d is accepted when cut to %d bytes", i, n)
			}
		}
	}
	for i, b := range [][]byte{
		storedBloom(1025, 7, 64), storedBloom(1, 1<<30, 64), storedBloom(1, 7, 1<<30),
		storedCuckoo(1<<30, 2, 20, 4), storedCuckoo(2, 256, 20, 512), storedCuckoo(2, 0, 20, 0), storedCuckoo(2, 2, 65536, 4),
		storedCMS(1, 129, 4*129), storedCMS(1<<28, 2, 16), storedCMS(0, 0, 0),
		storedTopK(100_000, 2, 0.9), storedTopK(0, 2, 0.9), storedTopK(1, 129, 0.9), storedTopK(1, 2, math.NaN()),
		storedDigest(10_001, 1, 2, 1), storedDigest(math.NaN(), 1, 2, 1), storedDigest(100, math.NaN(), 2, 1),
		storedDigest(100, 1, 1<<30, 1), storedDigest(100, 1, 2, 0), storedDigest(100, 1, 2, 1e19),
	} {
		if _, err := decode(t, a, rdb.Latest, b, false); err == nil || !strings.Contains(err.Error(), badSketch) {
			t.Errorf("faulty value %d: %v", i, err)
		}
	}
}

func FuzzSketches(f *testing.F) {
	for _, b := range soundSketches() {
		f.Add(b)
	}
	a := newArena(f)
	f.Fuzz(func(t *testing.T, b []byte) { _, _ = decode(t, a, rdb.Latest, b, true) })
}
