package suggestions_test

import (
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/test/sorreltest"
)

func TestCommands(t *testing.T) {
	c := sorreltest.Connect(t, sorreltest.Start(t).Addr)
	for _, step := range [][2]string{
		{"FT.SUGADD s hello 1", ":1"}, {"FT.SUGADD s Help 2 PAYLOAD p", ":2"}, {"FT.SUGADD s hell 1", ":3"}, {"FT.SUGADD s Help 2 INCR", ":3"},
		{"FT.SUGGET s HEL", `["Help", "hell", "hello"]`},
		{"FT.SUGGET s hell WITHSCORES", `["hell", "2147483648", "hello", "0.7071067690849304"]`},
		{"FT.SUGGET s jel FUZZY MAX 2 WITHPAYLOADS", `["Help", "p", "hell", $nil]`},
		{"FT.SUGGET s hell TRIM", `["hell"]`}, {"FT.SUGGET none h", "[]"}, {"TYPE s", "+trietype0"},
		{"FT.SUGADD s x nan", "-ERR invalid score"}, {"FT.SUGADD s " + strings.Repeat("x", 1025) + " 1", "-ERR a suggestion must have from 1 to 1024 bytes"},
		{"FT.SUGDEL s help", ":0"}, {"FT.SUGDEL s hello", ":1"}, {"FT.SUGLEN s", ":2"},
	} {
		if got := c.Ask(step[0]).String(); got != step[1] {
			t.Errorf("%.40s: got %s, want %s", step[0], got, step[1])
		}
	}
	if reply, err := c.Do("RESTORE", "copy", "0", c.Ask("DUMP s").Text); err != nil || reply.String() != "+OK" {
		t.Fatal(reply, err)
	}
	const all = " h WITHSCORES WITHPAYLOADS"
	if got, want := c.Ask("FT.SUGGET copy"+all).String(), c.Ask("FT.SUGGET s"+all).String(); got != want {
		t.Errorf("the restored key gives %s, want %s", got, want)
	}
	c.Ask("FT.SUGDEL s hell")
	c.Ask("FT.SUGDEL s Help")
	c.Expect("EXISTS s", ":0")
}
