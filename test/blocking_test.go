package test

import (
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/test/client"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

// TestEveryJobIsTakenOnce races pushes against waiters of every width, whose timeouts are so
// short that they often end just as a job arrives.
func TestEveryJobIsTakenOnce(t *testing.T) {
	const jobs = 3000
	addr := sorreltest.Start(t).Addr
	var taken [jobs]atomic.Int32
	var total atomic.Int32
	var workers sync.WaitGroup
	for _, command := range [][]string{
		{"BLPOP", "a", "0.001"}, {"BRPOP", "c", "b", "a", "0.001"}, {"BLPOP", "c", "0.002"}, {"BLPOP", "b", "c", "0.001"},
		{"BRPOPLPUSH", "a", "b", "0.001"}, {"BLMOVE", "b", "c", "LEFT", "RIGHT", "0.001"}, {"BRPOPLPUSH", "c", "a", "0.001"},
	} {
		conn := client.Connect(t, addr, 2)
		workers.Go(func() {
			for total.Load() < jobs && !t.Failed() {
				reply, err := conn.Call(command...)
				if err != nil {
					t.Error(err)
				} else if len(reply.Elems) == 2 {
					job, _ := strconv.Atoi(reply.Elems[1].Text)
					taken[job].Add(1)
					total.Add(1)
				}
			}
		})
	}
	producer := client.Connect(t, addr, 2)
	for job := range jobs {
		if _, err := producer.Call("RPUSH", "abc"[job%3:][:1], strconv.Itoa(job)); err != nil {
			t.Error(err)
		}
	}
	watchdog := time.AfterFunc(time.Minute, func() { t.Errorf("only %d jobs have arrived", total.Load()) })
	defer watchdog.Stop()
	workers.Wait()
	for job := range taken {
		if n := taken[job].Load(); n != 1 {
			t.Fatalf("job %d was taken %d times", job, n)
		}
	}
}

// wordJournal keeps the words of all that is journaled.
type wordJournal struct{ words []string }

func (j *wordJournal) Await(int64, <-chan struct{}) error { return nil }
func (j *wordJournal) Safe() int64                        { return 0 }

func (j *wordJournal) Append(step engine.Step) int64 {
	for word := range strings.FieldsSeq(string(step.Commands)) {
		if word[0] != '*' && word[0] != '$' {
			j.words = append(j.words, word)
		}
	}
	return int64(len(j.words))
}

func TestPopsAreJournaledWithoutWaitingOrChance(t *testing.T) {
	for _, c := range []struct{ waiter, writer, want string }{
		{"BLPOP p q 0", "RPUSH q a", "RPUSH q a LPOP q"},
		{"BLMPOP 0 2 p q RIGHT COUNT 9", "RPUSH q a b", "RPUSH q a b RPOP q 2"},
		{"BLMOVE q r LEFT RIGHT 0", "RPUSH q a", "RPUSH q a LMOVE q r LEFT RIGHT"},
		{"BRPOPLPUSH q r 0", "RPUSH q a", "RPUSH q a RPOPLPUSH q r"},
		{"SADD s a", "SPOP s", "SADD s a SREM s a"},
		{"SADD s a b", "SPOP s 2", "SADD s a b DEL s"},
	} {
		e, journal := newEngine(t, engine.Options{}), &wordJournal{}
		e.SetJournal(journal)
		for _, command := range []string{c.waiter, c.writer} {
			s := e.NewSession(directConn{})
			t.Cleanup(s.Close)
			feed(e, s, client.Encode(strings.Fields(command)), func([]byte) {})
		}
		if got := strings.Join(journal.words, " "); got != c.want {
			t.Errorf("%s, then %s: the journal has %q, want %q", c.waiter, c.writer, got, c.want)
		}
	}
}
