package admin_test

import (
	"testing"
	"time"

	"github.com/sorrel-db/sorrel/internal/server"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

func TestHotKeys(t *testing.T) {
	clock := new(sorreltest.Clock)
	c := sorreltest.Connect(t, sorreltest.StartWith(t, server.Options{Clock: clock.Now}).Addr)
	c.Expect("HOTKEYS GET", "nil")
	c.Expect("HOTKEYS START METRICS 2 CPU", "does not match")
	c.Expect("HOTKEYS START METRICS 1 NET COUNT 65", "between 1 and 64")
	c.Expect("HOTKEYS STOP", "nil")
	c.Expect("HOTKEYS START METRICS 2 CPU NET COUNT 2 DURATION 5", "OK")
	c.Expect("HOTKEYS START METRICS 1 CPU", "already in progress")
	c.Expect("HOTKEYS RESET", "stop tracking first")
	c.Expect("SET k v", "OK")  // 27 bytes in and 5 out
	c.Expect("MGET k kk", "v") // 29 and 16, shared
	c.Expect("EXISTS x", ":0") // 23 and 4
	clock.Advance(5 * time.Second)
	c.AwaitInfo("hotkeys-tracking-active", 0)
	c.Expect("GET k", "v")
	c.Expect("HOTKEYS GET", `"collection-duration-ms", :5000,.*"by-cpu-time-us", \["\w+", :\d+, "\w+", :\d+\], "by-net-bytes", \["k", :54, "x", :27\]`)
	c.Expect("HOTKEYS RESET", "OK")
	c.Expect("HOTKEYS GET", "nil")
}
