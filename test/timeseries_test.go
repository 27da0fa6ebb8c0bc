package test

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/sorrel-db/sorrel/test/client"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

// playSeries runs lines of commands. After "=>" come the strings and numbers of the last reply.
func playSeries(t *testing.T, script string) {
	c := sorreltest.Connect(t, sorreltest.Start(t).Addr)
	for line := range strings.Lines(strings.TrimSpace(script)) {
		commands, want, _ := strings.Cut(line, "=>")
		var reply client.Reply
		for command := range strings.SplitSeq(commands, ";") {
			reply = c.Ask(strings.TrimSpace(command))
		}
		got := strings.Join(regexp.MustCompile(`[\w.=-]+`).FindAllString(reply.String(), -1), " ")
		if got != strings.TrimSpace(want) {
			t.Errorf("%s: got %s", strings.TrimSpace(line), reply)
		}
	}
}

func TestSeriesAggregates(t *testing.T) {
	playSeries(t, `
		TS.CREATE s ; TS.MADD s 12 1 s 15 4 s 45 10 ; TS.RANGE s - + AGGREGATION min,avg,var.s 10 => 10 1 2.5 4.5 40 10 10 0
		TS.RANGE s - + AGGREGATION twa 10 EMPTY => 10 3.75 20 6 30 8 40 9.5
		TS.REVRANGE s - + COUNT 2 AGGREGATION sum 10 EMPTY => 40 10 30 0
		TS.ADD s 9223372036854775807 0.5 ; TS.REVRANGE s - + COUNT 1 AGGREGATION max 10 => 9223372036854775800 5E-1
		TS.RANGE s - + AGGREGATION sum 1 EMPTY => -ERR TSDB EMPTY would give more than 4194304 values use COUNT a shorter range or longer buckets`)
}

func TestSeriesRulesFollowTheirKeys(t *testing.T) {
	playSeries(t, `
		TS.CREATE a ; TS.CREATE b ; TS.CREATERULE a b AGGREGATION sum 10 ; TS.MADD a 1 1 a 2 2 a 11 5 ; TS.RANGE b - + LATEST => 0 3 10 5
		RENAME a c ; RENAME b d ; TS.ADD c 21 1 ; TS.ADD c 3 4 ; TS.RANGE d - + => 0 7 10 5
		COPY c e ; TS.ADD e 31 1 ; TS.DEL c 10 19 ; TS.RANGE d - + => 0 7
		DEL d ; TS.CREATE d ; TS.ADD c 41 1 ; TS.RANGE d - + =>
		TS.CREATERULE c d AGGREGATION max 10 ; DEL c ; TS.CREATERULE e d AGGREGATION max 10 => OK
		CONFIG SET ts-compaction-policy max:10m:0s ; TS.ADD p 1 7 ; TS.ADD p 11 1 ; TS.GET p_MAX_10 => 0 7`)
}

func TestLabelIndexFollowsTheKeys(t *testing.T) {
	playSeries(t, `
		TS.CREATE a LABELS x 1 ; COPY a b ; RENAME a c ; TS.QUERYINDEX x=1 => b c
		TS.ALTER b LABELS x 2 ; TS.QUERYINDEX x=1 => c
		MOVE c 1 ; TS.QUERYINDEX x=(1,2) => b
		SWAPDB 0 1 ; TS.QUERYINDEX x=(1,2) => c
		TS.CREATE d LABELS x 1 ; PEXPIREAT c 1 ; TS.QUERYINDEX x=1 => d
		TS.CREATE e LABELS x 1 ; ACL SETUSER u on nopass +@all ~d ; AUTH u any ; TS.QUERYINDEX x=1 => d
		TS.MGET FILTER x=1 => -NOPERM TSDB current user doesn t have read permission to one or more keys that match the specified filter
		AUTH default any ; FLUSHALL ; TS.QUERYINDEX x=1 =>`)
}

func TestRacingSamplesReachARuleOnce(t *testing.T) {
	const writers, each = 4, 200
	addr := sorreltest.Start(t).Addr
	c := sorreltest.Connect(t, addr)
	for _, command := range []string{"TS.CREATE a", "TS.CREATE b", "TS.CREATERULE a b AGGREGATION count 8"} {
		c.Expect(command, "OK")
	}
	var running sync.WaitGroup
	for w := range writers {
		conn := client.Connect(t, addr, 2)
		running.Go(func() {
			for i := range each {
				if _, err := conn.Call("TS.ADD", "a", fmt.Sprint(i*writers+w), "1"); err != nil {
					t.Error(err)
				}
			}
		})
	}
	running.Wait()
	c.Ask("TS.ADD a 5000 1")
	c.Expect("TS.RANGE b - + AGGREGATION sum 1000", fmt.Sprint(writers*each))
}
