package persistence_test

import (
	"context"
	"testing"

	"github.com/sorrel-db/sorrel/internal/persistence"
	"github.com/sorrel-db/sorrel/test/enginetest"
)

func TestAFullSyncThatWaitsItsTurnCanBeLeft(t *testing.T) {
	t.Parallel()
	// The keeper has not been started, so no job ever has its turn.
	stream := persistence.New(enginetest.Bare(t).Engine, persistence.Options{}).Stream()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if stream.Replace(ctx, persistence.Resync{}) == nil {
		t.Error("a sync that never began has succeeded")
	}
}
