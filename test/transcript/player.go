package transcript

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/sorrel-db/sorrel/test/client"
)

const pollInterval = 2 * time.Millisecond

var blockedClients = regexp.MustCompile(`(?m)^blocked_clients:(\d+)`)

// player runs steps against one server in one protocol.
type player struct {
	addr     string
	protocol int
	password string
	conns    map[string]*client.Conn // Opened on first use.
	blocked  map[*client.Conn]bool   // Those whose blocking command's reply is unread.
	observer *client.Conn            // Polls INFO.
}

func newPlayer(addr string, protocol int, serverArgs []string) *player {
	p := &player{addr: addr, protocol: protocol, conns: map[string]*client.Conn{}, blocked: map[*client.Conn]bool{}}
	if i := slices.Index(serverArgs, "--requirepass"); i >= 0 && i+1 < len(serverArgs) {
		p.password = serverArgs[i+1]
	}
	return p
}

func (p *player) close() {
	for _, conn := range p.conns {
		conn.Close()
	}
	if p.observer != nil {
		p.observer.Close()
	}
}

// play runs one step and returns the renderings of its replies.
func (p *player) play(s *step) ([]string, error) {
	conn := p.conns[s.conn]
	if conn == nil {
		var err error
		if conn, err = client.Dial(p.addr, p.protocol); err != nil {
			return nil, err
		}
		p.conns[s.conn] = conn
	}
	switch s.action {
	case actClose, actClosed:
		return nil, p.disconnect(s, conn)
	case actUntil:
		want := expectation{reply: s.until}.in(p.protocol)
		return nil, poll(func() (string, string, error) {
			got, err := p.exchange(s, conn, 1)
			if err != nil {
				return "", "", err
			}
			return got[0], want, nil
		})
	}
	replies, err := p.exchange(s, conn, s.replies)
	if err != nil || s.action != actBlock {
		return replies, err
	}
	p.blocked[conn] = true
	if err := p.awaitBlocked(); err != nil {
		return nil, err
	}
	if !conn.Quiet(time.Millisecond) {
		reply, err := conn.Receive()
		return nil, errors.Join(fmt.Errorf("the command did not block: got %v", reply), err)
	}
	return replies, nil
}

func (p *player) exchange(s *step, conn *client.Conn, count int) ([]string, error) {
	if len(s.payload) > 0 {
		if _, err := conn.Write(s.payload); err != nil {
			return nil, err
		}
	}
	var replies []string
	for range count {
		reply, err := conn.Receive()
		if err != nil {
			return nil, fmt.Errorf("reply %d of %d: %w", len(replies)+1, count, err)
		}
		delete(p.blocked, conn)
		replies = append(replies, s.rule.Normalize(reply).String())
	}
	return replies, nil
}

func (p *player) disconnect(s *step, conn *client.Conn) error {
	if s.action == actClosed {
		if err := conn.ExpectClosed(); err != nil {
			return err
		}
	}
	conn.Close()
	delete(p.conns, s.conn)
	if !p.blocked[conn] {
		return nil
	}
	delete(p.blocked, conn)
	return p.awaitBlocked()
}

// awaitBlocked waits until the server counts as blocked just the connections that have no answer yet.
// It looks at the connections first: one that is served in between then only causes another round.
func (p *player) awaitBlocked() error {
	if p.observer == nil {
		var err error
		if p.observer, err = client.Dial(p.addr, 2); err != nil {
			return err
		}
		if p.password != "" {
			if _, err := p.observer.Call("AUTH", p.password); err != nil {
				return err
			}
		}
	}
	return poll(func() (string, string, error) {
		waiting := 0
		for conn := range p.blocked {
			if conn.Quiet(time.Millisecond) {
				waiting++
			}
		}
		info, err := p.observer.Call("INFO", "clients")
		return blockedClients.FindString(info.Text), "blocked_clients:" + strconv.Itoa(waiting), err
	})
}

func poll(try func() (got, want string, err error)) error {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for deadline := time.Now().Add(client.DefaultTimeout); ; <-ticker.C {
		got, want, err := try()
		if err != nil || got == want {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("still %s after %v, want %s", got, client.DefaultTimeout, want)
		}
	}
}
