package service

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"strings"

	"github.com/sorrel-db/sorrel/internal/config"
)

// ReserveFiles sees to it, now and at each change of maxclients, that the clients cannot use
// up the descriptors which the server needs for other things. At the start it lowers
// maxclients if it has to.
func ReserveFiles(settings *config.Store, reserve int, log *slog.Logger) error {
	fitting := func(clients int) int { return int(allowFiles(uint64(clients)+uint64(reserve))) - reserve }
	asked := settings.Current().MaxClients
	if fit := fitting(asked); fit < 1 {
		return fmt.Errorf("the limit of %d open files leaves none for clients: raise 'ulimit -n' to %d", fit+reserve, asked+reserve)
	} else if fit < asked {
		log.Warn("Lowering maxclients to fit the limit on open files; raise 'ulimit -n'", "maxclients", fit, "needed", asked+reserve)
		if err := settings.Set([]config.Pair{{Name: "maxclients", Value: strconv.Itoa(fit)}}); err != nil {
			return err
		}
	}
	settings.OnChange(func(old, next *config.Config) error {
		if next.MaxClients <= old.MaxClients {
			return nil
		}
		if fit := fitting(next.MaxClients); fit < next.MaxClients {
			err := fmt.Errorf("The operating system is not able to handle the specified number of clients, try with %d", fit) //nolint:staticcheck // Redis's wording
			return config.Blame(err, "maxclients")
		}
		return nil
	})
	return nil
}

const (
	oomScoreFile = "/proc/self/oom_score_adj"
	maxOOMScore  = 1000
)

// FollowOOMScore applies the oom-score-adj settings, now and whenever they change.
func FollowOOMScore(settings *config.Store, log *slog.Logger) {
	text, _ := os.ReadFile(oomScoreFile) // where there is none, writing fails too
	inherited, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	score := func(cfg *config.Config) int {
		primary, _ := strconv.Atoi(cfg.OOMScores[0]) // the setting's parser has checked it
		switch cfg.OOMScoreAdj {
		case "no":
			return inherited
		case "absolute":
			return primary
		}
		return inherited + primary
	}
	apply := func(from, to int) error {
		if from == to {
			return nil
		}
		if err := os.WriteFile(oomScoreFile, []byte(strconv.Itoa(min(max(to, -maxOOMScore), maxOOMScore))), 0); err != nil {
			log.Warn("Cannot set the OOM score", "error", err)
			err = errors.New("Failed to set current oom_score_adj. Check server logs.") //nolint:staticcheck,revive // Redis's wording
			return config.Blame(err, "oom-score-adj", "oom-score-adj-values")
		}
		return nil
	}
	_ = apply(inherited, score(settings.Current())) // it has been logged, and is no reason not to serve
	settings.OnChange(func(old, next *config.Config) error { return apply(score(old), score(next)) })
}
