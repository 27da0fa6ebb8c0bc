package monitoring_test

import (
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"

	"github.com/sorrel-db/sorrel/internal/monitoring"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

func get(t *testing.T, url string) (status int, body string) {
	t.Helper()
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	request.Close = true
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer reply.Body.Close()
	text, _ := io.ReadAll(reply.Body) // a short body fails the comparison
	return reply.StatusCode, string(text)
}

func expect(t *testing.T, url string, want int, lines ...string) {
	t.Helper()
	status, body := get(t, url)
	if status != want {
		t.Errorf("%s: got %d, want %d: %.200s", url, status, want, body)
	}
	for _, line := range lines {
		if !regexp.MustCompile("(?m)^" + line + "$").MatchString(body) {
			t.Errorf("%s has no line %s", url, line)
		}
	}
}

func start(t *testing.T, args ...string) (addr, url string) {
	port := sorreltest.FreePort(t)
	return sorreltest.Start(t, append(args, "--bind", "127.0.0.1", "--http-port", port)...).Addr, "http://127.0.0.1:" + port
}

func TestMetrics(t *testing.T) {
	addr, url := start(t)
	c := sorreltest.Connect(t, addr)
	c.Expect("SET k v EX 1000", "OK")
	c.Expect("GET k", "v")
	c.Expect("CONFIG GET port", "port")
	c.Expect(`EVAL return{err='\255"x'} 0`, "x")
	expect(t, url+"/healthz", 200, "alive")
	expect(t, url+"/readyz", 200, "ready")
	expect(t, url+"/other", 404)
	for range 2 { // a scrape is neither a client nor a command
		expect(t, url+"/metrics", 200, "redis_up 1", "sorrel_ready 1", "sorrel_scrape_partial 0", "redis_connected_clients 1",
			"redis_commands_processed_total 4", "redis_keyspace_hits_total 1", `redis_db_keys_expiring{db="db0"} 1`,
			`redis_commands_total{cmd="config\|get"} 1`, `redis_errors_total{err="\x{FFFD}\\"x"} 1`, `redis_memory_used_bytes \d.*`,
			`redis_latency_percentiles_usec{cmd="get",quantile="99.9"} \d.*`, "redis_rdb_last_bgsave_status 1", `redis_instance_info{.*role="master".*} 1`)
	}
}

func TestScrapeDoesNotWaitForAScript(t *testing.T) {
	addr, url := start(t, "--busy-reply-threshold", "0")
	script, c := sorreltest.Connect(t, addr), sorreltest.Connect(t, addr)
	_ = script.Send("EVAL", "redis.call('get', 'k') while true do end", "0")
	partial := regexp.MustCompile(`(?s)redis_memory_used_bytes \d.*sorrel_scrape_partial 1`)
	sorreltest.Await(t, "a scrape without the keys", func() bool { _, body := get(t, url+"/metrics"); return partial.MatchString(body) })
	c.Expect("CONFIG SET busy-reply-threshold 1", "OK")
	sorreltest.Await(t, "unreadiness", func() bool { status, _ := get(t, url+"/readyz"); return status == 503 })
	expect(t, url+"/metrics", 200, "sorrel_ready 0", "sorrel_scrape_partial 1")
	expect(t, url+"/healthz", 200)
	c.Expect("SCRIPT KILL", "OK")
	script.Hear("killed")
	expect(t, url+"/readyz", 200)
}

func TestRefusals(t *testing.T) {
	for want, shunned := range map[int]bool{503: false, 403: true} {
		web := httptest.NewUnstartedServer(nil)
		web.Config = monitoring.NewServer(monitoring.Source{
			Unready: func() error { return errors.New("loading") }, Shuns: func(net.Conn) bool { return shunned },
		}, slog.New(slog.DiscardHandler))
		web.Start()
		expect(t, web.URL+"/readyz", want)
		web.Close()
	}
}

func TestPortCanBeChanged(t *testing.T) {
	addr, url := start(t)
	c, port := sorreltest.Connect(t, addr), sorreltest.FreePort(t)
	c.Expect("CONFIG SET timeout 0 http-port "+addr[len("127.0.0.1:"):], "argument 'http-port'.*Failed listening")
	expect(t, url+"/healthz", 200)
	c.Expect("CONFIG SET http-port "+port, "OK")
	expect(t, "http://127.0.0.1:"+port+"/healthz", 200)
	expect(t, url+"/healthz", 0)
}

func TestConnectionsAreBounded(t *testing.T) {
	_, url := start(t)
	var idle []sorreltest.Client
	for range monitoring.MaxConnections {
		idle = append(idle, sorreltest.Connect(t, url[len("http://"):]))
	}
	expect(t, url+"/healthz", 0)
	idle[0].Close()
	sorreltest.Await(t, "room", func() bool { status, _ := get(t, url+"/healthz"); return status == 200 })
}
