package main

import (
	"context"
	"strconv"
	"time"

	"github.com/sorrel-db/sorrel/bench/internal/process"
)

// startNode is start for the one node of a cluster. It returns once the node serves all slots, which
// the peers begin to do two seconds after their start.
func (b *bench) startNode(ctx context.Context, server int, cores []int, flags []string) (*process.Server, error) {
	const patience = 30 * time.Second
	busPort, err := process.FreePort()
	if err != nil {
		return nil, err
	}
	node, err := b.start(ctx, server, cores, append(flags, "--cluster-enabled", "yes", "--cluster-port", strconv.Itoa(busPort)))
	if err != nil {
		return nil, err
	}
	if _, err = node.Do("CLUSTER", "ADDSLOTSRANGE", "0", "16383"); err == nil {
		for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
			if _, err = node.Do("GET", "ready"); err == nil {
				return node, nil
			}
		}
	}
	node.Close()
	return nil, err
}
