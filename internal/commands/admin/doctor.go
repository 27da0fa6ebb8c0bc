package admin

import (
	"fmt"
	"strings"

	"github.com/sorrel-db/sorrel/internal/engine"
)

// noteworthyBytes is the least waste of which MEMORY DOCTOR speaks.
const noteworthyBytes = 16 << 20

func memoryDoctor(c *engine.Call) error {
	data, use := c.Engine().Memory(), c.Engine().MemoryUse()
	var findings []string
	note := func(bytes, share int64, format string) {
		if bytes >= noteworthyBytes && bytes > use.Total()/share {
			findings = append(findings, fmt.Sprintf(format, bytes>>20))
		}
	}
	note(data.Slack, 5, "%d MB are free between the blocks of data. Compaction recovers them in the background, except during a snapshot.")
	note(data.Idle, 5, "%d MB are free but still resident. MEMORY PURGE gives them back to the system at once.")
	note(use.Clients, 4, "Clients hold %d MB. CLIENT LIST shows which, as tot-mem, and maxmemory-clients bounds it.")
	note(use.Tracking, 4, "The keys that clients have cached take %d MB to track. tracking-table-max-keys bounds that.")
	note(use.NotCounted, 10, "A snapshot keeps %d MB of deleted data until it ends.")
	if use.Limit > 0 && use.Total() > use.Limit/10*9 && c.Config().MaxMemoryPolicy == "noeviction" {
		findings = append(findings, fmt.Sprintf("%d of the %d bytes allowed are in use, and under noeviction writes fail at the limit.", use.Total(), use.Limit))
	}
	if len(findings) == 0 {
		findings = append(findings, "Nothing is amiss with this server's memory.")
	}
	c.Reply.Text([]byte(strings.Join(findings, "\n") + "\n"))
	return nil
}

func memoryPurge(c *engine.Call) error {
	c.Engine().Purge()
	c.Reply.OK()
	return nil
}

func mallocStats(c *engine.Call) error {
	data := c.Engine().Memory()
	c.Reply.Text(fmt.Appendf(nil, "live blocks: %d\nfree inside slabs: %d\nfree resident pages: %d\n", data.Used, data.Slack, data.Idle))
	return nil
}
