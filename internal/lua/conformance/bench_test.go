package conformance

import (
	"strconv"
	"testing"

	"github.com/sorrel-db/sorrel/internal/lua"
	"github.com/sorrel-db/sorrel/test/client"
	"github.com/sorrel-db/sorrel/test/testserver"
)

var workloads = []struct{ name, source string }{
	{"arithmetic", "local x = 0 for i = 1, 1e5 do x = (x + i * 2) % 1000 if x > 500 then x = x - 1 end end return x"},
	{"calls", "local function fib(n) if n < 2 then return n end return fib(n - 1) + fib(n - 2) end return fib(20)"},
	{"tables", `local t, sum = {}, 0 for i = 1, 5000 do t[#t + 1] = {id = i, score = i * 7919 % 1000} end
		table.sort(t, function(a, b) return a.score < b.score end) for _, v in ipairs(t) do sum = sum + v.id end return sum`},
	{"strings", `local out = {} for i = 1, 1000 do local s = string.format('user:%d:%s', i, 'name') .. ':' .. i
		local id, name = s:match('^user:(%d+):(%a+)') out[#out + 1] = name:upper() .. s:sub(2, 6) .. s:gsub(':', '_') .. id end
		return #table.concat(out, ',')`},
	{"cjson", `local v = {} for i = 1, 20 do v[i] = {id = i, name = 'job number ' .. i, tags = {'a', 'b'}, score = i / 8, done = false} end
		for i = 1, 50 do v = cjson.decode(cjson.encode(v)) end return #v`},
}

func BenchmarkEngine(b *testing.B) {
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) { repeatRun(b, newSandbox(defaultMemory), w.source) })
	}
}

// BenchmarkRedis reports the server's own processor time, without the round trip.
func BenchmarkRedis(b *testing.B) {
	conn := client.Connect(b, testserver.StartRedis(b).Addr, 2)
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) {
			timed := "local start = os.clock(); (function() " + w.source + " end)() return tostring(os.clock() - start)"
			total := 0.0
			for b.Loop() {
				reply, err := conn.Call("EVAL", timed, "0")
				seconds, parseErr := strconv.ParseFloat(reply.Text, 64)
				if err != nil || parseErr != nil {
					b.Fatal(err, parseErr)
				}
				total += seconds
			}
			b.ReportMetric(total*1e9/float64(b.N), "ns/op")
		})
	}
}

// BenchmarkShortRun is a whole run of a rate limiter, whose three host calls do no work.
func BenchmarkShortRun(b *testing.B) {
	s := newSandbox(defaultMemory)
	host := s.Register(s.NewTable(0, 1), lua.Library{"call": func(l *lua.State) int { return l.Return(lua.Int(1)) }})
	s.Define(s.Globals(), lua.String("host"), host.Value())
	repeatRun(b, s, `local n = host.call('INCR', KEYS[1]) if n == 1 then host.call('PEXPIRE', KEYS[1], ARGV[2]) end
		if n > tonumber(ARGV[1]) then return 0 end return host.call('PTTL', KEYS[1])`)
}

func repeatRun(b *testing.B, s *sandbox, source string) {
	chunk, keys, args := compile(b, source), []string{"rate:user:1234"}, []string{"100", "60000"}
	b.ReportAllocs()
	for b.Loop() {
		if _, err := s.run(chunk, keys, args); err != nil {
			b.Fatal(err)
		}
	}
}
