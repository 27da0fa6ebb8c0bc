package bus

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/sorrel-db/sorrel/internal/cluster/layout"
)

const (
	// maxIdleLines is how many connections wait for the next call to one service of one node.
	maxIdleLines = 4
	// idleLimit is how long the dialer keeps a connection that it does not use.
	idleLimit = time.Minute

	succeeded, failed = 0, 1
)

// CallHandler answers a request. Calls run concurrently. The context ends when the caller gives up.
type CallHandler func(ctx context.Context, from Peer, request []byte) ([]byte, error)

// RemoteError is the text of the error that a CallHandler returned. After any other error of a
// call, the handler may or may not have run.
type RemoteError string

func (e RemoteError) Error() string { return string(e) }

// JSON returns a CallHandler for requests and responses in JSON.
func JSON[Request, Response any](handler func(context.Context, Peer, Request) (Response, error)) CallHandler {
	return func(ctx context.Context, from Peer, data []byte) ([]byte, error) {
		var request Request
		if err := json.Unmarshal(data, &request); err != nil {
			return nil, err
		}
		response, err := handler(ctx, from, request)
		if err != nil {
			return nil, err
		}
		return json.Marshal(response)
	}
}

// CallJSON is Call for a service that is made with JSON.
func CallJSON[Response, Request any](ctx context.Context, b *Bus, to layout.NodeID, service string, request Request) (Response, error) {
	return inJSON[Response](request, func(data []byte) ([]byte, error) { return b.Call(ctx, to, service, data) })
}

func inJSON[Response, Request any](request Request, call func([]byte) ([]byte, error)) (response Response, err error) {
	data, err := json.Marshal(request)
	if err == nil {
		data, err = call(data)
	}
	if err == nil {
		err = json.Unmarshal(data, &response)
	}
	return response, err
}

// HandleCalls registers a service that members reach by Call.
func (b *Bus) HandleCalls(name string, handler CallHandler) {
	b.register(name, service{serve: handler.serve})
}

// HandleStrangers registers a service that any authenticated node reaches by Visit, whether or
// not it is in this cluster.
func (b *Bus) HandleStrangers(name string, handler CallHandler) {
	b.register(name, service{serve: handler.serve, strangers: true})
}

func (handler CallHandler) serve(ctx context.Context, c *Conn) {
	for request := range c.frames() {
		status := byte(succeeded)
		response, err := handler(ctx, c.Peer, request)
		if err != nil {
			status, response = failed, []byte(err.Error())
		}
		if c.WriteFrame([]byte{status}, response) != nil {
			return
		}
	}
}

// frames reads ahead by one frame, so that the connection is closed as soon as the other side
// closes it. The channel is closed then too.
func (c *Conn) frames() <-chan []byte {
	frames := make(chan []byte)
	started := c.bus.spawn(func() {
		defer close(frames)
		defer c.Close()
		for {
			frame, err := c.ReadFrame()
			if err != nil {
				return
			}
			select {
			case frames <- frame:
			case <-c.ctx.Done():
				return
			}
		}
	})
	if !started {
		close(frames)
	}
	return frames
}

// line is a connection for one call at a time.
type line struct {
	*Conn
	responses <-chan []byte
	expiry    *time.Timer
}

// Call sends a request to a member, once, and waits for the response.
func (b *Bus) Call(ctx context.Context, to layout.NodeID, service string, request []byte) ([]byte, error) {
	r := route{to, service}
	l := b.takeLine(r)
	if l == nil {
		c, err := b.Open(ctx, to, service)
		if err != nil {
			return nil, err
		}
		l = &line{Conn: c, responses: c.frames()}
	}
	defer b.keepLine(r, l)
	return l.call(ctx, request)
}

// Visit connects to a service for strangers at an address, whoever is there.
func (b *Bus) Visit(ctx context.Context, address, service string) (*Visit, error) {
	c, err := b.dial(ctx, address, hello{Service: service})
	if err != nil {
		return nil, err
	}
	return &Visit{c.Peer, line{Conn: c, responses: c.frames()}}, nil
}

// Visit is a connection to a node that may be outside the cluster.
type Visit struct {
	Peer Peer
	line line
}

// AskJSON is CallJSON on a visit.
func AskJSON[Response, Request any](ctx context.Context, v *Visit, request Request) (Response, error) {
	return inJSON[Response](request, func(data []byte) ([]byte, error) { return v.Call(ctx, data) })
}

// Call sends a request and waits for the response.
func (v *Visit) Call(ctx context.Context, request []byte) ([]byte, error) {
	return v.line.call(ctx, request)
}

// Close ends the visit.
func (v *Visit) Close() { _ = v.line.Close() }

func (l *line) call(ctx context.Context, request []byte) ([]byte, error) {
	stop := context.AfterFunc(ctx, func() { _ = l.Close() })
	var response []byte
	err := l.WriteFrame(request)
	if err == nil {
		if response = <-l.responses; len(response) == 0 {
			err = io.ErrUnexpectedEOF
		}
	}
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		_ = l.Close()
		return nil, fmt.Errorf("node %s: %w", l.Peer.ID, err)
	}
	if response[0] != succeeded {
		return nil, RemoteError(response[1:])
	}
	return response[1:], nil
}

func (b *Bus) takeLine(r route) *line {
	b.mu.Lock()
	defer b.mu.Unlock()
	for len(b.idle[r]) > 0 {
		l := b.idle[r][len(b.idle[r])-1]
		b.unlist(r, l)
		if l.expiry.Stop() && l.ctx.Err() == nil {
			return l
		}
	}
	return nil
}

func (b *Bus) keepLine(r route, l *line) {
	b.mu.Lock()
	keep := l.ctx.Err() == nil && len(b.idle[r]) < maxIdleLines
	if keep {
		b.idle[r] = append(b.idle[r], l)
		l.expiry = time.AfterFunc(idleLimit, func() {
			_ = l.Close()
			b.mu.Lock()
			defer b.mu.Unlock()
			b.unlist(r, l)
		})
	}
	b.mu.Unlock()
	if !keep {
		_ = l.Close()
	}
}

func (b *Bus) unlist(r route, l *line) {
	if b.idle[r] = slices.DeleteFunc(b.idle[r], func(other *line) bool { return other == l }); len(b.idle[r]) == 0 {
		delete(b.idle, r)
	}
}
