package conformance

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/sorrel-db/sorrel/internal/lua"
)

// fuzz runs a script on two strings. It must not panic, and must return true unless a limit stops it.
func fuzz(f *testing.F, script string, seeds ...[2]string) {
	for _, seed := range seeds {
		f.Add(seed[0], seed[1])
	}
	s, chunk := newSandbox(8<<20), compile(f, "local a, b = ARGV[1], ARGV[2] "+script)
	f.Fuzz(func(t *testing.T, a, b string) {
		defer time.AfterFunc(100*time.Millisecond, s.Interrupt).Stop()
		v, err := s.run(chunk, nil, []string{a, b})
		if err == nil && !v.Truth() || err != nil && !errors.Is(err, lua.ErrInterrupted) && !errors.Is(err, lua.ErrMemory) {
			t.Fatalf("got %v, %v", v, err)
		}
	})
}

func FuzzCompile(f *testing.F) {
	var seeds [][2]string
	for _, c := range readCases(f, "testdata/language.txt") {
		seeds = append(seeds, [2]string{c.source()})
	}
	fuzz(f, "local f, problem = loadstring(a, b) pcall(f) return f ~= nil or #problem > 0", seeds...)
}

func FuzzPattern(f *testing.F) {
	fuzz(f, `pcall(string.find, a, b) pcall(string.gsub, a, b, a) pcall(string.format, b, 1.5, a)
		local ok, same = pcall(string.gsub, a, b, '%0') return not ok or same == a`,
		[2]string{"f(a, 'b')", "^(%w+)%b()()$"}, [2]string{"aab", "%f[^%s](a-)%1[a-c]?"})
}

func FuzzJSON(f *testing.F) {
	fuzz(f, `local ok, v = pcall(cjson.decode, a) if ok then ok, v = pcall(cjson.encode, v) end
		return (not ok or pcall(cjson.decode, v)) and cjson.decode(cjson.encode(b)) == b`,
		[2]string{`{"a":[1.5e3,null,true,"\ud83d\ude00\n"]}`, "\x00\"/"})
}

func FuzzMessagePack(f *testing.F) {
	// Packing turns a table below 16 levels into nil, which may be a key.
	fuzz(f, `local ok, v = pcall(cmsgpack.unpack, a)
		if ok then ok, v = pcall(cmsgpack.unpack, cmsgpack.pack(v)) else ok = true end
		return (ok or v:find('index is nil')) and cmsgpack.unpack(cmsgpack.pack(b)) == b`,
		[2]string{"\x81" + strings.Repeat("\x91", 14) + "\x81\x91000", ""},
		[2]string{"\x82\xa1a\x92\xcd\x01\x00\xc3\xd0\x80\xdc\x00\x01\xc0", "x"})
}

func FuzzStruct(f *testing.F) {
	fuzz(f, `pcall(struct.unpack, a, b)
		local sized, size = pcall(struct.size, a)
		local packed, s = pcall(struct.pack, a, 1, -2, 3e10, b)
		return not (sized and packed) or #s == size`,
		[2]string{">!4bi3dc2", "0123456789abcdefghij"}, [2]string{"Bc0sx", "\x02abc\x00-"})
}
