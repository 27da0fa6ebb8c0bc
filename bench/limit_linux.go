package main

import (
	"bytes"
	"context"
	"encoding/gob"
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"

	"github.com/sorrel-db/sorrel/bench/internal/limit"
	"github.com/sorrel-db/sorrel/bench/internal/load"
	"github.com/sorrel-db/sorrel/bench/internal/process"
	"github.com/sorrel-db/sorrel/bench/internal/wire"
	"github.com/sorrel-db/sorrel/bench/internal/workload"
)

// limitArgument makes this program the limit server. It then reads its script
// from standard input and finds its listener at descriptor 3.
const limitArgument = "serve-limit"

func serveLimit() error {
	var script limit.Script
	if err := gob.NewDecoder(os.Stdin).Decode(&script); err != nil {
		return err
	}
	debug.SetGCPercent(-1)
	return limit.Serve(os.NewFile(3, "listener"), script)
}

// typicalScript records a few steps from a real server and keeps the one of median size.
func typicalScript(model *load.Driver, subscribers int) (limit.Script, error) {
	script := limit.Script{Subscribers: subscribers}
	samples := make([][]byte, 15)
	var err error
	for i := range samples {
		if samples[i], script.Message, err = model.Sample(); err != nil {
			return script, fmt.Errorf("recording replies: %w", err)
		}
	}
	slices.SortFunc(samples, func(a, b []byte) int { return len(a) - len(b) })
	script.Replies, err = wire.Split(samples[len(samples)/2])
	return script, err
}

// startLimit starts a limit server that imitates the one which model drives.
func (b *bench) startLimit(ctx context.Context, pool *workload.Pool, w workload.Workload, model *load.Driver) (lane, error) {
	script, err := typicalScript(model, w.Subscribers)
	if err != nil {
		return lane{}, err
	}
	var input bytes.Buffer
	if err := gob.NewEncoder(&input).Encode(script); err != nil {
		return lane{}, err
	}
	self, err := os.Executable()
	if err != nil {
		return lane{}, err
	}
	file, port, err := process.ListenerFile()
	if err != nil {
		return lane{}, err
	}
	defer func() { _ = file.Close() }()
	child, err := process.Spawn(ctx, b.serverCore(), []string{self, limitArgument}, func(cmd *exec.Cmd) {
		cmd.Stdin, cmd.Stderr, cmd.ExtraFiles = &input, os.Stderr, []*os.File{file}
	})
	if err != nil {
		return lane{}, err
	}
	driver, err := load.Dial(pool, load.Options{Port: port, Connections: workload.Connections, Subscribers: w.Subscribers})
	if err != nil {
		child.Kill()
	}
	return lane{limitLane, child, driver}, err
}
