package acl

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/glob"
)

func testCommands() []Command {
	return []Command{
		{"get", []string{"read"}}, {"set", []string{"write"}}, {"select", nil},
		{"config", nil}, {"config|get", []string{"admin", "read"}}, {"config|set", []string{"admin"}},
	}
}

func testDialect() Dialect {
	return Dialect{Catalog: NewCatalog(testCommands(), []string{"read", "write", "admin", "json"})}
}

func requestOf(command int, arg string, need Access) *Request {
	return &Request{Command: command, Args: [][]byte{nil, []byte(arg)}, Keys: []Key{{1, need}}}
}

// modelAllows reads the rules from the start for each request.
func modelAllows(rules []string, cmd Command, arg string, need Access) bool {
	command, granted := false, map[string]Access{}
	for _, rule := range rules {
		prefix, text, isKeys := strings.Cut(rule, "~")
		switch name := rule[1:]; {
		case rule == "resetkeys":
			clear(granted)
		case isKeys:
			granted[text] |= map[string]Access{"": Read | Write, "%R": Read, "%W": Write}[prefix]
		case name == "@all" || name == cmd.Name || name == cmd.Name+"|"+arg || strings.HasPrefix(cmd.Name, name+"|") ||
			name[0] == '@' && slices.Contains(cmd.Categories, name[1:]):
			command = rule[0] == '+'
		}
	}
	for text, access := range granted {
		if access&need == need && glob.Match([]byte(text), []byte(arg)) {
			return command
		}
	}
	return false
}

func TestRulesAgainstModel(t *testing.T) {
	pool := strings.Fields(`+@all -@all +@read -@read +@admin -@admin +@json +get -get +set -set +config -config +config|get -config|get
		+config|set +select|a +select|ab -select +get|a ~a* %R~a %W~a %R~* %W~?b ~a\* resetkeys`)
	d, rng := testDialect(), rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var rules []string
		u := d.newUser("u")
		for range 12 {
			old, before := u, u.String()
			rules = append(rules, pool[rng.IntN(len(pool))])
			var err error
			if u, err = d.apply(old, rules[len(rules)-1:]); err != nil || old.String() != before {
				t.Fatalf("%v: error %v, and the old user went from %s to %s", rules, err, before, old)
			}
		}
		reloaded := reload(t, d, u)
		for id, cmd := range testCommands() {
			for _, arg := range []string{"", "a", "ab", "a*", "bb"} {
				for need := range Read | Write + 1 {
					r, want := requestOf(id, arg, need), modelAllows(rules, cmd, arg, need)
					if got := u.Check(r); (got.Reason == Allowed) != want || reloaded.Check(r) != got {
						t.Fatalf("%v, listed as %s: %s %q needing %d should be %v", rules, u, cmd.Name, arg, need, want)
					}
				}
			}
		}
	}
}

// reload passes a user through a file.
func reload(t *testing.T, d Dialect, u *User) *User {
	t.Helper()
	lines, err := ParseFile("f", FormatFile([]*User{u}))
	if err != nil {
		t.Fatalf("%q: %v", u, err)
	}
	users, err := d.declare(lines)
	if err != nil || len(users) != 1 || users[u.name].String() != u.String() {
		t.Fatalf("%q loads as %q: %v", u, users, err)
	}
	return users[u.name]
}

func FuzzRules(f *testing.F) {
	f.Add("on,>pass,<pass,%RW~*,~a,&b*,+@read,-config|get,+select|0,(+get ~x),(,%R~y,),reset", false)
	f.Add("(~a) +select|0),allkeys,nopass,clearselectors,#"+strings.Repeat("ab", 32), true)
	f.Fuzz(func(t *testing.T, rules string, allChannels bool) {
		d := testDialect()
		d.AllChannels = allChannels
		if u, err := d.apply(d.newUser("u"), strings.Split(rules, ",")); err == nil {
			d.AllChannels = !allChannels
			if again := reload(t, d, u); !slices.Equal(again.selectors[0].allowed, u.selectors[0].allowed) {
				t.Fatalf("%q allows other commands once it is loaded", u)
			}
		}
	})
}

func FuzzFile(f *testing.F) {
	f.Add("\ufeff# users\r\nUSER a on >x (+get\t~y)\r\n\nuser b")
	f.Fuzz(func(t *testing.T, content string) {
		lines, _ := ParseFile("f", []byte(content))
		users, _ := testDialect().declare(lines)
		for _, u := range users {
			reload(t, testDialect(), u)
		}
	})
}

func TestErrorsKeepSecrets(t *testing.T) {
	d := testDialect()
	for _, rules := range []string{"<hunter2", "#hunter2", "!hunter2", "(+get,>hunter2)", "(>hunter2", "+get >hunter2"} {
		words := strings.Split(rules, ",")
		_, inCommand := d.apply(d.newUser("u"), words)
		_, inFile := d.parseLine(append([]string{"u"}, words...))
		if inCommand == nil || inFile == nil || strings.Contains(inCommand.Error()+inFile.Error(), "hunter2") {
			t.Errorf("%s: got %v and %v", rules, inCommand, inFile)
		}
	}
	if _, err := d.parseLine([]string{"u", ">two", "hunter2"}); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func TestLimits(t *testing.T) {
	d := testDialect()
	for form, want := range map[string]error{">N": errPasswords, "+get|N": errRules, "(~N)": errSelectors, "~N": nil} {
		rules := make([]string, 5000)
		for i := range rules {
			rules[i] = strings.Replace(form, "N", strconv.Itoa(i), 1)
		}
		if _, err := d.apply(d.newUser("u"), rules); (err == nil) != (want == nil) || err != nil && !strings.Contains(err.Error(), want.Error()) {
			t.Errorf("%s: got %v, want %v", form, err, want)
		}
	}
}

func TestRefusedSettingKeepsThePasswords(t *testing.T) {
	settings, err := config.Load(nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	r := NewRegistry(testDialect().Catalog, settings)
	settings.OnChange(func(_, _ *config.Config) error { return errSyntax })
	if _, err := r.Set(DefaultName, []string{">own"}); err != nil {
		t.Fatal(err)
	}
	before := r.Default().Rules().String()
	if settings.Set([]config.Pair{{Name: "requirepass", Value: "new"}}) == nil || r.Default().Rules().String() != before {
		t.Errorf("the default user is now %s", r.Default().Rules())
	}
}

func TestLogGroupsOnlyRecentRefusals(t *testing.T) {
	var l Log
	a, b := Refusal{Object: "a"}, Refusal{Object: "b"}
	l.Add(a, "", 0, 2)
	l.Add(b, "", 1, 2)
	l.Add(a, "", groupMs, 2)
	l.Add(b, "", groupMs+2, 2)
	want := []Entry{{Refusal: b, ID: 2, Count: 1, Created: groupMs + 2, Updated: groupMs + 2}, {Refusal: a, Count: 2, Updated: groupMs}}
	if got := l.Newest(5); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func BenchmarkCheck(b *testing.B) {
	d := testDialect()
	u, err := d.apply(d.newUser("u"), []string{"+@read", "~session:*", "%R~config:*", "~key:*"})
	if err != nil {
		b.Fatal(err)
	}
	r := requestOf(0, "key:s:0000000001", Read)
	for b.Loop() {
		u.Check(r)
	}
}
