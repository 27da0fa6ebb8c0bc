// Package limit is the server that stores nothing. It finds the end of each
// command and answers with a recorded reply, which shows how fast the kernel
// and the load generator allow any server to be. Only the bench command runs it.
package limit

import (
	"bytes"
	"os"
	"syscall"

	"github.com/sorrel-db/sorrel/bench/internal/poll"
	"github.com/sorrel-db/sorrel/bench/internal/wire"
)

// Script says what the server sends.
type Script struct {
	// Replies answer each connection's commands in turn, over and over.
	Replies [][]byte
	// The first Subscribers connections each receive Message for every command.
	Subscribers int
	Message     []byte
}

// tape is a cycle of output, repeated so that a long run of it is one slice.
// Sending from it copies nothing in user space.
type tape struct {
	bytes  []byte
	period int
}

func newTape(cycle []byte) tape {
	const runBytes = 1 << 20
	return tape{bytes.Repeat(cycle, 2+runBytes/max(1, len(cycle))), len(cycle)}
}

type conn struct {
	socket   poll.Socket
	scanner  wire.Scanner
	tape     tape
	position int // in the tape's cycle
	owed     int // bytes not yet sent
	reply    int // index of the next reply
}

type server struct {
	script            Script
	replies, messages tape
	conns             []*conn // by ID; nil once closed
	buf               []byte
}

const listenerID = -1

// Serve takes over a listening TCP socket and answers until the last connection closes.
func Serve(listener *os.File, script Script) error {
	set, err := poll.New()
	if err != nil {
		return err
	}
	defer set.Close()
	door, err := set.Add(listener, listenerID)
	if err != nil {
		return err
	}
	defer door.Close()
	if err := listener.Close(); err != nil {
		return err
	}
	s := server{
		script: script, buf: make([]byte, 256<<10),
		replies: newTape(bytes.Join(script.Replies, nil)), messages: newTape(script.Message),
	}
	for open := 0; open > 0 || len(s.conns) == 0; {
		events, err := set.Ready(true)
		if err != nil {
			return err
		}
		commands := 0
		for _, event := range events {
			if event.Fd == listenerID {
				if err := s.accept(&door); err != nil {
					return err
				}
				open++
				continue
			}
			n, err := s.serve(s.conns[event.Fd], event.Events)
			if commands += n; err != nil {
				s.conns[event.Fd].socket.Close()
				s.conns[event.Fd] = nil
				open--
			}
		}
		s.publish(commands)
	}
	return nil
}

func (s *server) accept(door *poll.Socket) error {
	socket, err := door.Accept(len(s.conns))
	if err != nil {
		return err
	}
	c := &conn{socket: socket, tape: s.replies}
	if len(s.conns) < s.script.Subscribers {
		c.tape = s.messages
	}
	s.conns = append(s.conns, c)
	return nil
}

func (s *server) serve(c *conn, events uint32) (commands int, err error) {
	if events != syscall.EPOLLOUT {
		n, err := c.socket.Read(s.buf)
		if err != nil {
			return 0, err
		}
		if commands, err = c.scanner.Scan(s.buf[:n]); err != nil {
			return 0, err
		}
	}
	for range commands {
		c.owed += len(s.script.Replies[c.reply])
		if c.reply++; c.reply == len(s.script.Replies) {
			c.reply = 0
		}
	}
	return commands, c.flush()
}

func (s *server) publish(messages int) {
	if messages == 0 {
		return
	}
	for _, c := range s.conns[:min(s.script.Subscribers, len(s.conns))] {
		if c != nil {
			c.owed += messages * c.tape.period
			_ = c.flush() // A broken connection is closed when the set reports it.
		}
	}
}

func (c *conn) flush() error {
	for c.owed > 0 {
		run := c.tape.bytes[c.position:min(c.position+c.owed, len(c.tape.bytes))]
		n, err := c.socket.Write(run)
		c.owed -= n
		c.position = (c.position + n) % c.tape.period
		if err != nil || n < len(run) {
			return err
		}
	}
	return nil
}
