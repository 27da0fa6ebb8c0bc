package engine

import "testing"

func FuzzCutForwarded(f *testing.F) {
	f.Add([]byte("\x00\x01\x00\x00\x00\x00\x00\x00\x00\x02\x00\x00\x00\x00\x00\x00\x00chi"))
	f.Add([]byte("\x02\x01\x00\x00\x00\x00\x00\x00\x00\xff\xff\xff\xff\xff\xff\xff\xffchi"))
	f.Fuzz(func(t *testing.T, b []byte) {
		if _, channel, payload, n := cutForwarded(b); n != 0 && string(b[forwardHeaderBytes:n]) != string(channel)+string(payload) {
			t.Errorf("%q is cut into %q and %q, of %d bytes", b, channel, payload, n)
		}
	})
}
