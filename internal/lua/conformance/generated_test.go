package conformance

import (
	"flag"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

var programs = flag.Uint64("programs", 500, "how many generated programs to compare with real Redis")

// grammar gives the forms of each $-symbol. The first form ends the recursion.
// Nothing in it shows an address, the order of a hash part or the sign of a zero or NaN.
// Operands that may fail are variables: after "and" or "or", whether Redis names one
// depends on the jumps that its compiler happens to emit.
var grammar = map[string][]string{
	"$S": {
		"$v = $K", "$v = $N", "$v, $v = $N, $N", "local $v = $N", "s = ($T):sub(1, 40)", "out[#out + 1] = $E",
		"t[$I] = $E", "t[$I], $v = $E, $N", "t = {$E, $E, $E}", "table.insert(t, $N)", "table.remove(t, $I)", "$S $S",
		"if $E then $S elseif $E then $S else $S end", "for a = 1, 3 do $S if $E then break end $S end",
		"for b, v in ipairs{$E, $E} do out[#out + 1] = v $S end", "do local n = 0 repeat n = n + 1 local c = $N $S until n > 2 or $E end",
		"do local n = 0 while n < 3 and $E do n = n + 1 local a = $N f = function() a = a + 1 return a end $S end end",
		"out[#out + 1] = {pcall(function(...) $S return $E, ... end, $E)}", "out[#out + 1] = {pcall(function() local x, y = $E, $E return x + y, t[$I] .. $T end)}",
		"do local co = coroutine.wrap(function(a) $S c = coroutine.yield($N) $S return $E end) b = co($N) out[#out + 1] = co($N) end",
	},
	"$N": {
		"$K", "$v", "$v", "($N + $N)", "$N - $N", "$v * $K % 97", "$N / 4", "($N) % 7", "- $K", "#t", "#s", "f()", "math.floor($N)",
		"($E and $N or $N)", "(tonumber($T) or 1)", "select('#', $E, unpack(t, 1, $I))", "bit.bxor($N, $N)", "(s:find($P) or 3)",
	},
	"$T": {
		"s", "'a1 b22'", "'12'", "($T .. $K .. $T)", "($T):sub($I, -$I)", "($T):upper()", "(($T):gsub($P, '<%0>'))", "type($E)",
		"('%5.1f|%d'):format($K, $N)", "(($T):match($P) or '')", "cjson.encode({$T, $K})", "cmsgpack.pack($N)",
	},
	"$E": {"$N", "$N", "$T", "nil", "false", "t[$I]", "(not $E)", "($E and $E)", "($E or $E)", "($N $C $N)", "($T $C $T)", "($E == $E)"},
	"$v": {"a", "b", "c"},
	"$K": {"1", "2", "3", "0.5", "10", "255"},
	"$I": {"1", "2", "3", "4", "5", "9"},
	"$C": {"<", "<=", ">", ">=", "==", "~="},
	"$P": {"'%d+'", "'[a-z]%d?'", "'^.-%s'", "'(%w)%1'", "'%a*$'"},
}

var symbol = regexp.MustCompile(`\$[A-Zv]`)

func expand(r *rand.Rand, text string, depth int) string {
	return symbol.ReplaceAllStringFunc(text, func(name string) string {
		forms := grammar[name]
		if depth <= 0 && strings.Contains(forms[len(forms)-1], "$") && name != "$P" {
			return expand(r, forms[0], 0)
		}
		return expand(r, forms[r.IntN(len(forms))], depth-1)
	})
}

func TestGeneratedPrograms(t *testing.T) {
	const program = "local a, b, c, s, t, out, f = 1, 2, 3, 'x7', {}, {}, function() return 1 end\n" +
		"$S\n$S\n$S\n$S\n$S\n$S\nreturn a, b, c, s, #t, t, out, f()"
	redis, engine := onRedis(t), onEngine(t)
	finished := uint64(0)
	for seed := range *programs {
		source := expand(rand.New(rand.NewPCG(seed, 0)), program, 4)
		got, want := engine(source), redis(source)
		if !sameResult(got, want) {
			t.Errorf("seed %d:\n%s\n got %s\nwant %s", seed, source, got, want)
		}
		if strings.HasPrefix(want, "ok ") {
			finished++
		}
	}
	if finished < *programs/2 {
		t.Errorf("only %d of %d programs ran to their end", finished, *programs)
	}
}
