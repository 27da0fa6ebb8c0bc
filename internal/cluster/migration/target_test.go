package migration

import (
	"errors"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/test/enginetest"
)

func TestAnImportGoesOnAfterALoad(t *testing.T) {
	t.Parallel()
	e, id, looks := enginetest.Bare(t).Engine, layout.NewID[layout.NodeID](), 0
	e.Refuse(engine.LoadingData, errors.New("LOADING"))
	node := &stillNode{id: id, layout: layout.Lone(id, layout.NewID[layout.ShardID](), layout.Profile{}, ""), onLook: func() {
		if looks++; looks == 2 {
			e.Refuse(engine.LoadingData, nil)
		}
	}}
	err := New(Options{Node: node, Engine: e}).persevere(t.Context(), &task{Status: Status{Slots: layout.SlotsOf(1)}})
	if err == nil || !strings.Contains(err.Error(), "no owner") || e.Loading() {
		t.Errorf("the import has ended with %v, after %d looks at the layout", err, looks)
	}
}
