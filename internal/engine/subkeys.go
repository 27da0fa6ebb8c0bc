package engine

import "github.com/sorrel-db/sorrel/internal/config"

const (
	subkeyClasses = config.EventSubkeyspace | config.EventSubkeyevent | config.EventSubkeyspaceItem | config.EventSubkeyspaceEvent
	// keptSubkeys bounds the list that a call holds on to between events.
	keptSubkeys = 64
)

// Subkey names a part of the value, such as a field of a hash, that the key's next
// Changed concerns. It copies the name if anyone may want it, and else does nothing.
func (k *Key) Subkey(name []byte) {
	if c := k.call; c.engine.listener != nil && c.Config().NotifyKeyspaceEvents&subkeyClasses != 0 {
		c.effects.subkeys = append(c.effects.subkeys, string(name))
	}
}

// Subkeys gives an EventListener the parts that its event concerns. The slice is good
// until the listener returns.
func (k *Key) Subkeys() []string { return k.call.effects.subkeys }

func (e *effects) dropSubkeys() {
	clear(e.subkeys)
	if e.subkeys = e.subkeys[:0]; cap(e.subkeys) > keptSubkeys {
		e.subkeys = nil
	}
}
