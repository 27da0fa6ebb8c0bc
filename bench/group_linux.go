package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sorrel-db/sorrel/bench/internal/process"
)

// startGroup starts Sorrel as the primary of a failover group, and adds to the field its one replica,
// which runs on the load's core. It returns once that is in sync.
func (b *bench) startGroup(ctx context.Context, f *field, cores []int, flags []string) (*process.Server, error) {
	var busPorts, listed [2]string
	for i := range busPorts {
		port, err := process.FreePort()
		if err != nil {
			return nil, err
		}
		// Members find each other by the bus's port alone, and the other is not chosen yet.
		busPorts[i], listed[i] = strconv.Itoa(port), fmt.Sprintf("127.0.0.1:%d@%[1]d", port)
	}
	member := func(i int) []string {
		return []string{"--group", "bench", "--group-members", strings.Join(listed[:], ","), "--cluster-port", busPorts[i]}
	}
	replica, err := b.start(ctx, sorrel, b.cores[:1], member(1))
	if err != nil {
		return nil, err
	}
	f.replicas = append(f.replicas, replica)
	primary, err := b.start(ctx, sorrel, cores, slices.Concat(flags, member(0)))
	if err != nil {
		return nil, err
	}
	// Errors are passed over, as a member closes its connections when it becomes a replica.
	err = await(ctx, "the group", func() (bool, error) {
		if info, _ := primary.Do("INFO", "replication"); strings.Contains(info, "master_link_status:up") {
			_, _ = primary.Do("GROUP", "FAILOVER") // Either may have founded the group.
		}
		_, refusal := primary.Do("DEL", "ready")
		f.groupInfo, _ = primary.Do("INFO", "group")
		return refusal == nil && strings.Contains(f.groupInfo, "group_in_sync_replicas:1"), nil
	})
	if err != nil {
		primary.Close()
		return nil, err
	}
	return primary, nil
}
