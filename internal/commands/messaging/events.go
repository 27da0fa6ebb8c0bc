package messaging

import (
	"bytes"
	"strconv"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/pubsub"
)

// wholeKeyClasses never concern subkeys, though they may arise while a change gathers its own.
const wholeKeyClasses = config.EventNew | config.EventOverwritten | config.EventTypeChanged | config.EventKeyMiss | config.EventExpired

// Notify is the engine.EventListener that publishes keyspace notifications.
func Notify(k *engine.Key, class config.EventClass, event string) {
	c := k.Call()
	if c.Engine().Hub().Clients() == 0 {
		return
	}
	// Not the call's Scratch, which the handler that raises the event may be using.
	var space [256]byte
	wanted := c.Config().NotifyKeyspaceEvents
	if wanted&config.EventKeyspace != 0 {
		channel := append(channelStart(space[:0], "keyspace", k), k.Name...)
		post(c, channel, append(channel, event...))
	}
	if wanted&config.EventKeyevent != 0 {
		c.Post(pubsub.Channel, append(channelStart(space[:0], "keyevent", k), event...), k.Name)
	}
	if len(k.Subkeys()) > 0 && class&wholeKeyClasses == 0 {
		notifySubkeys(k, wanted, event, space[:0])
	}
}

func notifySubkeys(k *engine.Key, wanted config.EventClass, event string, space []byte) {
	c := k.Call()
	if wanted&config.EventSubkeyspace != 0 {
		channel := append(channelStart(space, "subkeyspace", k), k.Name...)
		post(c, channel, appendSubkeys(append(append(channel, event...), '|'), k))
	}
	if wanted&config.EventSubkeyevent != 0 {
		channel := append(channelStart(space, "subkeyevent", k), event...)
		post(c, channel, appendSubkeys(append(appendCounted(channel, k.Name), '|'), k))
	}
	// A line feed parts the key from the subkey, so a key that has one would be ambiguous.
	if wanted&config.EventSubkeyspaceItem != 0 && bytes.IndexByte(k.Name, '\n') < 0 {
		start := append(append(channelStart(space, "subkeyspaceitem", k), k.Name...), '\n')
		for _, subkey := range k.Subkeys() {
			channel := append(start, subkey...) //nolint:gocritic // each channel overwrites the last
			post(c, channel, append(channel, event...))
		}
	}
	if wanted&config.EventSubkeyspaceEvent != 0 {
		channel := append(append(append(channelStart(space, "subkeyspaceevent", k), event...), '|'), k.Name...)
		post(c, channel, appendSubkeys(channel, k))
	}
}

// post publishes what follows the channel in both.
func post(c *engine.Call, channel, both []byte) { c.Post(pubsub.Channel, channel, both[len(channel):]) }

func channelStart(b []byte, family string, k *engine.Key) []byte {
	b = append(append(append(b, "__"...), family...), '@')
	return append(strconv.AppendInt(b, int64(k.DB()), 10), "__:"...)
}

func appendSubkeys(b []byte, k *engine.Key) []byte {
	for i, subkey := range k.Subkeys() {
		if i > 0 {
			b = append(b, ',')
		}
		b = appendCounted(b, subkey)
	}
	return b
}

func appendCounted[S string | []byte](b []byte, s S) []byte {
	return append(append(strconv.AppendInt(b, int64(len(s)), 10), ':'), s...)
}
