package json

import (
	"bytes"
	stdjson "encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/record/recordtest"
)

func parsed(t testing.TB, text string) Value {
	t.Helper()
	v, err := new(Parser).Append(nil, []byte(text))
	if err != nil {
		t.Fatalf("%.200s: %v", text, err)
	}
	return v
}

// node is the model: a scalar's text, or a container's brackets and children.
type node struct {
	key, text string
	children  []node
}

func (n *node) isContainer() bool { return n.text == "[]" || n.text == "{}" }

func (n *node) appendTo(b []byte) []byte {
	if !n.isContainer() {
		return append(b, n.text...)
	}
	b = append(b, n.text[0])
	for i := range n.children {
		if i > 0 {
			b = append(b, ',')
		}
		if n.text == "{}" {
			b = append(append(b, n.children[i].key...), ':')
		}
		b = n.children[i].appendTo(b)
	}
	return append(b, n.text[1])
}

func (n *node) flat(t *testing.T) Value { return parsed(t, string(n.appendTo(nil))) }

func (n *node) clone() *node {
	c := *n
	c.children = slices.Clone(n.children)
	for i := range c.children {
		c.children[i] = *c.children[i].clone()
	}
	return &c
}

func randomNode(rng *rand.Rand, depth int) node {
	n := node{key: `"` + strconv.Itoa(rng.Int()) + `"`, text: strconv.Itoa(rng.IntN(1 << 20))}
	if rng.IntN(500) == 0 {
		n.key = n.key[:5] + strings.Repeat("k", 2100) + n.key[1:]
	}
	switch kind := rng.IntN(100); {
	case kind < 10:
		n.text = `"` + strings.Repeat("s", rng.IntN(1<<rng.IntN(13))) + `"`
	case kind < 60 && depth > 0:
		n.text = [...]string{"[]", "{}"}[kind%2]
		count := rng.IntN(5)
		if kind < 14 {
			count, depth = rng.IntN(1500), 1
		}
		for range count {
			n.children = append(n.children, randomNode(rng, depth-1))
		}
	}
	return n
}

// randomEdit changes the model, and returns the same change as an edit.
func randomEdit(t *testing.T, rng *rand.Rand, n *node) (edit Edit) {
	slot := func(i int) int32 {
		if n.text == "{}" {
			return int32(2*i + 1)
		}
		return int32(i)
	}
	for len(n.children) > 0 && rng.IntN(2) == 0 {
		i := rng.IntN(len(n.children))
		edit.Route, n = append(edit.Route, slot(i)), &n.children[i]
	}
	fresh, size := randomNode(rng, 2), len(n.children)
	edit.From = rng.IntN(size + 1)
	switch choice := rng.IntN(100); {
	case !n.isContainer() || choice < 1:
		edit.Op, edit.Values, n.text, n.children = Replace, fresh.flat(t), fresh.text, fresh.children
	case choice < 40 && edit.From < size:
		edit.Op, edit.Route = Remove, append(edit.Route, slot(edit.From))
		if n.text == "{}" {
			n.children[edit.From], edit.From = n.children[size-1], size-1
		}
		n.children = slices.Delete(n.children, edit.From, edit.From+1)
	case n.text == "{}":
		edit.Op, edit.Values, n.children = Add, append(parsed(t, fresh.key), fresh.flat(t)...), append(n.children, fresh)
	case choice < 43:
		edit.Op, edit.Count = Keep, rng.IntN(size-edit.From+1)
		n.children = n.children[edit.From:][:edit.Count]
	default:
		edit.Op, edit.Count = Splice, rng.IntN(1+min(size-edit.From, 1<<rng.IntN(10)))
		for i := range fresh.children {
			edit.Values = append(edit.Values, fresh.children[i].flat(t)...)
		}
		n.children = slices.Replace(n.children, edit.From, edit.From+edit.Count, fresh.children...)
	}
	return edit
}

func TestAgainstModel(t *testing.T) {
	for seed := range uint64(4) {
		var editor Editor
		recordtest.Model[node]{
			Type: Type, Clone: (*node).clone,
			Step: func(rng *rand.Rand, r *record.Record, model *node) { editor.Apply(r, randomEdit(t, rng, model)) },
			Compare: func(t *testing.T, r *record.Record, model *node) {
				if !bytes.Equal(AppendText(nil, r.Mem, Root(r)), model.appendTo(nil)) || !Equal(r.Mem, Root(r), model.flat(t), true) {
					t.Error("the document differs from its model")
				}
			},
		}.Run(t, seed, &node{text: "null"}, 6, 150)
	}
}

func TestCanonicalText(t *testing.T) {
	for text, want := range map[string]string{
		` { "b" : 1 , "a" : [ ] , "c":{}, "b":{"x":1,"x":2} } `:                   `{"b":{"x":2},"a":[],"c":{}}`,
		`[1.0,1.50,1e2,-0,0.00001,0.000001,1e16,1E+15,123456789.123456789]`:       `[1.0,1.5,100.0,-0.0,0.00001,1e-6,1e16,1000000000000000.0,123456789.12345679]`,
		`[18446744073709551615,18446744073709551616,-9223372036854775808,1e-999]`: `[18446744073709551615,1.8446744073709552e19,-9223372036854775808,0.0]`,
		`"\/\u0041\u0001\u000a\ud83d\ude00é !#[]\\"`:                              `"/A\u0001\n😀é !#[]\\"`,
		`{"":1,"k":2,"":[3],"k":"a string that is long enough"}`:                  `{"":[3],"k":"a string that is long enough"}`,
		`[1,]`:                   "trailing comma at line 1 column 4",
		"{\n\"a\" 1}":            "expected `:` at line 2 column 5",
		`["a`:                    "EOF while parsing a string at line 1 column 3",
		`1e999`:                  "number out of range at line 1 column 5",
		`"\ud83d"`:               "invalid escape at line 1 column 3",
		strings.Repeat("[", 999): "recursion limit exceeded at line 1 column 128",
	} {
		v, err := new(Parser).Append(nil, []byte(text))
		got := fmt.Sprint(err)
		if err == nil {
			got = string(AppendText(nil, nil, v))
		}
		if got != want {
			t.Errorf("%.80s:\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestFloatsNeedNoFormattingToBeCanonical(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for range 20000 {
		text := strconv.FormatFloat(rng.NormFloat64()*math.Pow10(rng.IntN(26)-8), 'f', 1+rng.IntN(16), 64)
		if v := parsed(t, text); !bytes.Equal(v, AppendFloat(nil, v.Float())) {
			t.Fatalf("%s is kept as %s", text, v.body())
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{order, `{"a":1,"a":[true,null]}`, `"\u00e9\n é"`, `-0.10e+2`, `[01]`, `[1.]`, `-`, `1.e3`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		v, err := new(Parser).Append(nil, text)
		var want, got any
		if wantErr := stdjson.Unmarshal(text, &want); err != nil {
			// The standard library has a higher limit, and mends broken Unicode.
			if wantErr == nil && !strings.Contains(err.Error(), "recursion") && !strings.Contains(err.Error(), "escape") && !strings.Contains(err.Error(), "UTF-8") {
				t.Fatalf("refused: %v", err)
			}
			return
		} else if wantErr != nil {
			t.Fatalf("accepted despite %v", wantErr)
		}
		printed := AppendText(nil, nil, v)
		if err := stdjson.Unmarshal(printed, &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("printed as %s (%v)", printed, err)
		}
	})
}

const (
	line  = `{"sku":"A1234-5678","title":"A kettle of brushed steel, 1.7 litres","quantity":2,"price":39.99,"gift":false}`
	order = `{"id":482113,"status":"shipped","created":"2024-03-01T12:30:00Z","customer":{"name":"Customer 4821133","email":"c4821133@example.com",` +
		`"address":{"street":"12 Example Street, Flat 4","city":"Exampleton","zip":"04109"}},"tags":["web","repeat"],"lines":[` +
		line + "," + line + "," + line + "," + line + "," + line + "," + line + `],"note":"Leave it with the neighbours if nobody is in, and ring twice.","coupon":null}`
)

func TestDocumentsAreCompact(t *testing.T) {
	var members []byte
	for i := range 20000 {
		members = fmt.Appendf(members, `"user:%07d":"name of user %d",`, i, i)
	}
	for name, text := range map[string]string{
		"small":   line,
		"order":   order,
		"orders":  "[" + strings.Repeat(order+",", 500) + "0]",
		"numbers": "[" + strings.Repeat("-0.0123456,17,", 5000) + "0]",
		"members": "{" + string(members) + `"":0}`,
	} {
		r, _ := recordtest.New(t, Type)
		new(Editor).Apply(r, Edit{Op: Replace, Values: parsed(t, text)})
		ratio := float64(Type.Size(r)) / float64(len(text))
		if t.Logf("%s: %d bytes of text take %.2f times that", name, len(text), ratio); ratio > 1.3 {
			t.Fail()
		}
	}
}

func BenchmarkParse(b *testing.B) {
	var p Parser
	var v []byte
	text := []byte(order)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		v, _ = p.Append(v[:0], text)
	}
}

func BenchmarkPrint(b *testing.B) {
	var text []byte
	v := parsed(b, order)
	b.SetBytes(int64(len(order)))
	for b.Loop() {
		text = AppendText(text[:0], nil, v)
	}
}
