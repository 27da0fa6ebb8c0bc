package shell

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/sorrel-db/sorrel/internal/cli/display"
	"github.com/sorrel-db/sorrel/internal/cli/topology"
)

const statHeader = `------- data ------ --------------------- load -------------------- - child -
keys       mem      clients blocked requests            connections          
`

// Stat writes a line of the server's figures at each interval, until the context ends.
func (s *Session) Stat(ctx context.Context) error {
	keyCounts := regexp.MustCompile(`(?m)^db\d+:keys=(\d+)`)
	var before int64
	for row := 0; row == 0 || rest(ctx, cmp.Or(s.Interval, time.Second)); row++ {
		info, err := s.call(ctx, "INFO")
		if err != nil {
			return err
		}
		number := func(name string) int64 {
			n, _ := strconv.ParseInt(topology.Field(info, name), 10, 64)
			return n
		}
		var keys int64
		for _, match := range keyCounts.FindAllStringSubmatch(info.Text, -1) {
			n, _ := strconv.ParseInt(match[1], 10, 64)
			keys += n
		}
		job, requests := "", number("total_commands_processed")
		for _, j := range [][2]string{{"rdb_bgsave_in_progress", "SAVE"}, {"aof_rewrite_in_progress", "AOF"}, {"loading", "LOAD"}} {
			if number(j[0]) != 0 {
				job = j[1]
			}
		}
		if row%20 == 0 {
			s.Out.Printf("%s", statHeader)
		}
		load := fmt.Sprintf("%d (+%d)", requests, requests-cmp.Or(before, requests))
		before = requests
		if err := s.print(fmt.Sprintf("%-11d%-8s %-8d%-8d%-19s %-12d%s\n", keys, display.Bytes(number("used_memory")),
			number("connected_clients"), number("blocked_clients"), load, number("total_connections_received"), job)); err != nil {
			return err
		}
	}
	return nil
}

// delays sums up round trips.
type delays struct {
	least, most, sum time.Duration
	count            int64
}

func (d *delays) add(delay time.Duration) {
	if d.count == 0 {
		d.least = delay
	}
	d.least, d.most, d.sum, d.count = min(d.least, delay), max(d.most, delay), d.sum+delay, d.count+1
}

func (d *delays) text(format display.Format) string {
	pattern := `{"min": %d, "max": %d, "avg": %.2f, "count": %d}`
	switch format {
	case display.Formatted:
		pattern = "min: %d, max: %d, avg: %.2f (%d samples)"
	case display.Raw:
		pattern = "%d %d %.2f %d"
	case display.CSV:
		pattern = "%d,%d,%.2f,%d"
	}
	return fmt.Sprintf(pattern, d.least.Milliseconds(), d.most.Milliseconds(), ratio(d.sum.Microseconds(), d.count)/1000, d.count)
}

// Latency times a PING every 10 ms. It shows running figures in the Formatted style, and otherwise
// ends with those of one interval. With inPeriods it starts afresh after each interval.
func (s *Session) Latency(ctx context.Context, inPeriods bool) error {
	period, live := cmp.Or(s.Interval, time.Second), s.Style.Format == display.Formatted
	if inPeriods {
		period = cmp.Or(s.Interval, 15*time.Second)
	}
	if err := s.connect(ctx); err != nil {
		return err
	}
	var d delays
	for start := time.Now(); rest(ctx, 10*time.Millisecond); {
		sent := time.Now()
		if _, err := s.call(ctx, "PING"); err != nil {
			return err
		}
		d.add(time.Since(sent))
		over := time.Since(start) >= period
		if live {
			s.Out.Steer(display.EraseLine)
		}
		if live || over {
			s.Out.Printf("%s", d.text(s.Style.Format))
		}
		if over && inPeriods {
			s.Out.Printf(" -- %.2f seconds range\n", time.Since(start).Seconds())
			d, start = delays{}, time.Now()
		} else if over && !live {
			break
		}
	}
	return s.print("\n")
}
