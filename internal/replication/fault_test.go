package replication_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/internal/rdb"
	"github.com/sorrel-db/sorrel/internal/remote"
	"github.com/sorrel-db/sorrel/test/client"
)

var otherID = strings.Repeat("a", 40)

// impostor is a primary that answers each PSYNC with the next of some texts. It hangs up after one
// that is cut short, which an ellipsis at its end says.
func impostor(t *testing.T, answers <-chan string) string {
	return listen(t, func(conn net.Conn) {
		for in := bufio.NewReader(conn); ; {
			if request, err := remote.Read(in, remote.Limits{}); err != nil {
				return
			} else if request.Elems[0].Text == "PSYNC" {
				break
			}
			_, _ = io.WriteString(conn, "-ERR unknown\r\n")
		}
		select {
		case answer := <-answers:
			answer, cut := strings.CutSuffix(answer, "...")
			if _, err := io.WriteString(conn, answer); err == nil && !cut {
				_, _ = io.Copy(io.Discard, conn)
			}
		case <-t.Context().Done():
		}
	})
}

// snapshotOf returns an RDB file in which each key holds its own name.
func snapshotOf(keys ...string) string {
	var file bytes.Buffer
	w := rdb.NewWriter(&file, rdb.Latest, func() {})
	w.Magic()
	for _, key := range keys {
		w.Key([]byte(key), 0, 0)
		w.Text([]byte(key))
	}
	_, _ = w.End()
	return file.String()
}

func fullSync(file string) string {
	return fmt.Sprintf("\n+FULLRESYNC %s 100\r\n\n$%d\r\n%s", otherID, len(file), file)
}

func TestABadSyncLeavesTheData(t *testing.T) {
	t.Parallel()
	good := fullSync(snapshotOf("new"))
	for status, answer := range map[string]string{
		"answer to PSYNC": "+FULLRESYNC x 1\r\n",
		"EOF":             good[:len(good)-9] + "...",
		"wrong checksum":  strings.Replace(good, "new", "bad", 1),
		"not an RDB":      fullSync("something else altogether"),
		"more bytes":      fullSync(snapshotOf("new") + "x"),
		"unexpected EOF":  "+FULLRESYNC " + otherID + " 0\r\n$EOF:" + otherID + "\r\n" + snapshotOf("new") + otherID[1:] + "...",
		"duplicate key":   fullSync(snapshotOf("new", "new")),
	} {
		// A new replica loads what arrives, and one with data stages it first.
		for _, before := range []struct{ settings, command, keys string }{
			{journaled, "SET old 1", `^\["old"\]$`}, {journaled, "PING", `^\[\]$`}, {cache, "PING", `^\[\]$`},
		} {
			t.Run(status, func(t *testing.T) {
				t.Parallel()
				answers, n := make(chan string), start(t, before.settings)
				n.do(before.command, "REPLICAOF "+hostPort(impostor(t, answers)))
				answers <- answer
				n.await("master_link_error", status)
				n.awaitLog(status)
				n.Expect("KEYS *", before.keys)
				answers <- good
				n.await("master_link_status", "up")
				n.Expect("KEYS *", `^\["new"\]$`)
				if before.settings == journaled {
					n.startOn(n.fs.Kill(), journaled).Expect("KEYS *", `^\["new"\]$`)
				}
			})
		}
	}
}

func TestANewReplicaCanLeaveAStalledSync(t *testing.T) {
	t.Parallel()
	answers, n := make(chan string), start(t, journaled)
	n.do("REPLICAOF " + hostPort(impostor(t, answers)))
	whole := fullSync(snapshotOf("first", "second"))
	answers <- whole[:len(whole)-12]
	n.await("loading", "1")
	n.do("REPLICAOF NO ONE")
	n.eventually("SET own 1", "OK")
	n.Expect("KEYS *", `^\["own"\]$`)
}

func TestACommandThatCannotBeApplied(t *testing.T) {
	t.Parallel()
	for status, commands := range map[string][][]string{
		"unknown command": {{"MODULE.SET", "k"}},
		"WRONGTYPE":       {{"MULTI"}, {"SET", "half", "1"}, {"LPUSH", "k", "x"}, {"EXEC"}},
	} {
		answers, n := make(chan string), start(t, journaled)
		n.do("REPLICAOF " + hostPort(impostor(t, answers)))
		answers <- fullSync(snapshotOf("k")) + string(client.Encode(commands...))
		n.await("master_link_error", status)
		if n.field("master_replid") == otherID || n.Info("unexpected_error_replies") != 1 || !n.server.Node().Status().Strayed {
			t.Errorf("the replica passes for a true copy: %s", n.Ask("INFO replication").Text)
		}
		n.startOn(n.fs.Kill(), journaled).Expect("KEYS *", `^\["k"\]$`)
		answers <- fullSync(snapshotOf("fresh"))
		n.eventually("KEYS *", `^\["fresh"\]$`)
	}
}

func TestABrokenLinkIsReadToItsEnd(t *testing.T) {
	t.Parallel()
	answers, n := make(chan string), start(t, cache)
	n.do("REPLICAOF " + hostPort(impostor(t, answers)))
	answers <- fullSync(snapshotOf()) + strings.Repeat("*2\r\n$4\r\nINCR\r\n$1\r\nn\r\n", 500) + "*1\r\n$5\r\nMULTI\r\n*2\r\n$4\r\nINCR\r\n$1\r\nn\r\n*1\r..."
	n.await("master_link_error", ".")
	n.Expect("GET n", `"500"`)
	n.await("master_repl_offset", "^10600$")
}

func TestAReplicasFullDisk(t *testing.T) {
	primary, replica, _ := pair(t, journaled)
	replica.fs.SetCapacity(replica.fs.Used())
	primary.fill("k", 64)
	replica.await("aof_last_write_status", "err")
	primary.Expect("WAIT 1 20", ":0")
	replica.fs.SetCapacity(1 << 30)
	primary.Expect("WAIT 1 0", ":1")
	replica.equals(primary)

	late := start(t, journaled)
	late.do("SET old 1")
	late.fs.SetCapacity(late.fs.Used() + 16<<10)
	late.do("REPLICAOF " + hostPort(primary.addr))
	late.await("master_link_error", "no space")
	late.Expect("GET old", `"1"`)
	late.fs.SetCapacity(1 << 30)
	late.equals(primary)
}

func TestAStalledReplica(t *testing.T) {
	t.Parallel()
	for _, settings := range []string{journaled, cache} {
		t.Run(settings, func(t *testing.T) {
			t.Parallel()
			primary, replica := start(t, settings+" --journal-history-size 0 --client-output-buffer-limit replica 64kb 0 0"), start(t, cache)
			link := replica.via(primary)
			link.stalled.Lock()
			for write := "SET k " + strings.Repeat("x", 60<<10); !strings.Contains(primary.field("slave0"), "healthy=no"); {
				primary.do(write)
			}
			if primary.fill("k", 1500); settings == journaled {
				primary.do("BGREWRITEAOF")
				primary.await("aof_rewrite_in_progress", "0")
			}
			link.stalled.Unlock()
			replica.equals(primary)
			if primary.await("slave0", "healthy=yes"); settings == journaled {
				primary.expectSyncs(1, 0)
			} else {
				primary.awaitLog("further behind")
				primary.expectSyncs(2, 0)
			}
		})
	}
}

func TestBadRequestsOfReplicas(t *testing.T) {
	t.Parallel()
	n := start(t, cache)
	for command, reply := range map[string]string{
		"REPLCONF a": "syntax", "REPLCONF a b": "Unrecognized", "REPLCONF listening-port x": "not an integer", "REPLCONF rdb-only 2": "out of range",
		"REPLCONF rdb-filter-only keys": "Unsupported", "REPLCONF ip-address a,b": "invalid", "PSYNC a b": "not an integer", "PSYNC a 1 FAILOVER": "to a master",
	} {
		n.Expect(command, reply)
	}
	for _, requests := range [][]string{{"PSYNC ? -1", "SET a 1"}, {"PSYNC " + n.field("master_replid") + " 99999", "REPLCONF ACK " + strings.Repeat("9", 200<<10)}} {
		conn, err := net.Dial("tcp", n.addr)
		n.must(err)
		_, _ = conn.Write(client.Encode(strings.Fields(requests[0]), strings.Fields(requests[1])))
		_, _ = io.Copy(io.Discard, conn)
		conn.Close()
	}
	n.await("connected_slaves", "0")
	n.Expect("DBSIZE", ":0")
}
