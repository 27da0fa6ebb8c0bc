package server

import (
	"errors"
	"log/slog"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/usage"
)

// runtimeBytes is what the process needs besides the memory that counts toward a limit.
const runtimeBytes = 32 << 20

// containerLimit returns the memory limit that keeps the process within its container's, or
// 0 if it is in none or the settings give a limit.
func containerLimit(cfg *config.Config, log *slog.Logger) int64 {
	if cfg.MaxMemoryGiven {
		return 0
	}
	allowed, err := memlimit.FromCgroup()
	if err != nil {
		if !errors.Is(err, memlimit.ErrNoLimit) {
			log.Debug("No container limit on memory is known", "cause", err)
		}
		return 0
	}
	if machine := usage.ReadMemory().Machine; allowed == 0 || allowed > uint64(machine) {
		return 0
	}
	limit := limitWithin(int64(allowed))
	log.Info("maxmemory is not set, so a limit is derived from the container's", "container", allowed, "limit", limit, "policy", cfg.MaxMemoryPolicy)
	return limit
}

// limitWithin leaves headroom for free space in slabs, scripts, snapshots and the runtime.
func limitWithin(allowed int64) int64 { return max((allowed-runtimeBytes)/5*4, allowed/4) }
