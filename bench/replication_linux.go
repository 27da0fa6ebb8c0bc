package main

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/sorrel-db/sorrel/bench/internal/process"
	"github.com/sorrel-db/sorrel/bench/internal/workload"
)

// replicate starts a replica of a server's own kind on the load's core, and returns how long it
// took from REPLICAOF until it was online.
func (b *bench) replicate(ctx context.Context, primary *process.Server) (*process.Server, time.Duration, error) {
	if _, err := primary.Do("CONFIG", "SET", "repl-diskless-sync-delay", "0"); err != nil {
		return nil, 0, err
	}
	replica, err := process.Start(ctx, b.dir, process.Spec{Binary: primary.Binary(), Cores: b.cores[:1]})
	if err != nil {
		return nil, 0, err
	}
	started := time.Now()
	if _, err = replica.Do("REPLICAOF", "127.0.0.1", strconv.Itoa(primary.Port)); err == nil {
		err = await(ctx, "the full sync", func() (bool, error) {
			info, err := replica.Do("INFO", "replication")
			return strings.Contains(info, "master_link_status:up"), err
		})
	}
	if err != nil {
		replica.Close()
		return nil, 0, err
	}
	return replica, time.Since(started), nil
}

func (b *bench) addReplica(ctx context.Context, f *field, server int) error {
	replica, _, err := b.replicate(ctx, f.servers[server])
	f.replicas = append(f.replicas, replica)
	return err
}

// checkReplicas waits for the replicas to catch up, and returns a note on any that has lost its link.
func (f *field) checkReplicas(ctx context.Context) (note string, _ error) {
	offset := regexp.MustCompile(`master_repl_offset:\d+\r`)
	for i, replica := range f.replicas {
		var primaryInfo string
		if err := await(ctx, "catching up", func() (_ bool, err error) {
			if primaryInfo, err = f.servers[i].Do("INFO"); err != nil {
				return false, err
			}
			info, err := replica.Do("INFO", "replication")
			return offset.FindString(info) == offset.FindString(primaryInfo), err
		}); err != nil {
			return "", blame(i, err)
		}
		keptUp := strings.Contains(primaryInfo, "sync_full:1\r")
		if i == sorrel && f.groupInfo != "" {
			keptUp = strings.Contains(primaryInfo, f.groupInfo)
		}
		if !keptUp {
			note += fmt.Sprintf("**%s's replica did not keep up** ", serverName(i))
		}
	}
	return note, nil
}

func fullSync(keys int) trial {
	return trial{id: "replication/full-sync", metrics: []metric{{name: "seconds"}},
		measure: func(ctx context.Context, b *bench, primary *process.Server) ([]float64, error) {
			if err := primary.Load(workload.Strings(keys)); err != nil {
				return nil, err
			}
			replica, took, err := b.replicate(ctx, primary)
			if err != nil {
				return nil, err
			}
			defer replica.Close()
			return []float64{took.Seconds()}, replica.Expect(keys, "DBSIZE")
		}}
}
