package machine

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/internal/config"
)

const someID = "0123456789012345678901234567890123456789"

func load(lines []config.Line) (*Machine, error) {
	m := New(Surroundings{
		Rand: rand.New(rand.NewPCG(1, 1)), Store: func([]Line) error { return nil },
		Executable: func(path string) bool { return path != "absent" },
	}, 1e9)
	return m, m.Load(lines)
}

// checkReload fails unless what a machine stores loads to the same.
func checkReload(t *testing.T, m *Machine) {
	var n node
	_ = n.store(m.lines())
	if again, err := load(n.disk); err != nil || !reflect.DeepEqual(again.lines(), m.lines()) {
		t.Errorf("%v\nloads to\n%v (%v)", m.lines(), again.lines(), err)
	}
}

func TestFaultyLinesAreNamed(t *testing.T) {
	for line, want := range map[string]string{
		"monitr n 127.0.0.1 1 2":               "no such directive",
		"monitor m 127.0.0.1 1 2":              "monitored twice",
		"monitor n 127.0.0.1 1 0":              "quorum must be a whole number from 1",
		"monitor n 127.0.0.1 65536 1":          "not a host and a port",
		"monitor n localhost 1 1":              "resolve-hostnames yes",
		"parallel-syncs M 1":                   `no 'sentinel monitor' line names "M"`,
		"down-after-milliseconds m 5 # short":  "a comment needs a line of its own",
		"down-after-milliseconds m 5s":         "whole number",
		"notification-script m absent":         "not executable",
		"myid abc":                             "40 letters",
		"current-epoch 9223372036854775808":    "an epoch is",
		"deny-scripts-reconfig maybe":          "yes or no",
		"known-sentinel m 127.0.0.1 2 someone": "40 letters",
	} {
		_, err := load(linesOf("monitor m 127.0.0.1 1 2", line))
		if err == nil || !strings.HasPrefix(err.Error(), "file:2: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", line, err, want)
		}
	}
}

func TestAServerHasOneEntryWhateverItIsCalled(t *testing.T) {
	m, err := load(linesOf("known-replica m db2 1", "MONITOR m db1 1 2", "resolve-hostnames YES"))
	if err != nil {
		t.Fatal(err)
	}
	if m.Tick(); len(m.out.Dials) > 0 || len(m.out.Lookups) != 2 {
		t.Errorf("got %+v before any name was resolved", m.out)
	}
	m.Resolved("db1", "192.0.2.1")
	m.Resolved("db2", "192.0.2.2")
	m.Hello("192.0.2.9,5," + someID + ",1,m,192.0.2.2,1,1")
	if g, _ := m.Group("m"); g.Writable.Host != "192.0.2.2" || len(g.Replicas) != 1 {
		t.Errorf("got %+v", g)
	}
	m.settings.announceHostnames = true
	if g, _ := m.Group("m"); g.Writable.Host != "db2" || g.Replicas[0].Host != "db1" {
		t.Errorf("got %+v", g)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add("monitor m ::1 1 2\nknown-slave m 127.0.0.1 2\nknown-sentinel m 127.0.0.1 3 " + someID + "\nrename-command m A b\nleader-epoch m 3\nauth-pass m #")
	f.Fuzz(func(t *testing.T, text string) {
		var lines []config.Line
		for line := range strings.Lines(text) {
			if words := strings.Fields(line); len(words) > 0 {
				lines = append(lines, config.Line{Words: words})
			}
		}
		if m, err := load(lines); err == nil {
			checkReload(t, m)
		}
	})
}

// Nothing that the network says may leave a state that does not load.
func FuzzHelloAndInfo(f *testing.F) {
	f.Add("127.0.0.1,5,"+someID+",1,m,127.0.0.1,2,1", "run_id:"+someID+"\r\nrole:master\r\nslave0:ip=::1,port=3,state=online\r\n")
	f.Fuzz(func(t *testing.T, hello, info string) {
		m, _ := load(linesOf("monitor m 127.0.0.1 1 2"))
		m.byName["m"].primary.takeInfo(1, info)
		m.Hello(hello)
		m.Tick()
		checkReload(t, m)
	})
}
