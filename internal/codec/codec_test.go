package codec

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/rdb"
	"github.com/sorrel-db/sorrel/internal/record"
)

// value spells a stored value in hexadecimal, from its RDB type on.
type value struct {
	version rdb.Version
	hex     string
}

func (v value) bytes() []byte {
	b, err := hex.DecodeString(strings.ReplaceAll(v.hex, " ", ""))
	if err != nil {
		panic(err)
	}
	return b
}

const (
	ziplistA1  = "10 10000000 0d000000 0200 000161 03f2 ff"
	listpackA1 = "0c 0c000000 0200 816102 0101 ff"
	deadline   = "00409452a3030000"
	timedA1    = "16 16000000 0300 816102 0101 f4" + deadline + "09 ff"
	id11       = "0000000000000001 0000000000000001"
	// node holds the entry 1-1 with the field a=b.
	node       = "01 10" + id11 + "1d 1d000000 0a00 0101 0001 0101 816102 0001 0201 0001 0001 816202 0401 ff"
	marks      = "01 0101 0101 0000 01"
	pendingOne = "01" + id11 + deadline + "01"
	jsonID     = "07 81 45e25238df912c"
	// vectorSet heads two elements of one dimension, with an M of 4.
	vectorSet        = "07 81 bde72da2bb1eb400 0201 0202 024400 0200"
	vectorA, vectorB = "050161 05040000803f", "050162 0504000080bf"
	normOne          = "02803f800000"
	consumer         = "01 0163" + deadline + deadline + "01" + id11
)

// equals lists groups of values that are the same in different forms.
var equals = [][]value{
	{{1, "00 02 3132"}, {6, "00 c00c"}, {6, "00 c10c00"}, {6, "00 c3 03 02 013132"}},
	{{1, "01 02 0161 c001"}, {6, "0a" + ziplistA1}, {9, "0e 01" + ziplistA1}, {11, "12 01 02" + listpackA1}, {11, "12 02 01 0161 01 0131"}},
	{{1, "02 02 0161 c001"}, {1, "02 02 0131 0161"}, {11, "14" + listpackA1}},
	{{1, "02 02 c0ff c002"}, {6, "0b 0c 02000000 02000000 ffff 0200"}, {6, "0b 10 04000000 02000000 ffffffff 02000000"}},
	{{1, "03 01 0161 0131"}, {8, "05 01 0161 000000000000f03f"}, {6, "0c" + ziplistA1}, {10, "11" + listpackA1}},
	{{1, "03 01 0161 fe"}, {8, "05 01 0161 000000000000f07f"}},
	{{1, "04 01 0161 0131"}, {2, "09 09 01 0161 01 02 31 0000 ff"}, {6, "0d" + ziplistA1}, {10, "10" + listpackA1}, {80, "16 01 0161 0131 ffffffffffffffff"}},
	{
		{12, "18" + deadline + "01 01 0161 0131"}, {12, "19" + deadline + timedA1}, {12, "17" + timedA1},
		{12, "16 01 81000003a352944000 0161 0131"}, {80, "16 01 0161 0131" + deadline},
	},
	{{9, "0f" + node + "01 0101 00"}, {10, "13" + node + marks + "00"}, {13, "1a" + node + marks + "00 0101 00 0000"}},
	{{11, "15" + node + marks + "01 0167 0101 01" + pendingOne + consumer}, {14, "1b" + node + marks + "01 0167 0101 01" + pendingOne + consumer + "00 0101 01 0170 01 016d 0101 0100"}},
	{{14, "1b" + node + marks + "01 0167 0101 01" + pendingOne + "00 01" + id11 + "0101 00 0000"}},
	{{14, "1c 02 0101 00 00 0131 01 00 03332e30"}, {14, "1c 02 0101 00 01 0100000000000000 01 02 0000000000000840"}},
	// {"a":[1.5,0.3],"b":[-2,true]} as a tree, as text, and as CBOR without and with typed arrays.
	{
		{9, jsonID + "00 0220 0202 024080 050161 024040 0202 0204 04000000000000f83f 0204 04333333333333d33f" +
			"024080 050162 024040 0202 0208 0281fffffffffffffffe 0210 05c001 00"},
		{9, jsonID + "02 05 1d" + hex.EncodeToString([]byte(`{"a":[1.5,0.3],"b":[-2,true]}`)) + "0200 00"},
		{9, jsonID + "03 05 1d" + hex.EncodeToString([]byte(`{"a":[1.5,0.3],"b":[-2,true]}`)) + "00"},
		{14, jsonID + "04 05 15 a2 6161 82 f93e00 fb3fd3333333333333 6162 82 21 f5 00"},
		{14, jsonID + "04 05 0f a2 6161 d854 44 003e cd34 6162 82 21 f5 00"},
		{14, jsonID + "04 05 13 a2 6161 d855 48 0000c03f 9a99993e 6162 82 21 f5 00"},
		{14, jsonID + "04 05 12 a2 6161 da00010000 44 c03f 9a3e 6162 82 21 f5 00"},
	},
	{{9, jsonID + "03 05 06 5b2d312c325d 00"}, {14, jsonID + "04 05 05 d848 42 ff02 00"}, {14, jsonID + "04 05 07 d84d 44 ffff0200 00"}},
	// 2^55 is 36028797018963968.0, with all its digits.
	{{14, "1c 01 00 00 00 13 33363032383739373031383936333936382e30"}, {14, "1c 01 00 00 02 0000000000006043"}},
	// Where the count of entries read is not stored, it follows from a last ID of 0-0, 1-1 and 2-0.
	{{9, "0f" + node + "01 0101 01 0167 0000 00 00"}, {10, "13" + node + marks + "01 0167 0000 00 00 00"}},
	{{9, "0f" + node + "01 0101 01 0167 0101 00 00"}, {10, "13" + node + marks + "01 0167 0101 01 00 00"}},
	{{9, "0f" + node + "01 0101 01 0167 0200 00 00"}, {10, "13" + node + marks + "01 0167 0200 81ffffffffffffffff 00 00"}},
	{{9, "0f 00 00 0101 01 0167 0000 00 00"}, {10, "13 00 00 0101 0000 0000 00 01 0167 0000 00 00 00"}},
	{{13, vectorSet + vectorA + "0206 0201 0200 0201 0208 0202" + normOne + vectorB + "0206 0202 0200 0201 0208 0201" + normOne + "00"},
		{13, vectorSet + vectorB + "0207 0209 028001000000 0201 0209 0207 0200" + normOne + vectorA + "0207 0207 028001000000 0201 0208 0209 0200" + normOne + "00"}},
}

var settings = config.Default()

// decode returns the digest of a value, and checks all that must hold for any input.
func decode(t *testing.T, a *arena.Arena, version rdb.Version, b []byte, again bool) (Digest, error) {
	t.Helper()
	var in, skipped rdb.Reader
	r, d, before := &record.Record{Mem: a.NewMem()}, Decoder{Config: settings}, a.Stats().Used
	defer func() {
		if used := a.Stats().Used; used != before {
			t.Errorf("%x leaks %d bytes", b, used-before)
		}
	}()
	in.Reset(version, 0, b, nil)
	skipped.Reset(version, 0, b, nil)
	Skip(&skipped, skipped.Byte())
	if err := d.Decode(&in, in.Byte(), r, []byte("k"), 0); err != nil {
		return Digest{}, err
	}
	defer d.typ.WalkAll(r, arena.Visiting(r.Mem.Free))
	if !skipped.OK() || skipped.Offset() != in.Offset() {
		t.Errorf("%x: decoding ends at %d, skipping at %d: %v", b, in.Offset(), skipped.Offset(), skipped.Err())
	}
	if d.typ.Check != nil && d.typ.Check(r) != nil {
		t.Errorf("%x: %v", b, d.typ.Check(r))
	}
	if again {
		if digest, err := decode(t, a, rdb.Latest, Dump(r, rdb.Latest), false); err != nil || digest != DigestOf(r) {
			t.Errorf("%x changes when it is written and read: %v", b, err)
		}
	}
	return DigestOf(r), nil
}

func newArena(t testing.TB) *arena.Arena {
	a := arena.New()
	t.Cleanup(a.Close)
	return a
}

func TestEveryFormAndItsPrefixes(t *testing.T) {
	a, groupOf := newArena(t), map[Digest]int{}
	for i, group := range equals {
		for _, v := range group {
			digest, err := decode(t, a, v.version, v.bytes(), true)
			if _, known := groupOf[digest]; !known {
				groupOf[digest] = i
			}
			if err != nil || groupOf[digest] != i || len(groupOf) != i+1 {
				t.Fatalf("%v is not like its group alone: %v", v, err)
			}
			for n := range v.bytes() {
				if _, err := decode(t, a, v.version, v.bytes()[:n], false); err == nil {
					t.Errorf("%v is accepted when cut to %d bytes", v, n)
				}
			}
		}
	}
}

func TestFaults(t *testing.T) {
	a := newArena(t)
	for stored, want := range map[string]string{
		"01 00":                                          "empty",
		"02 02 0131 c001":                                "member twice",
		"04 02 0161 00 0161 00":                          "field twice",
		"03 02 0161 0131 0161 0132":                      "member twice",
		"03 01 0161 fd":                                  "not a number",
		"0b 0c 02000000 02000000 0200 0100":              "out of order",
		"14 0c 0c000000 0300 816102 0101 ff":             "number of items",
		"00 81 00ffffffffffffff":                         "unexpected EOF",
		"01 81 00ffffffffffffff 00":                      "unexpected EOF",
		"1c 02 00 00 00 00 00 00 00":                     "index twice",
		"0f" + node + "02 0101 00":                       "declared length",
		"0f" + node + "01 0100 00":                       "last ID",
		"0f 02" + node[2:] + node[2:]:                    "out of order",
		"0f 00 00 0101 01 0167 0101" + pendingOne + "00": "no owner",
		"07 81 45e25238df916c03 00":                      "ReJSON-Rb",
		jsonID + "03 05 01 5b 00":                        "EOF while parsing",
		jsonID + "05 00":                                 "version 5",
		jsonID + "04 05 09 9bffffffffffffffff 00":        "CBOR",
		jsonID + "04 05 03 f97c00 00":                    "expected value",
		jsonID + "00 02 4040 02 81ffffffffffffffff 00":   "lacks an integer",
		"1d": "unknown type",
		vectorSet + vectorA + "0206 0201 0200 0201 0208 0202" + normOne + vectorB + "0205 0202 0200 0200 0208" + normOne + "00": "links",
		vectorSet + vectorA + "0205 0201 0200 0200 0208" + normOne + vectorA + "0205 0202 0200 0200 0208" + normOne + "00":      "element twice",
		vectorSet + vectorA + "0205 0201 0211": "inconsistent",
	} {
		if _, err := decode(t, a, rdb.Latest, value{hex: stored}.bytes(), false); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", stored, err, want)
		}
	}
}

func TestMisfits(t *testing.T) {
	r, d := &record.Record{Mem: newArena(t).NewMem()}, Decoder{Config: settings}
	for group, want := range map[int]string{7: "deadlines", 9: "producers", 10: "XNACK", 11: "array"} {
		var in rdb.Reader
		var misfit *MisfitError
		v := equals[group][len(equals[group])-1]
		in.Reset(v.version, 0, v.bytes(), nil)
		if err := d.Decode(&in, in.Byte(), r, []byte("k"), 0); err != nil {
			t.Fatal(err)
		}
		if _, err := Choose(r, rdb.Version11); !errors.As(err, &misfit) || !strings.Contains(misfit.What, want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzPayload(f *testing.F) {
	for _, group := range equals {
		for _, v := range group {
			f.Add(uint16(v.version), v.bytes())
		}
	}
	a := newArena(f)
	f.Fuzz(func(t *testing.T, version uint16, body []byte) {
		payload := binary.LittleEndian.AppendUint16(body[:len(body):len(body)], version)
		in, err := rdb.OpenPayload(binary.LittleEndian.AppendUint64(payload, rdb.Checksum(0, payload)))
		if err == nil {
			_, _ = decode(t, a, in.Version, body, true)
		} else if !errors.Is(err, rdb.ErrVersion) {
			t.Fatal(err)
		}
	})
}
