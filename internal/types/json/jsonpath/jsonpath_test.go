package jsonpath

import (
	stdjson "encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	reference "github.com/theory/jsonpath"

	"github.com/sorrel-db/sorrel/internal/types/json"
)

func search(t *testing.T, document, path string) (texts []string, err error) {
	t.Helper()
	root, err := new(json.Parser).Append(nil, []byte(document))
	if err != nil {
		t.Fatal(err)
	}
	var p Path
	if err := p.Parse([]byte(path)); err != nil {
		return nil, err
	}
	matches, err := new(Finder).Find(nil, root, &p)
	if err != nil {
		return nil, err
	}
	for _, m := range matches {
		v := json.Value(root)
		for _, slot := range m.Route {
			v = v.At(nil, int(slot))
		}
		if &v[0] != &m.Value[0] {
			t.Fatalf("%s: the route %v leads elsewhere", path, m.Route)
		}
		texts = append(texts, string(json.AppendText(nil, nil, v)))
	}
	return texts, nil
}

type generator struct{ *rand.Rand }

func (g generator) one(choices string) string {
	all := strings.Split(choices, " ")
	return all[g.IntN(len(all))]
}

func (g generator) scalar() string { return g.one(`0 1 2 -3 1.5 true false null "" "a" "b" "é" "\n"`) }

// value keeps keys in order, as the standard library prints them.
func (g generator) value(depth int, objects bool) string {
	var parts []string
	switch kind := g.IntN(5); {
	case depth == 0 || kind == 0:
		return g.scalar()
	case kind > 2 && objects:
		for _, key := range []string{"a", "b", "c"} {
			if g.IntN(4) > 0 {
				parts = append(parts, `"`+key+`":`+g.value(depth-1, objects))
			}
		}
		return "{" + strings.Join(parts, ",") + "}"
	}
	for range g.IntN(5) {
		parts = append(parts, g.value(depth-1, objects))
	}
	return "[" + strings.Join(parts, ",") + "]"
}

func (g generator) selector(depth int) string {
	switch g.IntN(4) {
	case 0:
		return g.one("0 1 -2 9 -9 ") + ":" + g.one("0 2 -1 9 ") + g.one(":1 :2 :3  ")
	case 1:
		return "?" + g.condition(depth)
	}
	return g.one(`* 'a' "b" 0 1 2 -1 -3`)
}

// condition never compares two paths that may both match nothing, which RFC 9535 counts as
// equal and Redis does not. It puts > and >= only before numbers and strings: the other
// implementation orders unequal containers and booleans, against the RFC.
func (g generator) condition(depth int) string {
	path := g.one("@ @ @.a @.b @[0] @[-1] @.a.b @['c'] $.a $[0]")
	switch kind := g.IntN(8); {
	case kind < 2 && depth > 0:
		return g.condition(depth-1) + " " + g.one("&& ||") + " " + g.condition(depth-1)
	case kind < 4 && depth > 0:
		return g.one("! ") + "(" + g.condition(depth-1) + ")"
	case kind == 4 && depth > 0:
		return path + g.step(depth-1)
	case kind == 5:
		return path + g.one("== != < <=") + "@"
	case kind == 6:
		return path + g.one("> >=") + g.one(`0 1 1.5 "" "a"`)
	}
	return path + g.one("== != < <=") + g.scalar()
}

func (g generator) step(depth int) string {
	if g.IntN(2) == 0 {
		return g.one(". . ..") + g.one("a b c *")
	}
	selectors := g.selector(depth)
	if g.IntN(3) == 0 {
		selectors += ", " + g.selector(depth)
	}
	return g.one("..  ") + "[" + selectors + "]"
}

func TestAgainstAnotherImplementation(t *testing.T) {
	g, found := generator{rand.New(rand.NewPCG(1, 0))}, 0
	for i := range 20000 {
		objects := i%3 > 0
		document, path := g.value(4, objects), "$"
		for range 1 + g.IntN(3) {
			path += g.step(2)
		}
		var data any
		if err := stdjson.Unmarshal([]byte(document), &data); err != nil {
			t.Fatal(err)
		}
		var want []string
		for _, node := range reference.MustParse(path).Select(data) {
			text, _ := stdjson.Marshal(node)
			want = append(want, string(text))
		}
		got, err := search(t, document, path)
		if objects { // whose members the other takes in any order
			slices.Sort(got)
			slices.Sort(want)
		}
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("%s in %s:\n got %v, %v\nwant %v", path, document, got, err, want)
		}
		found += min(len(got), 1)
	}
	if found < 4000 {
		t.Errorf("only %d paths matched anything", found)
	}
}

const sample = `{"a":{"b-c":[1,"foo","bar"],"$x":2},"q\"":3,"p":"^b"}`

func TestBeyondTheStandard(t *testing.T) {
	for path, want := range map[string]string{
		".": sample, "a.$x": "2", ".a.b-c[0]": "1", `["q\""]`: "3", `$.['q"']`: "3",
		`$.a.b-c[?(@ =~ "(?i)O\w$")]`: `"foo"`, `$.a.b-c[?(@ =~ $.p)]`: `"bar"`, `$.a[?(@.no == @.none)]`: "",
		"$.a[":                            `Error occurred on position 5, "$.a[ ---->>>> ", expected one of`,
		"$.a b":                           "Error occurred on position 4",
		"$[::0]":                          "Error occurred on position 6",
		"$" + strings.Repeat(".a", 2000):  "Error occurred on position 2051",
		"$[?" + strings.Repeat("(", 2000): "Error occurred on position 36",
	} {
		texts, err := search(t, sample, path)
		if got := strings.Join(texts, " "); err == nil && got != want || err != nil && (want == "" || !strings.HasPrefix(err.Error(), want)) {
			t.Errorf("%.40s: got %s, %v; want %s", path, got, err, want)
		}
	}
}

func TestWorkIsBounded(t *testing.T) {
	document := strings.Repeat("[", 100) + strings.Repeat("]", 100)
	if _, err := search(t, document, "$"+strings.Repeat("..*", 20)); !errors.Is(err, errTooMuchWork) {
		t.Errorf("got %v", err)
	}
}

func FuzzPath(f *testing.F) {
	for _, seed := range []string{"a.b", "$..*", `$.a[?(@[0]>=1 && !(@ =~ 'x\'') || $.p)][-1:,0,'\u0041']`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, path string) {
		if _, err := search(t, sample, path); err != nil && !errors.Is(err, errTooMuchWork) {
			var position int
			if _, scanErr := fmt.Sscanf(err.Error(), "Error occurred on position %d", &position); scanErr != nil || position > len(path)+1 {
				t.Error(err)
			}
		}
	})
}
