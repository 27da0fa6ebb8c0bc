package messaging

import (
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/glob"
	"github.com/sorrel-db/sorrel/internal/pubsub"
	"github.com/sorrel-db/sorrel/internal/resp"
)

const errShardInMulti = resp.Error("ERR SSUBSCRIBE isn't allowed for a DENY BLOCKING client")

func subscribe(kind pubsub.Kind) func(*engine.Call) error {
	return func(c *engine.Call) error {
		if kind == pubsub.ShardChannel && c.Nested() {
			return errShardInMulti
		}
		s := c.Subscriber()
		c.HoldMail()
		for _, name := range c.Args[1:] {
			s.Subscribe(kind, name)
			confirm(c, kind, name, true)
		}
		c.ConfirmChannels()
		return nil
	}
}

func unsubscribe(kind pubsub.Kind) func(*engine.Call) error {
	return func(c *engine.Call) error {
		s, names := c.Subscriber(), c.Args[1:]
		if len(names) == 0 {
			names = nil
			for _, name := range s.Names(kind) {
				names = append(names, []byte(name))
			}
		}
		for _, name := range names {
			s.Unsubscribe(kind, string(name))
			confirm(c, kind, name, true)
		}
		if len(names) == 0 {
			confirm(c, kind, nil, false)
		}
		c.MailFirst()
		return nil
	}
}

// confirm writes the command's name, one of its subjects and the subscriptions that the
// client then has. Shard channels are counted apart from the others.
func confirm(c *engine.Call, kind pubsub.Kind, name []byte, named bool) {
	c.Reply.Push(3)
	c.Reply.BulkString(c.Command().Name)
	if named {
		c.Reply.Bulk(name)
	} else {
		c.Reply.Null()
	}
	if s := c.Subscriber(); kind == pubsub.ShardChannel {
		c.Reply.Count(s.Count(kind))
	} else {
		c.Reply.Count(s.Count(pubsub.Channel) + s.Count(pubsub.Pattern))
	}
}

func publish(kind pubsub.Kind) func(*engine.Call) error {
	return func(c *engine.Call) error {
		if c.Session().Replaying && c.Engine().Loading() {
			return nil // it was delivered when it was sent
		}
		if c.Engine().Clustered() {
			c.Forward(kind, c.Args[1], c.Args[2]) // which reaches the replicas too
		} else {
			c.Relay(c.Args[1])
		}
		c.Reply.Int(c.Post(kind, c.Args[1], c.Args[2]))
		return nil
	}
}

func listTopics(kind pubsub.Kind) func(*engine.Call) error {
	return func(c *engine.Call) error {
		if len(c.Args) > 3 {
			return resp.Errorf("unknown subcommand or wrong number of arguments for '%s'. Try PUBSUB HELP.", c.Args[1])
		}
		mark, n := c.Reply.Begin(), 0
		for name := range c.Engine().Hub().Names(kind) {
			if len(c.Args) == 2 || glob.Match(c.Args[2], []byte(name)) {
				c.Reply.BulkString(name)
				n++
			}
		}
		c.Reply.EndArray(mark, n)
		return nil
	}
}

func countSubscribers(kind pubsub.Kind) func(*engine.Call) error {
	return func(c *engine.Call) error {
		c.Reply.Array(2 * len(c.Args[2:]))
		for _, name := range c.Args[2:] {
			c.Reply.Bulk(name)
			c.Reply.Int(c.Engine().Hub().Subscribers(kind, name))
		}
		return nil
	}
}

func countPatterns(c *engine.Call) error {
	c.Reply.Int(c.Engine().Hub().Topics(pubsub.Pattern))
	return nil
}
