package server

import (
	"github.com/sorrel-db/sorrel/internal/commands/arrays"
	"github.com/sorrel-db/sorrel/internal/commands/bitmaps"
	"github.com/sorrel-db/sorrel/internal/commands/catalog"
	"github.com/sorrel-db/sorrel/internal/commands/connection"
	"github.com/sorrel-db/sorrel/internal/commands/geos"
	"github.com/sorrel-db/sorrel/internal/commands/hashes"
	"github.com/sorrel-db/sorrel/internal/commands/hyperloglogs"
	"github.com/sorrel-db/sorrel/internal/commands/jsons"
	"github.com/sorrel-db/sorrel/internal/commands/keys"
	"github.com/sorrel-db/sorrel/internal/commands/lists"
	"github.com/sorrel-db/sorrel/internal/commands/messaging"
	"github.com/sorrel-db/sorrel/internal/commands/sets"
	"github.com/sorrel-db/sorrel/internal/commands/sketches"
	"github.com/sorrel-db/sorrel/internal/commands/sorting"
	"github.com/sorrel-db/sorrel/internal/commands/streams"
	"github.com/sorrel-db/sorrel/internal/commands/strs"
	"github.com/sorrel-db/sorrel/internal/commands/timeseries"
	"github.com/sorrel-db/sorrel/internal/commands/transactions"
	"github.com/sorrel-db/sorrel/internal/commands/transfer"
	"github.com/sorrel-db/sorrel/internal/commands/vsets"
	"github.com/sorrel-db/sorrel/internal/commands/zsets"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/search"
	"github.com/sorrel-db/sorrel/internal/search/suggestions"
)

// DataFamilies returns the commands that need nothing but an engine.
func DataFamilies() []engine.Family {
	return []engine.Family{
		arrays.Family(),
		bitmaps.Family(),
		catalog.Family(),
		connection.Family(),
		hyperloglogs.Family(),
		geos.Family(),
		hashes.Family(),
		jsons.Family(),
		keys.Family(),
		keys.DatabaseFamily(),
		messaging.Family(),
		messaging.TrackingFamily(),
		lists.Family(),
		search.Family(),
		sets.Family(),
		sketches.BloomFamily(),
		sketches.CuckooFamily(),
		sketches.CMSFamily(),
		sketches.TopKFamily(),
		sketches.DigestFamily(),
		sorting.Family(),
		streams.Family(),
		strs.Family(),
		suggestions.Family(),
		timeseries.Family(),
		transactions.Family(),
		transfer.Family(),
		transfer.AskingFamily(),
		vsets.Family(),
		zsets.Family(),
	}
}
