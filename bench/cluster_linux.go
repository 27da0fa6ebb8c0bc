package main

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/sorrel-db/sorrel/bench/internal/process"
)

// startNode is start for the one node of a cluster. It returns once the node serves all slots, which
// the peers begin to do two seconds after their start.
func (b *bench) startNode(ctx context.Context, server int, cores []int, flags []string) (*process.Server, error) {
	const patience = 30 * time.Second
	node, _, err := b.startLone(ctx, server, cores, flags)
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

func (b *bench) startLone(ctx context.Context, server int, cores []int, flags []string) (node *process.Server, busPort string, _ error) {
	port, err := process.FreePort()
	if err != nil {
		return nil, "", err
	}
	busPort = strconv.Itoa(port)
	node, err = b.start(ctx, server, cores, append(flags, "--cluster-enabled", "yes", "--cluster-port", busPort))
	return node, busPort, err
}

// addInSyncReplica gives a Sorrel node a replica on the load's core, and returns once it waits for that.
func (b *bench) addInSyncReplica(ctx context.Context, f *field, primary *process.Server) error {
	replica, busPort, err := b.startLone(ctx, sorrel, b.cores[:1], nil)
	if err != nil {
		return err
	}
	f.replicas = append(f.replicas, replica)
	id, err := primary.Do("CLUSTER", "MYID")
	if err == nil {
		_, err = primary.Do("CLUSTER", "MEET", "127.0.0.1", strconv.Itoa(replica.Port), busPort)
	}
	if err != nil {
		return err
	}
	return await(ctx, "the replica to be in sync", func() (bool, error) {
		info, err := primary.Do("CLUSTER", "INFO")
		if !strings.Contains(info, "cluster_my_in_sync_replicas:1") && err == nil {
			_, _ = replica.Do("CLUSTER", "REPLICATE", id) // It fails until the two have met, and while it loads.
			return false, nil
		}
		return true, err
	})
}
