package topology

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/sorrel-db/sorrel/internal/pace"
	"github.com/sorrel-db/sorrel/internal/remote"
)

// Client sends commands to the nodes of a cluster, and keeps its connections for the next ones.
// Its methods may be called concurrently, and its errors name the node.
type Client struct {
	Options remote.Options

	mu   sync.Mutex
	idle map[string][]*remote.Conn
}

// Pipeline sends short commands together, and returns their replies, which may be errors.
func (c *Client) Pipeline(ctx context.Context, addr string, commands ...[]string) (replies []remote.Reply, err error) {
	conn, err := c.take(ctx, addr)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", addr, err)
	}
	release := context.AfterFunc(ctx, func() { _ = conn.Close() })
	for _, command := range commands {
		conn.Send(command...)
	}
	for err = conn.Flush(); err == nil && len(replies) < len(commands); {
		var reply remote.Reply
		reply, err = conn.Receive()
		replies = append(replies, reply)
	}
	if !release() {
		return nil, context.Cause(ctx)
	} else if err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("%s: %w", addr, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.idle == nil {
		c.idle = map[string][]*remote.Conn{}
	}
	c.idle[addr] = append(c.idle[addr], conn)
	return replies, nil
}

func (c *Client) take(ctx context.Context, addr string) (*remote.Conn, error) {
	c.mu.Lock()
	if conns := c.idle[addr]; len(conns) > 0 {
		defer c.mu.Unlock()
		c.idle[addr] = conns[:len(conns)-1]
		return conns[len(conns)-1], nil
	}
	c.mu.Unlock()
	return remote.Dial(ctx, addr, c.Options)
}

// Call sends a command that must succeed. The error for one that does not wraps a remote.Refusal.
func (c *Client) Call(ctx context.Context, addr string, command ...string) (remote.Reply, error) {
	replies, err := c.Pipeline(ctx, addr, command)
	if err != nil {
		return remote.Reply{}, err
	} else if err := replies[0].Err(); err != nil {
		return replies[0], fmt.Errorf("%s refuses %s: %w", addr, strings.Join(command[:min(len(command), 2)], " "), err)
	}
	return replies[0], nil
}

// Map asks a node for its view of its cluster.
func (c *Client) Map(ctx context.Context, addr string) (Map, error) {
	reply, err := c.Call(ctx, addr, "CLUSTER", "NODES")
	if err != nil {
		return nil, err
	}
	return Parse(reply.Text, addr)
}

// Close closes the connections. The client opens new ones if it is used again.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, conns := range c.idle {
		for _, conn := range conns {
			_ = conn.Close()
		}
	}
	c.idle = nil
}

// Field returns the value of a line in the reply to INFO or CLUSTER INFO, or "".
func Field(info remote.Reply, name string) string {
	_, rest, _ := strings.Cut("\n"+info.Text, "\n"+name+":")
	value, _, _ := strings.Cut(rest, "\r")
	return value
}

// Poll calls a function at growing intervals until it is done or fails, or the context ends.
func Poll(ctx context.Context, try func() (done bool, err error)) error {
	for start := time.Now(); ; {
		if done, err := try(); done || err != nil {
			return err
		}
		if err := pace.Sleep(ctx, min(2*time.Millisecond+time.Since(start)/16, 250*time.Millisecond)); err != nil {
			return err
		}
	}
}
