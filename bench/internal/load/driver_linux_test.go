package load

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/bench/internal/limit"
	"github.com/sorrel-db/sorrel/bench/internal/process"
	"github.com/sorrel-db/sorrel/bench/internal/wire"
	"github.com/sorrel-db/sorrel/bench/internal/workload"
)

// The limit server blocks without telling Go's scheduler, so it needs a process
// of its own: this test program, with the variable naming one of scripts.
const scriptVariable = "SORREL_BENCH_TEST_SCRIPT"

func scripts() map[string]limit.Script {
	large := wire.Append(nil, strings.Repeat("v", 3<<20))
	return map[string]limit.Script{
		"small":   {Replies: [][]byte{[]byte("+OK\r\n"), []byte("$1\r\nx\r\n")}},
		"large":   {Replies: [][]byte{large, large}},
		"publish": {Replies: [][]byte{[]byte(":3\r\n"), []byte(":3\r\n")}, Subscribers: 3, Message: wire.Append(nil, "message")},
		"error":   {Replies: [][]byte{[]byte("+OK\r\n"), []byte("-ERR no\r\n")}},
	}
}

func TestMain(m *testing.M) {
	if name := os.Getenv(scriptVariable); name != "" {
		if err := limit.Serve(os.NewFile(3, "listener"), scripts()[name]); err != nil {
			panic(err)
		}
		return
	}
	m.Run()
}

func start(t *testing.T, script string) (port int) {
	t.Helper()
	listener, port, err := process.ListenerFile()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env, cmd.ExtraFiles = append(os.Environ(), scriptVariable+"="+script), []*os.File{listener}
	if err := errors.Join(cmd.Start(), listener.Close()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	return port
}

func dial(t *testing.T, port, subscribers, valueBytes int) *Driver {
	t.Helper()
	value := strings.Repeat("v", valueBytes)
	pool := workload.EncodeSteps(func(s *workload.Step) {
		s.Do("SET", "k", value)
		s.Do("GET", "k")
	}, 3)
	d, err := Dial(pool, Options{Port: port, Connections: 2, Subscribers: subscribers})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(d.Close)
	return d
}

func TestEveryByteAndFrameIsCounted(t *testing.T) {
	for name, valueBytes := range map[string]int{"small": 1, "large": 3 << 20, "publish": 1} {
		t.Run(name, func(t *testing.T) {
			script := scripts()[name]
			d := dial(t, start(t, name), script.Subscribers, valueBytes)
			if _, err := d.Run(4, func() bool { return d.Replies >= 20 }); err != nil {
				t.Fatal(err)
			}
			cycle := string(script.Replies[0]) + string(script.Replies[1])
			replies, message, err := d.Sample()
			if err != nil || string(replies) != cycle || string(message) != strings.Repeat(string(script.Message), 2) {
				t.Errorf("Sample = %.40q, %q, %v", replies, message, err)
			}
			deliveries := d.sent * script.Subscribers
			want := Totals{d.sent, deliveries, d.sent/2*len(cycle) + deliveries*len(script.Message)}
			if d.Totals != want {
				t.Errorf("got %+v, want %+v", d.Totals, want)
			}
		})
	}
}

func TestAnErrorReplyFailsTheRun(t *testing.T) {
	d := dial(t, start(t, "error"), 0, 1)
	if _, err := d.Run(2, func() bool { return d.sent > 0 }); !errors.Is(err, wire.ReplyError("ERR no")) {
		t.Errorf("got %v", err)
	}
}

func TestProbeKeepsTheBackgroundGoing(t *testing.T) {
	port := start(t, "small")
	probe, background := dial(t, port, 0, 1), dial(t, port, 0, 1)
	latency, err := probe.Probe(background, 4, func() bool { return background.Replies >= 20 })
	if err != nil || latency.P999 <= 0 || latency.Worst < latency.P999 || !background.settled() {
		t.Errorf("got %+v, %v", latency, err)
	}
}
