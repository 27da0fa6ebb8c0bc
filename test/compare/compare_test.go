package compare

import (
	"bufio"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/test/client"
)

func TestRulesIgnoreOnlyWhatTheyName(t *testing.T) {
	parse := func(lines string) client.Reply {
		reply, err := client.Read(bufio.NewReader(strings.NewReader(strings.ReplaceAll(lines+" ", " ", "\r\n"))))
		if err != nil {
			t.Fatal(err)
		}
		return reply
	}
	for _, c := range []struct{ marker, reply, same, different string }{
		{"@sorted", "*2 :1 :2", "*2 :2 :1", "~2 :1 :2"},
		{"@sorted", "*2 :0 *2 :1 :2", "*2 :0 *2 :2 :1", "*2 :1 *2 :1 :2"},
		{"@pairs", "*4 +a :1 +b :2", "*4 +b :2 +a :1", "*4 +a :2 +b :1"},
		{"@pairs", "*2 *2 +a :1 *2 +b :2", "*2 *2 +b :2 *2 +a :1", "*2 *2 +a :2 *2 +b :1"},
		{"@shape", "*1 :5", "*1 :6", "*1 :-1"},
		{"@shape", "-A", "-A", "-B"},
		{"@round=100", ":1000", ":998", ":900"},
		{"@only=a=.", "$6 a=1b=2", "$6 a=1b=3", "$6 a=2b=2"},
		{"@approx", ",1", ",1.0000000001", ",1.001"},
		{"@approx=0.1", ",100", ",105", ",inf"},
	} {
		var rule Rule
		if err := rule.Mark(c.marker); err != nil {
			t.Fatal(err)
		}
		if !rule.Equal(parse(c.reply), parse(c.same)) || rule.Equal(parse(c.reply), parse(c.different)) {
			t.Errorf("%s: %q must equal %q and differ from %q", c.marker, c.reply, c.same, c.different)
		}
	}
}
