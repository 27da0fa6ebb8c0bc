package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"

	"github.com/sorrel-db/sorrel/bench/internal/load"
	"github.com/sorrel-db/sorrel/bench/internal/process"
)

const profileSeconds = 5

// profileFlags returns those with which Sorrel serves its profile, if one is wanted, and the port.
func (b *bench) profileFlags() (flags []string, port int, err error) {
	if b.profile == "" {
		return nil, 0, nil
	}
	port, err = process.FreePort()
	return []string{"--profile-port", strconv.Itoa(port)}, port, err
}

// saveProfile loads Sorrel alone while it profiles itself, so that the profiler
// does not slow the race and the profile has no idle turns in it.
func saveProfile(ctx context.Context, path string, port int, driver *load.Driver, depth int) error {
	url := fmt.Sprintf("http://127.0.0.1:%d/debug/pprof/profile?seconds=%d", port, profileSeconds)
	done, wait := inBackground(func() error { return download(ctx, url, path) })
	_, err := driver.Run(depth, done)
	if err := errors.Join(err, wait()); err != nil {
		return fmt.Errorf("profiling: %w", err)
	}
	return nil
}

func download(ctx context.Context, url, path string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", url, response.Status)
	}
	profile, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	return os.WriteFile(path, profile, 0o600)
}
