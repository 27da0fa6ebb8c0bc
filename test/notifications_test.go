package test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/test/client"
	"github.com/sorrel-db/sorrel/test/differential"
	"github.com/sorrel-db/sorrel/test/sorreltest"
	"github.com/sorrel-db/sorrel/test/testserver"
)

const endOfStep = "end of step"

// knownDifference matches the steps whose events may differ, as docs/messaging.md says.
var knownDifference = regexp.MustCompile(`(?s)BITFIELD .* FAIL |MSETEX .* (EXAT|PXAT) \d{1,9}( |$)`)

// eventsOf runs steps, and returns the notifications that each has caused. Misses come last,
// as a set: how often and in what order a command looks for keys is its own affair.
func eventsOf(t *testing.T, addr string, steps [][][]string) [][]string {
	t.Helper()
	c, subscriber := client.Connect(t, addr, 2), client.Connect(t, addr, 2)
	if _, err := subscriber.Call("PSUBSCRIBE", "__*"); err != nil {
		t.Fatal(err)
	}
	events := make([][]string, 0, len(steps))
	for batch := range slices.Chunk(steps, 50) {
		var commands [][]string
		for _, step := range batch {
			commands = append(append(commands, step...), []string{"PUBLISH", "__", endOfStep})
		}
		if _, err := c.Pipeline(commands...); err != nil {
			t.Fatal(err)
		}
		for range batch {
			var heard, missed []string
			for {
				reply, err := subscriber.Receive()
				if err != nil {
					t.Fatal(err)
				}
				words := reply.Strings()
				if words[3] == endOfStep {
					break
				}
				if event := strings.Join(words[2:], " "); strings.HasSuffix(words[2], ":keymiss") {
					missed = append(missed, event)
				} else {
					heard = append(heard, event)
				}
			}
			slices.Sort(missed)
			events = append(events, append(heard, slices.Compact(missed)...))
		}
	}
	return events
}

func TestNotificationsMatchRedis(t *testing.T) {
	catalog, err := differential.Load()
	if err != nil {
		t.Fatal(err)
	}
	catalog = catalog.WithoutModules()
	for _, family := range catalog.Families() {
		if family == "messaging" {
			continue
		}
		t.Run(family, func(t *testing.T) {
			g, err := catalog.Generator(differential.Options{Seed: *seed, Family: family, Plain: true})
			if err != nil {
				t.Fatal(err)
			}
			script := make([][][]string, *steps/5)
			for i := range script {
				for _, command := range g.Next() {
					script[i] = append(script[i], command.Args)
				}
			}
			args := []string{"--notify-keyspace-events", "EAnocm"}
			if family == "sorting" {
				args[1] = "EAnoc" // SORT stops looking for keys at its first error
			}
			want := eventsOf(t, testserver.StartRedis(t, args...).Addr, script)
			got := eventsOf(t, sorreltest.Start(t, args...).Addr, script)
			for i, step := range script {
				if !slices.Equal(got[i], want[i]) && !knownDifference.MatchString(strings.Join(slices.Concat(step...), " ")) {
					t.Fatalf("step %d: %.20s\n got %.60s\nwant %.60s", i, step, got[i], want[i])
				}
			}
		})
	}
}
