package conformance

import (
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/sorrel-db/sorrel/internal/lua"
)

func (s *sandbox) define(name string, fn lua.GoFunc) {
	s.Define(s.Globals(), lua.String(name), s.NewFunction(fn))
}

func expectFatal(t *testing.T, s *sandbox, source string, cause error) {
	t.Helper()
	if _, err := s.run(compile(t, source), nil, nil); err == nil || !errors.Is(err, cause) {
		t.Errorf("%s: got %v, want %v", source, err, cause)
	}
	if got := s.eval(t, "return ('a'):rep(2)"); got != "aa" {
		t.Errorf("after %s: got %s", source, got)
	}
}

func TestInterruptStopsAnyLoop(t *testing.T) {
	s := newSandbox(defaultMemory)
	s.define("soon", func(l *lua.State) int { go l.Interrupt(); return 0 })
	for _, source := range []string{
		"while true do end",
		"repeat until false",
		"for i = 1, 1/0 do end",
		"for _ in function() return 1 end do end",
		"local function f() return f() end f()",
		"while true do pcall(function() while true do end end) end",
		"xpcall(error, function() while true do end end)",
		"coroutine.resume(coroutine.create(function() while true do end end))",
		"load(function() while true do end end)",
		"string.find(('a'):rep(99), ('a*'):rep(30) .. 'b')",
		"string.gsub(('('):rep(1e6), '%b()', '')",
		"table.sort({1, 2}, function() while true do end end)",
		"table.insert({}, -2^31, 1)",
	} {
		expectFatal(t, s, "soon() "+source, lua.ErrInterrupted)
	}
}

func TestMemoryLimit(t *testing.T) {
	s := newSandbox(2 << 20)
	for _, source := range []string{
		"local s = ('x'):rep(2^30)",
		"local s = 'x' while true do s = s .. s end",
		"local t = {} for i = 1, 1e9 do t[i] = i end",
		"local t = {} for i = 1, 1e9 do t['k' .. i] = i end",
		"local t while true do t = {t} end",
		"local f while true do local g = f f = function() return g end end",
		"while true do pcall(string.rep, 'x', 1e8) end",
		"local t = {} while true do t[#t + 1] = coroutine.wrap(function() end) end",
		"coroutine.wrap(function() local t while true do t = {t} end end)()",
		"local t = {} for i = 1, 40 do t = {t, t} end cjson.encode(t)",
		"local t = {} for i = 1, 9 do t[i] = t end cmsgpack.pack(t)",
		"cjson.decode('[' .. ('{},'):rep(1e5) .. '1]')",
		"cmsgpack.unpack('\\221\\0\\9\\0\\0' .. ('\\144'):rep(6e5))",
		"local s = ('x'):rep(1e4) s:gsub('.', s)",
		"loadstring('return {' .. ('1,'):rep(2e5) .. '}')",
	} {
		expectFatal(t, s, source, lua.ErrMemory)
	}
	const garbage = `local keep = {} for i = 1, 1e4 do keep[i] = i end
		local function make(i) return {i, ('x'):rep(500) .. i, function() return i end} end
		local sum = 0 for i = 1, 3e4 do sum = sum + coroutine.wrap(make)(i)[3]() end return sum + #keep`
	if got := s.eval(t, garbage); got != "450025000" {
		t.Errorf("a loop that makes garbage: got %s", got)
	}
	if _, err := lua.Compile("=s", strings.Repeat("f() ", 1e5), 1<<20); !errors.Is(err, lua.ErrMemory) {
		t.Errorf("compiling past the limit: got %v", err)
	}
}

func TestDepthLimits(t *testing.T) {
	s := newSandbox(defaultMemory)
	for source, want := range map[string]string{
		"assert(loadstring('return x' .. ('+x'):rep(5e4)))":                 "too many syntax levels",
		"assert(loadstring('if x' .. (' or x'):rep(5e4) .. ' then end'))":   "too many syntax levels",
		"assert(loadstring('f(' .. ('1,'):rep(999) .. '1)'))":               "too complex",
		"string.find('', ('a?'):rep(1e6))":                                  "pattern too complex",
		"cjson.decode_max_depth(1e9) cjson.decode(('['):rep(1e6))":          "too many nested",
		"cjson.encode_max_depth(1e9) local t = {} t[1] = t cjson.encode(t)": "excessive nesting",
	} {
		if got := s.eval(t, source); !strings.Contains(got, want) {
			t.Errorf("%s: got %.200s", source, got)
		}
	}
}

func TestNothingLeaksBetweenRuns(t *testing.T) {
	const look = `return cjson.encode({1/3, math.random(1e6), collectgarbage('setpause', 1),
		getfenv(0) == _G, getfenv(1) == _G, getmetatable(KEYS) == nil, next({}) == nil, KEYS})`
	used := newSandbox(defaultMemory)
	used.eval(t, `cjson.encode_number_precision(1) math.randomseed(7) collectgarbage('setpause', 5)
		KEYS.x = 1 setmetatable(KEYS, {}) local t = {1, a = 2} setfenv(0, t) setfenv(1, t) fail()`)
	if got, want := used.eval(t, look), newSandbox(defaultMemory).eval(t, look); got != want || got[0] != '[' {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestKeptClosureOutlivesRuns(t *testing.T) {
	s := newSandbox(defaultMemory)
	call := func(fn lua.Value) lua.Value {
		s.Begin(lua.Keep)
		defer s.End()
		s.Push(fn)
		if err := s.PCall(0, 1); err != nil {
			t.Fatal(err)
		}
		return s.Pop()
	}
	count := call(s.Load(compile(t, "local t = {} return function() t[#t + 1] = {} return #t end")))
	for want := 1.0; want < 4; want++ {
		s.eval(t, "return #{{}, function() end}")
		if got := call(count).Float(); got != want {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
}

func TestErrorCarriesItsPlace(t *testing.T) {
	_, err := newSandbox(defaultMemory).run(compile(t, "local function f()\nerror(true)\nend\nf()"), nil, nil)
	if err == nil || err.Source != "@script" || err.Line != 2 || err.Value != lua.Bool(true) || err.Fatal != nil {
		t.Errorf("got %#v", err)
	}
}

func TestStatesShareAChunk(t *testing.T) {
	chunk := compile(t, "local t = {a = 0} for i = 1, 100 do t.a = t.a + #tostring(i) end return t.a")
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			if v, err := newSandbox(defaultMemory).run(chunk, nil, nil); err != nil || v.Float() != 192 {
				t.Errorf("got %v, %v", v, err)
			}
		})
	}
	group.Wait()
}
