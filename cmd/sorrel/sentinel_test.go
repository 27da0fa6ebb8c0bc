package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/sorrel-db/sorrel/test/client"
	"github.com/sorrel-db/sorrel/test/sorreltest"
	"github.com/sorrel-db/sorrel/test/testserver"
)

// member is a process of Sorrel or Redis, with a connection that a failover may end.
type member struct {
	sorreltest.Client
	cmd  *exec.Cmd
	port string
}

// startMember runs Sorrel for the kind 'S', and Redis for 'R'.
func startMember(t *testing.T, kind rune, conf string, flags ...string) member {
	for range 3 { // another process can take the free port
		m := member{cmd: program(t, append([]string{"conf"}, flags...)...), port: sorreltest.FreePort(t)}
		if kind == 'R' {
			dir := m.cmd.Dir
			m.cmd = exec.CommandContext(t.Context(), testserver.RedisProgram(t), m.cmd.Args[1:]...)
			m.cmd.Dir = dir
		}
		err := os.WriteFile(filepath.Join(m.cmd.Dir, "conf"), []byte("bind 127.0.0.1\nlogfile log\nport "+m.port+"\n"+conf), 0o600)
		if err != nil || m.cmd.Start() != nil {
			t.Fatal("cannot start ", m.cmd, err)
		}
		log := func() []byte {
			text, _ := os.ReadFile(filepath.Join(m.cmd.Dir, "log"))
			return text
		}
		t.Cleanup(func() {
			if _ = m.cmd.Wait(); t.Failed() {
				t.Logf("%c at %s:\n%s", kind, m.port, log())
			}
		})
		outcome := regexp.MustCompile("Ready to accept|Sentinel ID is|Failed listening")
		if sorreltest.Await(t, "a start", func() bool { return outcome.Match(log()) }); outcome.Find(log())[0] != 'F' {
			m.Client = sorreltest.Connect(t, "127.0.0.1:"+m.port)
			return m
		}
	}
	t.Fatal("no port stayed free")
	return member{}
}

// awaitLong leaves time for several elections.
func awaitLong(t *testing.T, what string, met func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !met(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for", what)
		}
	}
}

// deploy starts a primary and two replicas of one kind, and sentinels that know of them all.
func deploy(t *testing.T, serverKind rune, sentinelKinds string) (servers, sentinels []member) {
	const conf = "save \"\"\nrepl-diskless-sync-delay 0\n"
	servers = []member{startMember(t, serverKind, conf)}
	for range 2 {
		replica := startMember(t, serverKind, conf+"replicaof 127.0.0.1 "+servers[0].port+"\n")
		servers = append(servers, replica)
	}
	awaitLong(t, "the replicas", func() bool { return strings.Count(servers[0].Ask("INFO replication").Text, "state=online") == 2 })
	for _, kind := range sentinelKinds {
		s := startMember(t, kind, "sentinel monitor m 127.0.0.1 "+servers[0].port+" 2\nsentinel failover-timeout m 4000\n", "--sentinel")
		s.Expect("SENTINEL DEBUG tilt-trigger 600000 publish-period 200 ping-period 200 ask-period 100", "OK")
		sentinels = append(sentinels, s)
	}
	for _, s := range sentinels {
		awaitLong(t, "discovery", func() bool {
			return len(s.Ask("SENTINEL SENTINELS m").Elems) == 2 && strings.Count(s.Ask("SENTINEL REPLICAS m").String(), `"ok"`) == 2
		})
	}
	return servers, sentinels
}

func TestSentinelsReplaceAKilledPrimary(t *testing.T) {
	logging.Disable()
	for i, c := range []struct {
		servers   rune
		sentinels string
	}{{'S', "SSS"}, {'S', "RRR"}, {'S', "SRR"}, {'R', "SSS"}} {
		t.Run(fmt.Sprintf("%s over %c", c.sentinels, c.servers), func(t *testing.T) {
			if t.Parallel(); testing.Short() && i > 0 {
				t.Skip("-short runs one deployment")
			}
			servers, sentinels := deploy(t, c.servers, c.sentinels)
			failOver(t, servers, sentinels, c.servers == 'S')
		})
	}
}

func failOver(t *testing.T, servers, sentinels []member, lossless bool) {
	options := &redis.FailoverOptions{MasterName: "m", MaxRetries: -1, DialerRetries: 1}
	for _, s := range sentinels {
		options.SentinelAddrs = append(options.SentinelAddrs, "127.0.0.1:"+s.port)
	}
	rdb := redis.NewFailoverClient(options)
	defer rdb.Close()
	var acknowledged atomic.Int64
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for pace := time.Tick(2 * time.Millisecond); ctx.Err() == nil; <-pace {
			if rdb.SAdd(t.Context(), "written", acknowledged.Load()).Err() == nil {
				acknowledged.Add(1)
			}
		}
	}()
	awaitWrites := func(what string) {
		from := acknowledged.Load()
		awaitLong(t, what, func() bool { return acknowledged.Load() > from+20 })
	}
	// Only a dead primary is given little time, so that a slow machine causes no failover.
	downAfter := func(ms string) {
		for _, s := range sentinels {
			s.Expect("SENTINEL SET m down-after-milliseconds "+ms, "OK")
		}
	}
	awaitWrites("the first writes")
	_ = servers[0].cmd.Process.Kill()
	downAfter("700")
	awaitWrites("writes to resume")
	downAfter("30000")
	stop()
	<-stopped

	var primary int
	awaitLong(t, "agreement", func() bool {
		named := func(s member) string { return s.Ask("SENTINEL GET-MASTER-ADDR-BY-NAME m").Elems[1].Text }
		primary = slices.IndexFunc(servers, func(s member) bool { return s.port == named(sentinels[0]) })
		return primary > 0 && named(sentinels[1]) == servers[primary].port && named(sentinels[2]) == servers[primary].port
	})
	held, err := rdb.SCard(t.Context(), "written").Result()
	if err != nil || lossless && held < acknowledged.Load() {
		t.Errorf("%d of %d acknowledged writes are left (%v)", held, acknowledged.Load(), err)
	}
	replica := redis.NewClient(&redis.Options{Addr: "127.0.0.1:" + servers[3-primary].port})
	defer replica.Close()
	awaitLong(t, "the other replica", func() bool { return replica.SCard(t.Context(), "written").Val() == held })
}

func TestASentinelRepliesLikeRedis(t *testing.T) {
	t.Parallel()
	script, err := os.ReadFile("testdata/sentinel-commands.txt")
	if err != nil {
		t.Fatal(err)
	}
	primary := startMember(t, 'R', "save \"\"\nrepl-diskless-sync-delay 0\n")
	startMember(t, 'R', "save \"\"\nreplicaof 127.0.0.1 "+primary.port+"\n")
	awaitLong(t, "the replica", func() bool { return strings.Contains(primary.Ask("INFO replication").Text, "state=online") })
	connected := regexp.MustCompile(`"flags", "slave".*"ok"`)
	varying := regexp.MustCompile(`(reply|time|refresh|message|sent|commands|offset|id)"[,:] (:\d+|"\d+")|"[0-9a-f]{40}"`)
	for _, protocol := range []string{"2", "3"} {
		var pair []member
		for _, kind := range "RS" {
			// Their hellos go astray, so that they do not meet.
			s := startMember(t, kind, "sentinel monitor m 127.0.0.1 "+primary.port+" 2\nsentinel rename-command m PUBLISH SPUBLISH\n", "--sentinel")
			s.Expect("SENTINEL DEBUG tilt-trigger 600000", "OK")
			awaitLong(t, "discovery", func() bool { return connected.MatchString(s.Ask("SENTINEL REPLICAS m").String()) })
			pair = append(pair, s)
		}
		for line := range strings.Lines("HELLO " + protocol + "\n" + strings.ReplaceAll(string(script), "PORT", primary.port)) {
			answer := func(s member) string {
				reply, err := s.Do(strings.Fields(line)...)
				if strings.HasPrefix(line, "COMMAND LIST") {
					slices.SortFunc(reply.Elems, func(a, b client.Reply) int { return strings.Compare(a.Text, b.Text) })
				}
				return fmt.Sprint(varying.ReplaceAllString(reply.String(), "$1"), err)
			}
			if want, got := answer(pair[0]), answer(pair[1]); got != want {
				t.Errorf("%s got %s\nwant %s", line, got, want)
			}
		}
	}
}
