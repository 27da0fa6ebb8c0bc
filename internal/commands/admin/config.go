package admin

import (
	"slices"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
)

func (a *Admin) configRow() engine.Command {
	return engine.Command{Name: "config", Arity: -2, Since: "2.0.0", Summary: "Reads and changes settings.", Subcommands: []engine.Command{
		{Name: "get", Arity: -3, Flags: restricted, Run: configGet,
			Since: "2.0.0", Syntax: "parameter [parameter ...]", Summary: "Lists the settings whose names fit the patterns."},
		{Name: "set", Arity: -4, Flags: restricted, Run: configSet, Secret: followsSensitiveName, Tips: allNodes,
			Since: "2.0.0", Syntax: "parameter value [parameter value ...]", Summary: "Changes settings, all or none."},
		{Name: "resetstat", Arity: 2, Flags: restricted, Run: a.configResetStat, Tips: allNodes,
			Since: "2.0.0", Summary: "Zeroes the statistics."},
		{Name: "rewrite", Arity: 2, Flags: restricted, Run: configRewrite, Tips: allNodes,
			Since: "2.8.0", Summary: "Writes the settings in force to the configuration file."},
		engine.HelpRow("5.0.0"),
	}}
}

func configGet(c *engine.Call) error {
	pairs := c.Engine().Settings().Get(c.Args[2:]...)
	c.Reply.Map(len(pairs))
	for _, pair := range pairs {
		c.Reply.BulkString(pair.Name)
		c.Reply.BulkString(pair.Value)
	}
	return nil
}

func followsSensitiveName(c *engine.Call, index int) bool {
	return index > 2 && c.Engine().Settings().Sensitive(string(c.Args[index-1]))
}

func configSet(c *engine.Call) error {
	if len(c.Args)%2 != 0 {
		return engine.ErrSyntax
	}
	var pairs []config.Pair
	for pair := range slices.Chunk(c.Args[2:], 2) {
		pairs = append(pairs, config.Pair{Name: string(pair[0]), Value: string(pair[1])})
	}
	c.Reply.OK()
	if c.Session().Conn().Local() {
		return c.Engine().Settings().SetLocal(pairs)
	}
	return c.Engine().Settings().Set(pairs)
}

func (a *Admin) configResetStat(c *engine.Call) error {
	a.gauges.restart(c.ResetStats)
	a.watch.slowlog.resetTotals()
	c.Reply.OK()
	return nil
}

func configRewrite(c *engine.Call) error {
	c.Reply.OK()
	return c.Engine().Settings().Rewrite()
}
