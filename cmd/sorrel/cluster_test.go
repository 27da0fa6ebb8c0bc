package main

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/internal/cli/display"
	"github.com/sorrel-db/sorrel/test/clustertest"
)

func TestClusterTool(t *testing.T) {
	t.Parallel()
	c := clustertest.New(t, clustertest.Options{})
	var names []string
	for i := range 6 {
		n := c.Lone("--cluster-secret", "bus", "--masterauth", "pw")
		n.Expect("CONFIG SET requirepass pw", "OK")
		names = append(names, fmt.Sprint("N", i), n.Addr)
	}
	expand := strings.NewReplacer(names...).Replace
	expect := func(line, answer, pattern string) {
		t.Helper()
		var out strings.Builder
		err := runCluster(t.Context(), strings.Fields(expand(line)+" -a pw"), &display.Dialog{In: strings.NewReader(answer), Out: display.Output{To: &out}})
		if got := out.String() + fmt.Sprint(err); !regexp.MustCompile("(?s)" + expand(pattern)).MatchString(got) {
			t.Fatalf("%s: %q is missing from:\n%s", line, expand(pattern), got)
		}
	}
	for _, action := range strings.Fields("create add-node del-node reshard rebalance check status import demo") {
		expect(action+" --help", "", "^Usage: sorrel cluster "+action)
	}
	expect("create N0 N1 N0", "", "the same node")
	expect("create N0 N1 N2 N3", "no\n", "N0 serves slots 0-8191\n +N2 is its replica.*nothing was changed")
	expect("check N0", "", "slots 0-16383 have no owner.*faults found")
	expect("create N0 N1 N2 N3", "yes\r\n", "serves all 16384 slots.\n<nil>")
	expect("add-node N0 N1", "", "knows other nodes")
	c.Owner("a").Expect("SET a 1", "OK")
	c.Owner("b").Expect("SET b 2", "OK")

	expect("add-node N0 N4 --empty --yes", "", "has joined.*<nil>")
	expect("reshard N0 --to N2 --count 1", "", "is a replica")
	expect("reshard N0 --to N4 --slots 16384", "", "not a slot")
	expect("reshard N0 --to N4 --count 9000 --from N0", "", "their sources have 8192")
	expect("reshard N0 --to "+c.Nodes[4].ID[:8]+" --slots 3300,15490-15499 --yes", "", "Moved 11 slots.*<nil>")
	expect("add-node N0 N5 --replica --yes", "", "as a replica of N4.*<nil>")
	expect("status N1", "", `N4 +\w+ +primary +ok +2 +\S+ +11: 3300,15490-15499\n  N5 +\w+ +replica`)
	expect("rebalance N0", "", "move 2729 slots from N0 to N4.*nothing was changed")
	expect("del-node N4 N4 --yes", "", "N5 becomes a replica of N0.*has left.*<nil>")
	expect("rebalance N0", "", "No slot has to move")
	expect("status N0", "", `N0 +\w+ +primary +ok .* 8192: `)
	c.Owner("a").Expect("GET a", `"1"`)
	c.Owner("b").Expect("GET b", `"2"`)

	for _, n := range c.Nodes[:2] {
		if n != c.Owner("b") {
			if out, _, code := cli(t, "", "-c", "-a", "pw", "-p", portOf(n.Addr), "get", "b"); out != "2\n" || code != 0 {
				t.Errorf("a redirected command gives %q and %d", out, code)
			}
		}
	}
	c.Nodes[3].Stop()
	expect("check N0", "", "Fault: N3.*faults found")
}
