package differential

import (
	"io/fs"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/sorrel-db/sorrel/test/client"
	"github.com/sorrel-db/sorrel/test/testserver"
)

const sample = `
read hash @sorted HKEYS {key}
read hash HMGET {key} {elements}
read hash HPEXPIRETIME {key} FIELDS {count} {elements}
9 HSET {key} ({field} {value})...
1 HSET {key} ({many} {short})*200..600
3 HPEXPIREAT {key} {atms} [NX | XX] FIELDS #[{field}]...
3 @pairs HGETALL {key}
2 @shape HRANDFIELD {key}
1 @multi BLPOP {key} 0
2 SET {k=key} {value} EX {ttl} ; @approx=1e-4 PTTL {k} ; PERSIST {k}
4 DEL {key}
`

func parseFamily(text string) (*Catalog, error) {
	pools, err := fs.ReadFile(files, sharedPools)
	if err != nil {
		return nil, err
	}
	return load(fstest.MapFS{sharedPools: {Data: pools}, "families/sample.txt": {Data: []byte(text)}})
}

func catalogOf(t *testing.T, text string) *Catalog {
	t.Helper()
	c, err := parseFamily(text)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func generate(t *testing.T, c *Catalog, options Options) []string {
	t.Helper()
	g, err := c.Generator(options)
	if err != nil {
		t.Fatal(err)
	}
	var steps []string
	for range 300 {
		var commands []string
		for _, command := range g.Next() {
			commands = append(commands, client.Format(command.Args))
		}
		steps = append(steps, strings.Join(commands, " ; "))
	}
	return steps
}

func TestBuiltInFilesParse(t *testing.T) {
	if _, err := Load(); err != nil {
		t.Fatal(err)
	}
}

func TestPatternsProduceExactlyTheirLanguage(t *testing.T) {
	for text, want := range map[string]string{
		"1 A [b | c d]":                   "A,A b,A c d",
		"1 A (b)... (c)*2":                "A b c c,A b b c c,A b b b c c",
		"1 A #[k]*1..2 W (w)*#":           "A 1 k W w,A 2 k k W w w",
		`1 A "("{1..2}"x"*2`:              "A (1xx,A (2xx",
		"pool p a b | c\n1 A {p}":         "A a b,A c",
		"1 A {n=1..2} ; B {n}":            "A 1 ; B 1,A 2 ; B 2",
		"\ufeff1 @multi A\r\n\r\n# B\r\n": "MULTI ; A ; EXEC",
	} {
		got, wanted := map[string]bool{}, map[string]bool{}
		for _, step := range generate(t, catalogOf(t, text), Options{Plain: true}) {
			got[step] = true
		}
		for step := range strings.SplitSeq(want, ",") {
			wanted[step] = true
		}
		if !reflect.DeepEqual(got, wanted) {
			t.Errorf("%q: got %v, want %s", text, got, want)
		}
	}
}

func TestMalformedTemplatesAreRefused(t *testing.T) {
	for _, text := range []string{"GET a", "1", "1 A [b", "1 A b)", "1 A {none}", "1 A {2..1}", "1 A {", "1 @what A", `1 A "b`, "1 A | B", "pool p {p}"} {
		if _, err := parseFamily(text); err == nil || !strings.HasPrefix(err.Error(), "families/sample.txt:1: ") {
			t.Errorf("%q: got %v, want an error with its line", text, err)
		}
	}
}

func TestSeedDecidesTheCommands(t *testing.T) {
	c := catalogOf(t, sample)
	steps := func(seed uint64) []string { return generate(t, c, Options{Seed: seed, Mutation: 0.5}) }
	if first := steps(1); !reflect.DeepEqual(first, steps(1)) || reflect.DeepEqual(first, steps(2)) {
		t.Error("want the same commands from one seed, and others from another")
	}
}

func TestCompare(t *testing.T) {
	for name, c := range map[string]struct {
		family  string
		prepare []string // Sent only to the subject.
		want    string
	}{
		"equal servers": {family: sample},
		"reply":         {"1 APPEND k1 x", []string{"SET", "k1", "abc"}, `-seed 7.*APPEND k1 x\n  got  :4\n  want :1`},
		"history":       {"1 SET k1 x ; SET k2 y ; MGET k1 other", []string{"SET", "other", "z"}, `first:\n  db 0: SET k1 x => \+OK$`},
		"transaction":   {"1 @multi GET k1", []string{"SET", "k1", "abc"}, `inside MULTI: db 0: GET k1`},
		"data":          {sample, []string{"HSET", "extra", "f", "v"}, `db 0 at "extra"\n  got  hash deadline:-1 \["f"\] \["v"\] \[:-1\]\n  want \(nothing\)`},
		"two replies":   {"1 @fixed UNSUBSCRIBE a b", nil, `did not give one reply to each of .*UNSUBSCRIBE`},
		"unread type":   {sample, []string{"SADD", "extra", "m"}, `no family has a read line`},
	} {
		t.Run(name, func(t *testing.T) {
			subject := client.Connect(t, testserver.StartRedis(t).Addr, 3)
			reference := client.Connect(t, testserver.StartRedis(t).Addr, 3)
			if c.prepare != nil {
				if _, err := subject.Call(c.prepare...); err != nil {
					t.Fatal(err)
				}
			}
			err := catalogOf(t, c.family).Compare(subject, reference, Options{Seed: 7, Mutation: DefaultMutation}, 1000)
			if (err == nil) != (c.want == "") || err != nil && !regexp.MustCompile(c.want).MatchString(err.Error()) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

func FuzzTemplates(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := parseFamily(text); err != nil && !strings.HasPrefix(err.Error(), "families/sample.txt:") {
			t.Errorf("the error names no line: %v", err)
		}
	})
}
