package expr

import (
	"bytes"
	"math"
	"strings"
	"testing"
)

func describe(v Value) string {
	switch v.Kind() {
	case KindNull:
		return "null"
	case KindList:
		var parts []string
		for _, item := range v.Items() {
			parts = append(parts, describe(item))
		}
		return "[" + strings.Join(parts, "|") + "]"
	}
	return v.Text()
}

func run(source string) (Value, error) {
	e, err := Parse(source, func(name string) (string, bool) { return "7", name == "seven" })
	if err != nil {
		return Value{}, err
	}
	known := map[string]Value{
		"n": Number(6), "s": String("Héllo"), "a-b": String("12"), "at": String("13.361389,38.115556"),
		MatchedTerms: List([]Value{String("x"), String("y")}),
	}
	var row []Value
	for _, name := range e.Properties() {
		row = append(row, known[name])
	}
	return new(Evaluator).Eval(e, row)
}

func TestResults(t *testing.T) {
	for source, want := range map[string]string{
		"1+2*3-4/8": "6.5", "2^3^2": "512", "-2^2": "4", "10-2-3": "5", "7 % 4": "3", "1/3": "0.333333333333",
		"1/0": "nan", "-inf": "-inf", "1e15+1": "1000000000000001", "1.5e-7": "1.5e-07", "@n-1": "5", `@a\-b * $seven`: "84",
		"1 || 0 && 0": "1", "!@n == 5": "1", "!0 && 0": "0", "@n >= '6'": "1", "'10' < '9'": "1", "1 == 'a'": "0",
		"1 != 'a'": "1", "sqrt(-1) == 1": "0", "NULL == NULL": "1", "NULL < 0": "1", "0 && @none": "0",
		"exists(@none)": "0", "case(exists(@none), @none, 'no')": "no", "ABS('x')": "nan", "floor(log2(9))": "3",
		"upper(@s)": "HÉLLO", "lower('A\xff')": "a\xff", "lower(1)": "null", "strlen(@s)": "6", `'it\'s \d'`: `it's \d`,
		"contains('aaaa','aa')": "3", "contains('abcabab','ab')": "3", "contains('ab','')": "3", "startswith(@s,'H')": "1",
		"substr('hello',1,3)": "ell", "substr('hello',-3,-1)": "ll", "substr('hello',9,inf)": "",
		"format('%s%%, %s %s', 1.5, @s, NULL)": "1.5%, Héllo (null)", "split(' a, b ,,c')": "[a|b|c]", "split('a;b:c',';:','')": "[a|b|c]",
		"to_number('1e2')": "100", "strlen(to_str(100))": "3", "matched_terms()": "[x|y]", "matched_terms(1)": "[x]",
		"timefmt(1517417144)": "2018-01-31T16:45:44Z", "timefmt(0,'%d %b %Y')": "01 Jan 1970", "timefmt(inf)": "null",
		"parsetime('2018-01-31T16:45:44Z','%FT%TZ')": "1517417144", "parsetime('x','%Y')": "null", "parsetime('2018-01-31T16:45','%F')": "1517356800",
		"minute(1517417144)": "1517417100", "hour(1517417144)": "1517414400", "day(1517417144)": "1517356800",
		"month(1517417144)": "1514764800", "year(1517417144)": "2018", "dayofweek(1517417144)": "3",
		"dayofyear(1517417144)": "30", "dayofmonth(1517417144)": "31", "monthofyear(1517417144)": "0", "day(-1)": "null",
		"geodistance(@at,15.087269,37.502669)": "166274.26", "geodistance(1,2,'1, 2')": "0", "geodistance(1,2,3)": "nan",
	} {
		if got, err := run(source); err != nil || describe(got) != want {
			t.Errorf("%s: got %q, %v; want %q", source, describe(got), err, want)
		}
	}
}

func TestErrors(t *testing.T) {
	for source, want := range map[string]string{
		"": "offset 0", "1 +": "offset 3", "(1": "offset 2", "1 2": "offset 2 near '2'", "'abc": "offset 0", "1..2": "offset 0",
		"foo": "Unknown symbol", "foo(1)": "Unknown function", "abs(1,2)": "expects 1", "$other": "No such parameter",
		"@none": "consider using EXISTS", "@s * 2": "to a number", "1 < 'a'": "comparison", "strlen(1)": "expected a string",
		"format('%s')": "Not enough", "format('%d',1)": "Unknown format", "format('%')": "Bad format", "to_number('x')": "cannot convert",
		strings.Repeat("(", 1000): "nested", strings.Repeat("!", 1000): "nested", strings.Repeat("1+", MaxSourceBytes): "longer",
	} {
		if _, err := run(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want an error with %q", source, err, want)
		}
	}
}

func TestKeysTellValuesApart(t *testing.T) {
	classes := [][]Value{
		{{}, Null()}, {Number(0), Number(math.Copysign(0, -1))}, {Number(math.NaN()), Number(-math.NaN())},
		{String("")}, {String("0")}, {List(nil)}, {List([]Value{String("a"), String("b")})}, {List([]Value{String("ab")})},
	}
	for i, as := range classes {
		for j, bs := range classes {
			a, b := as[0], bs[len(bs)-1]
			if bytes.HasPrefix(a.AppendKey(nil), b.AppendKey(nil)) != (i == j) || Compare(a, b) != -Compare(b, a) {
				t.Errorf("%v and %v have keys %q and %q, and order %d", a, b, a.AppendKey(nil), b.AppendKey(nil), Compare(a, b))
			}
		}
	}
}

func FuzzExpression(f *testing.F) {
	f.Add(`case(@n > 1 && !exists(@x), format("%s", substr(@s, -1, 2^3)), parsetime(timefmt(1e9, '%c'), '%c'))`)
	f.Fuzz(func(t *testing.T, source string) {
		v, err := run(source)
		if err != nil {
			return
		}
		if again, err := run("case(1," + source + " ,0)"); v.Kind() == KindMissing || err == nil && Compare(v, again) != 0 && !strings.HasSuffix(source, `\`) {
			t.Fatalf("got %v, and %v as an argument", v, again)
		}
	})
}
