// Package messaging holds the commands of pub/sub and client-side caching, and turns key
// events into notifications. The server registers them.
package messaging

import (
	"github.com/sorrel-db/sorrel/internal/acl"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/pubsub"
)

// Family returns the commands of pub/sub.
func Family() engine.Family {
	const (
		anyTime = engine.PubSub | engine.Loading | engine.Stale
		leaving = anyTime | engine.NoScript | engine.WhileSubscribed
		joining = leaving | engine.DenyOOM
		sending = anyTime | engine.Fast | engine.MayReplicate
	)
	shardChannels := engine.KeyRange(1, -1, 1, engine.NotKey)
	return engine.Family{Group: "pubsub", Commands: []engine.Command{
		{Name: "subscribe", Arity: -2, Flags: joining, Channels: acl.AllChannels, Run: subscribe(pubsub.Channel),
			Since: "2.0.0", Syntax: "channel [channel ...]", Summary: "Starts receiving the messages of channels."},
		{Name: "psubscribe", Arity: -2, Flags: joining, Channels: acl.AllPatterns, Run: subscribe(pubsub.Pattern),
			Since: "2.0.0", Syntax: "pattern [pattern ...]", Summary: "Starts receiving the messages of all channels that match patterns."},
		{Name: "ssubscribe", Arity: -2, Flags: joining, Keys: shardChannels, Channels: acl.AllChannels, Run: subscribe(pubsub.ShardChannel),
			Since: "7.0.0", Syntax: "shardchannel [shardchannel ...]", Summary: "Starts receiving the messages of shard channels."},
		{Name: "unsubscribe", Arity: -1, Flags: leaving, Run: unsubscribe(pubsub.Channel),
			Since: "2.0.0", Syntax: "[channel [channel ...]]", Summary: "Leaves some channels, or all."},
		{Name: "punsubscribe", Arity: -1, Flags: leaving, Run: unsubscribe(pubsub.Pattern),
			Since: "2.0.0", Syntax: "[pattern [pattern ...]]", Summary: "Gives up some patterns, or all."},
		{Name: "sunsubscribe", Arity: -1, Flags: leaving, Keys: shardChannels, Run: unsubscribe(pubsub.ShardChannel),
			Since: "7.0.0", Syntax: "[shardchannel [shardchannel ...]]", Summary: "Leaves some shard channels, or all."},
		{Name: "publish", Arity: 3, Flags: sending, Channels: acl.FirstChannel, Run: publish(pubsub.Channel),
			Since: "2.0.0", Syntax: "channel message", Summary: "Sends a message to a channel's subscribers, and counts them."},
		{Name: "spublish", Arity: 3, Flags: sending, Keys: engine.OneKey(1, engine.NotKey), Channels: acl.FirstChannel, Run: publish(pubsub.ShardChannel),
			Since: "7.0.0", Syntax: "shardchannel message", Summary: "Sends a message to a shard channel's subscribers, and counts them."},
		{Name: "pubsub", Arity: -2, Since: "2.8.0", Summary: "Shows who is subscribed to what.", Subcommands: []engine.Command{
			{Name: "channels", Arity: -2, Flags: anyTime, Run: listTopics(pubsub.Channel),
				Since: "2.8.0", Syntax: "[pattern]", Summary: "Lists the channels that have subscribers."},
			{Name: "shardchannels", Arity: -2, Flags: anyTime, Run: listTopics(pubsub.ShardChannel),
				Since: "7.0.0", Syntax: "[pattern]", Summary: "Lists the shard channels that have subscribers."},
			{Name: "numsub", Arity: -2, Flags: anyTime, Run: countSubscribers(pubsub.Channel),
				Since: "2.8.0", Syntax: "[channel [channel ...]]", Summary: "Counts each channel's subscribers, apart from those by pattern."},
			{Name: "shardnumsub", Arity: -2, Flags: anyTime, Run: countSubscribers(pubsub.ShardChannel),
				Since: "7.0.0", Syntax: "[shardchannel [shardchannel ...]]", Summary: "Counts each shard channel's subscribers."},
			{Name: "numpat", Arity: 2, Flags: anyTime, Run: countPatterns,
				Since: "2.8.0", Summary: "Counts the different patterns that have subscribers."},
			engine.HelpRow("6.2.0"),
		}},
	}}
}

// TrackingFamily returns the subcommands of CLIENT for client-side caching. It is
// registered after the family that declares CLIENT.
func TrackingFamily() engine.Family {
	const own = engine.NoScript | engine.Loading | engine.Stale
	return engine.Family{Group: "connection", ACL: engine.CatConnection, Commands: []engine.Command{
		{Name: "client", Subcommands: []engine.Command{
			{Name: "tracking", Arity: -3, Flags: own, Run: clientTracking, Since: "6.0.0",
				Syntax:  "<ON | OFF> [REDIRECT client-id] [PREFIX prefix [PREFIX prefix ...]] [BCAST] [OPTIN] [OPTOUT] [NOLOOP]",
				Summary: "Has the server say when keys that this connection may have cached change."},
			{Name: "caching", Arity: 3, Flags: own, Run: clientCaching,
				Since: "6.0.0", Syntax: "<YES | NO>", Summary: "Says whether the next command's keys will be cached."},
			{Name: "getredir", Arity: 2, Flags: own, Run: clientGetRedir,
				Since: "6.0.0", Summary: "Gives the connection that gets this one's invalidations."},
			{Name: "trackinginfo", Arity: 2, Flags: own, Run: clientTrackingInfo,
				Since: "6.2.0", Summary: "Describes this connection's tracking."},
		}},
	}}
}
