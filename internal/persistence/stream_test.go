package persistence_test

import (
	"context"
	"sync"
	"testing"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/persistence"
	"github.com/sorrel-db/sorrel/test/enginetest"
)

// idleStream returns the stream of a keeper that runs no jobs, and its settings.
func idleStream(t *testing.T) (*persistence.Stream, *config.Store) {
	e := enginetest.Bare(t).Engine
	return persistence.New(e, persistence.Options{}).Stream(), e.Settings()
}

func TestSettingsChangeWhileTheStreamOpens(t *testing.T) {
	t.Parallel()
	stream, settings := idleStream(t)
	var setter sync.WaitGroup
	defer setter.Wait()
	setter.Go(func() {
		for i := range 2000 {
			if err := settings.Set([]config.Pair{{Name: "repl-backlog-size", Value: [...]string{"1mb", "2mb"}[i%2]}}); err != nil {
				t.Error(err)
			}
		}
	})
	for range 2000 {
		if stream.Open(); stream.Backlog() == nil {
			t.Fatal("an open stream has no backlog")
		}
		stream.Close()
	}
}

func TestAFullSyncThatWaitsItsTurnCanBeLeft(t *testing.T) {
	t.Parallel()
	stream, _ := idleStream(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if stream.Replace(ctx, persistence.Resync{}) == nil {
		t.Error("a sync that never began has succeeded")
	}
}
