package control

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"time"

	"github.com/hashicorp/raft"

	"github.com/sorrel-db/sorrel/internal/cluster/bus"
	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/pace"
)

const (
	proposeService = "propose"
	// A proposal is sent again after resendAfter, or after retryAfter if it did not reach a leader.
	resendAfter = time.Second
	retryAfter  = 50 * time.Millisecond
	// errandLimit bounds what the node does of its own accord, and tries again if need be.
	errandLimit = 5 * time.Second
)

// Propose makes a change, at most once, and returns when View shows it. A *layout.Refusal says
// that nothing has changed. After any other error the change may still take effect.
func (c *Control) Propose(ctx context.Context, change layout.Change) error {
	if c.Forgotten() {
		return ErrForgotten
	}
	if s := c.session.Load(); s != nil {
		return s.propose(ctx, change)
	}
	if err := c.lock(ctx); err != nil {
		return err
	}
	if s := c.session.Load(); s != nil {
		c.unlock()
		return s.propose(ctx, change)
	}
	defer c.unlock()
	next := *c.state.Load()
	switch {
	case next.Layout.Cluster != "":
		return ErrNoQuorum
	case change == nil:
		return nil
	}
	var err error
	if next.Layout, err = next.Layout.Apply(change); err != nil {
		return err
	}
	return c.replace(next)
}

// Sync returns once View shows every change that was committed before the call. It costs as
// much as a change, so it is for when a node meets something that it does not know yet.
func (c *Control) Sync(ctx context.Context) error { return c.Propose(ctx, nil) }

func (s *session) propose(ctx context.Context, change layout.Change) (err error) {
	p := proposal{ID: rand.Text()}
	if change != nil {
		if p.Change, err = layout.EncodeChange(change); err != nil {
			return err
		}
	}
	data, err := json.Marshal(p)
	if err != nil {
		return err
	}
	done, cancel := s.machine.await(p.ID)
	defer cancel()
	for {
		attempt, giveUp := context.WithTimeout(ctx, resendAfter)
		leaderChanged := s.leaderChanged.Next()
		go func() {
			if s.submit(attempt, data) != nil && pace.Pause(attempt, retryAfter, nil) {
				giveUp()
			}
		}()
		select {
		case r := <-done:
			time.AfterFunc(retryAfter, giveUp) // The call's connection is kept if it has time to finish.
			if r.Refusal != nil {
				return r.Refusal
			}
			return nil
		case <-leaderChanged:
		case <-attempt.Done():
		case <-s.ctx.Done():
		}
		giveUp()
		if ctx.Err() != nil || s.ctx.Err() != nil {
			return ErrNoQuorum
		}
	}
}

// submit hands a proposal to the leader. The outcome comes through the node's own log.
func (s *session) submit(ctx context.Context, data []byte) error {
	switch leader := s.leader(); leader {
	case "":
		return raft.ErrNotLeader
	case s.self:
		return s.append(data)
	default:
		_, err := s.bus.Call(ctx, leader, proposeService, append([]byte(s.era), data...))
		return err
	}
}

func (s *session) append(data []byte) error {
	if s.raft.State() != raft.Leader {
		return raft.ErrNotLeader
	}
	s.raft.Apply(data, resendAfter)
	return nil
}

func (c *Control) serveProposal(_ context.Context, _ bus.Peer, request []byte) ([]byte, error) {
	s := c.session.Load()
	if s == nil || len(request) < len(s.era) || string(request[:len(s.era)]) != s.era {
		return nil, errors.New("the node is in another generation of the cluster")
	}
	data := request[len(s.era):]
	if _, _, err := parseProposal(data); err != nil {
		return nil, err
	}
	return nil, s.append(data)
}
