package ttl

import (
	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
)

// Set gives a key a deadline, or deletes it if that has come already. It says what changed.
func Set(c *engine.Call, k *engine.Key, deadline int64) {
	switch {
	case !k.Exists():
	case deadline <= 0 || c.Lapsed(deadline):
		k.Delete()
		k.Changed(config.EventGeneric, "del")
		c.Journal(c.ExpiryCommand()).Bytes(k.Name)
	default:
		k.SetDeadline(deadline)
		k.Changed(config.EventGeneric, "expire")
		c.Journal("PEXPIREAT").Bytes(k.Name).Int(deadline)
	}
}

// Clear removes a key's deadline and reports whether it had one. It says what changed.
func Clear(c *engine.Call, k *engine.Key) bool {
	if !k.Exists() || k.Deadline() == 0 {
		return false
	}
	k.SetDeadline(0)
	k.Changed(config.EventGeneric, "persist")
	c.Journal("PERSIST").Bytes(k.Name)
	return true
}
