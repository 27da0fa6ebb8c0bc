package server

import (
	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/persistence/datadir"
	"github.com/sorrel-db/sorrel/internal/replication"
	"github.com/sorrel-db/sorrel/internal/scripting"
)

// NewOffline returns an engine that can load any data set, but has no clients and no files of its
// own. The caller closes it.
func NewOffline(settings *config.Store) (datadir.Target, error) {
	e, err := engine.New(engine.Options{Config: settings})
	if err != nil {
		return datadir.Target{}, err
	}
	scripts := scripting.New(e)
	e.Refuse(engine.LoadingData, engine.ErrLoading)
	e.Start(append(DataFamilies(), scripts.Family(), replication.ReplayFamily())...)
	return datadir.Target{Engine: e, Libraries: scripts}, nil
}
