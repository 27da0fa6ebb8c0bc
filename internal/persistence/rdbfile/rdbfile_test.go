package rdbfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/sorrel-db/sorrel/internal/codec"
	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/preserve"
	"github.com/sorrel-db/sorrel/internal/rdb"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/types/array"
	"github.com/sorrel-db/sorrel/internal/types/hash"
	"github.com/sorrel-db/sorrel/internal/types/list"
	"github.com/sorrel-db/sorrel/internal/types/set"
	"github.com/sorrel-db/sorrel/internal/types/str"
	"github.com/sorrel-db/sorrel/internal/types/stream"
	"github.com/sorrel-db/sorrel/internal/types/zset"
)

func newEngine(t testing.TB) *engine.Engine {
	store, err := config.Load(nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	e, err := engine.New(engine.Options{Config: store})
	if err != nil {
		t.Fatal(err)
	}
	var families []engine.Family
	for _, typ := range []*record.Type{str.Type, list.Type, set.Type, zset.Type, hash.Type, stream.Type, array.Type} {
		families = append(families, engine.Family{Type: typ, ExpireParts: func(*engine.Key, int) {}})
	}
	e.Start(families...)
	e.PauseSweep(true)
	t.Cleanup(e.Close)
	return e
}

// check validates all data, and then frees it.
func check(t testing.TB, e *engine.Engine) {
	e.Exclusively(func(c *engine.Call) {
		if err := c.Check(); err != nil {
			t.Error(err)
		}
		c.FlushAll(true)
	})
	for start := time.Now(); e.Memory().Used != 0; runtime.Gosched() {
		if time.Since(start) > 10*time.Second {
			t.Fatalf("%d bytes have leaked", e.Memory().Used)
		}
	}
}

func write(t testing.TB, e *engine.Engine, w io.Writer, header Header) (Summary, error) {
	snapshot, err := e.BeginSnapshot(func() (preserve.File, error) { return os.CreateTemp(t.TempDir(), "") }, func() {})
	if err != nil {
		t.Fatal(err)
	}
	slicer := e.Gate().Slicer()
	return Write(w, snapshot, &slicer, header)
}

// sealed ends a file.
func sealed(start string) []byte {
	b := append([]byte(start), rdb.OpEnd)
	return binary.LittleEndian.AppendUint64(b, rdb.Checksum(0, b))
}

const (
	// everyOpcode holds the keys a and b, an expired and an empty one, and an array.
	everyOpcode = "REDIS0014\xfa\x01x\xc0\x07\xf5\x03lib\xf7\x81\x45\xe2\x52\x38\xdf\x91\x2c\x03\x02\x02\x05\x01z\x00" +
		"\xfe\x01\xfb\x02\x01\xf4\x00\x01\x00\xfd\xff\xff\xff\x7f\xf8\x05\x00\x01a\x01v" +
		"\xf9\x09\xf3\x01abcd\x02\x01\x00\x01\x01b\x01\x01v\xfc\x01\x00\x00\x00\x00\x00\x00\x00\x00\x01c\x01v\x02\x01d\x00" +
		"\x1c\x01e\x01\x00\x00\x00\x01v"
	valkeyFile = "VALKEY080\xf3\x01j\x01\x00\x05\x16\x01h\x01\x01f\x01v\xff\xff\xff\xff\xff\xff\xff\xff"
)

func TestHeaderAndSummary(t *testing.T) {
	e, file := newEngine(t), sealed(everyOpcode)
	header, summary, err := Load(iotest.OneByteReader(bytes.NewReader(file)), e, Options{})
	wantHeader := Header{Version: rdb.Latest, Aux: map[string]string{"x": "7"}, Functions: [][]byte{[]byte("lib")}}
	want := Summary{int64(len(file)), binary.LittleEndian.Uint64(file[len(file)-8:]), 3, nil, 1, 1, []string{"ReJSON-RL"}, 1}
	if err != nil || !reflect.DeepEqual(header, wantHeader) || !reflect.DeepEqual(summary, want) {
		t.Fatalf("got %+v, %+v, %v", header, summary, err)
	}
	if got, err := ReadHeader(bytes.NewReader(file)); err != nil || !reflect.DeepEqual(got, wantHeader) {
		t.Errorf("ReadHeader gives %+v, %v", got, err)
	}
	var misfit *codec.MisfitError
	if _, err := write(t, e, io.Discard, Header{Version: rdb.Version11}); !errors.As(err, &misfit) || misfit.Key != "e" {
		t.Errorf("an array in version 11: %v", err)
	}
	skipped := 0
	header.Version, header.Skipped = rdb.Version9, func(error) { skipped++ }
	if summary, err := write(t, e, io.Discard, header); err != nil || summary.Keys != 2 || skipped != 2 {
		t.Errorf("version 9 holds %d keys and leaves out %d things: %v", summary.Keys, skipped, err)
	}
	for _, file := range [][]byte{sealed(valkeyFile), []byte("REDIS0001\x00\x01k\x01v\xff")} {
		if _, summary, err := Load(bytes.NewReader(file), e, Options{}); err != nil || summary.Keys != 1 {
			t.Errorf("%q gives %+v, %v", file, summary, err)
		}
	}
	check(t, e)
}

func TestRefusals(t *testing.T) {
	e := newEngine(t)
	for _, c := range []struct {
		file   []byte
		cause  error
		offset int64
	}{
		{[]byte("*1\r\n$4\r\nPING\r\n"), rdb.ErrNotRDB, 9},
		{sealed("REDIS0015"), rdb.ErrVersion, 9},
		{sealed("REDIS0014\x40\x01k"), codec.ErrUnknownType, 12},
		{sealed("REDIS0014\xfe\x10\x00\x01k\x01v"), ErrDatabase, 11},
		{sealed("REDIS0014\x00\x01k\x01v\x00\x01k\x01v"), engine.ErrDuplicateKey, 20},
		{[]byte("REDIS0014\xff12345678"), rdb.ErrChecksum, 18},
		{[]byte("REDIS0014\x00\x01k\x05v"), io.ErrUnexpectedEOF, 14},
	} {
		var fault *rdb.Error
		if _, _, err := Load(bytes.NewReader(c.file), e, Options{}); !errors.Is(err, c.cause) || !errors.As(err, &fault) || fault.Offset != c.offset {
			t.Errorf("%q: got %v, want %v at %d", c.file, err, c.cause, c.offset)
		}
		check(t, e)
	}
}

// generated returns a file of keys of an RDB type with some elements each.
func generated(rdbType byte, keys, elements int) []byte {
	var file bytes.Buffer
	w := rdb.NewWriter(&file, rdb.Latest, func() {})
	w.Magic()
	for key := range keys {
		if w.Key(fmt.Appendf(nil, "key:%012d", key), rdbType, 0); rdbType == 0 {
			w.Text(bytes.Repeat([]byte("0123456789"), elements))
			continue
		}
		w.Count(elements)
		for i := range elements {
			switch w.Text(fmt.Appendf(nil, "element:%d", i)); rdbType {
			case 4:
				w.Text([]byte("0123456789"))
			case 5:
				w.Double(float64(-i))
			}
		}
	}
	_, _ = w.End()
	return file.Bytes()
}

func digest(e *engine.Engine) (sum codec.Digest) {
	e.Exclusively(func(c *engine.Call) {
		for cursor, more := uint64(0), true; more; more = cursor != 0 {
			cursor = c.Scan(cursor, 1000, func(r *record.Record, _ *record.Type) { sum.AddKey(0, r) })
		}
	})
	return sum
}

func TestManyKeysAndHugeValues(t *testing.T) {
	e := newEngine(t)
	for _, rdbType := range []byte{0, 1, 2, 4, 5} {
		for _, keys := range []int{1, 7000} {
			var again bytes.Buffer
			file := generated(rdbType, keys, 70_000/keys)
			if _, summary, err := Load(bytes.NewReader(file), e, Options{}); err != nil || summary.Keys != int64(keys) {
				t.Fatalf("type %d: %+v, %v", rdbType, summary, err)
			}
			want := digest(e)
			if summary, err := write(t, e, &again, Header{}); err != nil || summary.Bytes != int64(again.Len()) || again.Len() < len(file) {
				t.Fatalf("type %d: %+v, %v", rdbType, summary, err)
			}
			check(t, e)
			if _, _, err := Load(&again, e, Options{}); err != nil || digest(e) != want {
				t.Fatalf("type %d differs when loaded again: %v", rdbType, err)
			}
			check(t, e)
			broken := io.MultiReader(bytes.NewReader(file[:len(file)/2]), iotest.ErrReader(os.ErrClosed))
			if _, _, err := Load(broken, e, Options{}); !errors.Is(err, os.ErrClosed) {
				t.Errorf("type %d, a failing reader: %v", rdbType, err)
			}
			check(t, e)
		}
	}
}

func TestEarlyFaultInLongFile(t *testing.T) {
	e := newEngine(t)
	file := bytes.Replace(generated(2, 2, 300_000), []byte("element:1"), []byte("element:0"), 1)
	if _, _, err := Load(bytes.NewReader(file), e, Options{}); err == nil || !strings.Contains(err.Error(), "member twice") {
		t.Errorf("got %v", err)
	}
	check(t, e)
}

func FuzzFile(f *testing.F) {
	f.Add(everyOpcode)
	f.Add(valkeyFile)
	e := newEngine(f)
	f.Fuzz(func(t *testing.T, start string) {
		var fault *rdb.Error
		if _, _, err := Load(bytes.NewReader(sealed(start)), e, Options{}); err != nil && !errors.As(err, &fault) {
			t.Errorf("an error without an offset: %v", err)
		}
		check(t, e)
	})
}

func BenchmarkLoad(b *testing.B) {
	for name, shape := range map[string][3]int{
		"strings": {0, 1e6, 3}, "lists": {1, 1e5, 10}, "sets": {2, 1e5, 10}, "hashes": {4, 1e5, 10}, "zsets": {5, 1e5, 10},
		"huge-set": {2, 1, 1e6}, "huge-hash": {4, 1, 1e6}, "huge-zset": {5, 1, 1e6},
	} {
		b.Run(name, func(b *testing.B) {
			e, file := newEngine(b), generated(byte(shape[0]), shape[1], shape[2])
			b.SetBytes(int64(len(file)))
			for b.Loop() {
				if _, _, err := Load(bytes.NewReader(file), e, Options{}); err != nil {
					b.Fatal(err)
				}
				b.StopTimer()
				check(b, e)
				b.StartTimer()
			}
		})
	}
}
