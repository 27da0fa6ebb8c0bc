package console_test

import (
	"bufio"
	"context"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/sorrel-db/sorrel/internal/server"
)

func TestCommandsRunAsTheUser(t *testing.T) {
	r := start(t, server.Options{})
	r.Expect("ACL SETUSER ada on >secret ~ada:* +@string +select", "OK")
	v := r.visitor().signIn("ada", "secret")
	v.run(`SET ada:\u00ff \u0000\u00c3\r\n`, 200, "OK")
	r.Expect("GET ada:\xff", `^"\\x00\\xc3\\r\\n"$`)
	v.run(`GET ada:\u00ff`, 200, `"\\u0000Ã\\r\\n"`)
	v.run("GET other", 200, "NOPERM")
	v.run("FLUSHALL", 200, "NOPERM")
	r.Expect("CLIENT LIST", `addr=127.0.0.1:\d+ laddr=`+r.host+` .*name=sorrel-console .*user=ada`)
	r.Expect("ACL LOG 1", `"flushall", "username", "ada"`)

	v.expect("commands", commands(`"db":3,`, "SET ada:1 x"), 200, "OK")
	v.run("GET ada:1", 200, `"k":"_"`)
	v.expect("commands", commands(`"db":99,`, "SET ada:1 x"), 503, "out of range")
	r.Expect("EXISTS ada:1", ":0")
	for _, line := range []string{"auth default x", "HELLO 3 AUTH default x", "RESET", "SELECT 1", "SUBSCRIBE a", "client REPLY off", `GET \u0100`} {
		v.run(line, 400, "")
	}
	v.expect("commands", `{"commands":[[]]}`, 400, "empty")
	v.expect("listen", `["GET","a"]`, 400, "subscription")
	v.expect("words", `"set 'a b' \"\\xff\""`, 200, `\["set","a b","ÿ"\]`)
	v.expect("words", `"set 'a"`, 400, "quote")
}

func TestSizesAreLimited(t *testing.T) {
	r := start(t, server.Options{})
	v := r.visitor().signIn("", "")
	v.expect("commands", strings.Repeat(" ", 16<<20)+"{}", 413, "too large")
	v.expect("commands", commands("", strings.Split(strings.Repeat(",PING", 10_001)[1:], ",")...), 413, "10000 commands")
	r.Expect("SETRANGE big 9000000 x", ":9000001")
	v.expect("commands", commands("", "GET big", "GET big"), 507, "too large")
	v.run("PING", 200, "PONG")
}

func TestATransactionEndsWithItsBatch(t *testing.T) {
	v := start(t, server.Options{}).visitor().signIn("", "")
	v.expect("commands", commands("", "MULTI", "SET k 1"), 200, "QUEUED")
	v.run("PING", 200, "PONG")
}

func TestALostLineIsNotReplaced(t *testing.T) {
	r := start(t, server.Options{})
	v := r.visitor().signIn("", "")
	v.expect("commands", commands(`"line":"a","open":true,`, "MULTI"), 200, "OK")
	v.run("PING", 200, "PONG")
	v.expect("commands", commands(`"line":"a",`, "SET k 1"), 200, "QUEUED")
	r.AwaitInfo("connected_clients", 3) // The connection that checked the password has gone.
	r.Expect("CLIENT KILL USER default", ":2")
	// Until the connections have finished closing, a request may still meet one of them.
	for status := 502; status == 502; {
		response, err := v.http.Do(v.request(t.Context(), "commands", commands(`"line":"a",`, "SET k 2")))
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		if status = response.StatusCode; status != 502 && status != 410 {
			t.Fatalf("got status %d", status)
		}
	}
	r.Expect("EXISTS k", ":0")
}

func TestLeavingUnblocks(t *testing.T) {
	r := start(t, server.Options{})
	v := r.visitor().signIn("", "")
	ctx, leave := context.WithCancel(t.Context())
	var waiting sync.WaitGroup
	for range 16 {
		waiting.Go(func() {
			if response, err := v.http.Do(v.request(ctx, "commands", commands("", "BLPOP jobs 0"))); err == nil {
				response.Body.Close()
				t.Errorf("a blocked command got status %d", response.StatusCode)
			}
		})
	}
	r.AwaitInfo("blocked_clients", 16)
	v.run("PING", 429, "too many")
	leave()
	waiting.Wait()
	r.AwaitInfo("blocked_clients", 0)
}

func TestLosingTheUserEndsEverything(t *testing.T) {
	for _, revoke := range []string{"ACL DELUSER ada", "ACL SETUSER ada off", "ACL SETUSER ada resetpass >other"} {
		t.Run(revoke, func(t *testing.T) {
			t.Parallel()
			r := start(t, server.Options{})
			r.Expect("ACL SETUSER ada on >secret ~* &* +@all", "OK")
			asking, listening, blocked := r.visitor().signIn("ada", "secret"), r.visitor().signIn("ada", "secret"), r.visitor().signIn("ada", "secret")
			asking.run("PING", 200, "PONG")
			var waiting sync.WaitGroup
			defer waiting.Wait()
			waiting.Go(func() { blocked.run("BLPOP jobs 0", 401, "ended") })
			r.AwaitInfo("blocked_clients", 1)
			response, err := listening.http.Do(listening.request(t.Context(), "listen", `["SUBSCRIBE","news"]`))
			if err != nil {
				t.Fatal(err)
			}
			defer response.Body.Close()
			messages := bufio.NewReader(response.Body)
			r.Expect("PUBLISH news before", ":1")
			for _, want := range []string{"subscribe", "before"} {
				if line, err := messages.ReadString('\n'); !strings.Contains(line, want) {
					t.Errorf("got %q, %v; want %s", line, err, want)
				}
			}

			r.Expect(revoke, "OK|:1")
			r.Expect("PUBLISH news after", ":")
			asking.run("PING", 401, "ended")
			if rest, _ := io.ReadAll(messages); len(rest) > 0 {
				t.Errorf("the listener still got %s", rest)
			}
			r.AwaitInfo("connected_clients", 1)
		})
	}
}
