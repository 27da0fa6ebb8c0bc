package process

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Peer returns the server program in dir/name, which it first installs from
// conda-forge if it is missing.
func Peer(ctx context.Context, dir, name, version string) (string, error) {
	prefix, err := filepath.Abs(filepath.Join(dir, name))
	if err != nil {
		return "", err
	}
	program := name + "-server"
	binary := filepath.Join(prefix, "bin", program)
	if _, err := os.Stat(binary); err == nil {
		return binary, nil
	}
	if err := run(ctx, "micromamba", "create", "-y", "-q", "-p", prefix, "-c", "conda-forge", program+"="+version); err != nil {
		return "", fmt.Errorf("installing %s (install micromamba, or put the program there yourself): %w", binary, err)
	}
	return binary, nil
}

// Build compiles the Sorrel of the current checkout into dir.
func Build(ctx context.Context, dir string) (string, error) {
	binary := filepath.Join(dir, "sorrel")
	if err := run(ctx, "go", "build", "-o", binary, "github.com/sorrel-db/sorrel/cmd/sorrel"); err != nil {
		return "", fmt.Errorf("building Sorrel (run in a checkout, or pass -sorrel): %w", err)
	}
	return binary, nil
}

func run(ctx context.Context, name string, args ...string) error {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	return cmd.Run()
}
