package shell

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/sorrel-db/sorrel/internal/remote"
	"github.com/sorrel-db/sorrel/internal/replication/follow"
)

// Pipe sends the input as it is, and counts the replies. Once all is sent, the server may be silent
// for a timeout, or for 0 for ever.
func (s *Session) Pipe(ctx context.Context, timeout time.Duration) error {
	return s.exchange(ctx, func(conn *remote.Conn) error {
		mark := rand.Text() // its echo is the last reply
		sent := make(chan error, 1)
		go func() {
			err := s.feed(conn, mark, timeout)
			if sent <- err; err != nil {
				_ = conn.NetConn().SetReadDeadline(time.Now().Add(time.Second)) // the server may have said why
			}
		}()
		replies, failures, err := s.countReplies(conn, mark)
		if err == nil {
			err = <-sent
			s.Out.Printf("Last reply received from server.\n")
		} else if errors.Is(err, os.ErrDeadlineExceeded) {
			if err = <-sent; err == nil {
				err = fmt.Errorf("no reply for %v; the input may end in the middle of a command", timeout)
			}
		}
		if s.Out.Printf("errors: %d, replies: %d\n", failures, replies); err == nil && failures > 0 {
			return ErrReported
		}
		return err
	})
}

func (s *Session) feed(conn *remote.Conn, mark string, timeout time.Duration) error {
	in := bufio.NewReaderSize(s.In, 256<<10)
	if start, _ := in.Peek(3); string(start) == "\ufeff" {
		_, _ = in.Discard(3) // it is buffered
	}
	if _, err := in.WriteTo(conn.NetConn()); err != nil {
		return err
	}
	s.Out.Printf("All data transferred. Waiting for the last reply...\n")
	_, _ = conn.Writer().WriteString("\r\n") // ends a last inline command
	if conn.Send("ECHO", mark); timeout > 0 {
		conn.SetTimeout(timeout)
		_ = conn.NetConn().SetReadDeadline(time.Now().Add(timeout)) // for the read that is under way
	}
	return conn.Flush()
}

func (s *Session) countReplies(conn *remote.Conn, mark string) (replies, failures int64, _ error) {
	for in := conn.Reader(); ; {
		// Statuses and integers, which nearly all are, only need counting.
		arrived, _ := in.Peek(in.Buffered())
		rest := arrived
		for end := bytes.IndexByte(rest, '\n'); end > 0 && (rest[0] == '+' || rest[0] == ':'); end = bytes.IndexByte(rest, '\n') {
			rest, replies = rest[end+1:], replies+1
		}
		_, _ = in.Discard(len(arrived) - len(rest))
		reply, err := conn.Receive()
		if err != nil || reply.Text == mark {
			return replies, failures, err
		} else if replies++; reply.IsError() {
			failures++
			s.Err.Printf("%s\n", reply.Text)
		}
	}
}

// SaveSnapshot fetches the server's data as an RDB file, which appears only when it is whole. The name
// "-" stands for the output.
func (s *Session) SaveSnapshot(ctx context.Context, name string) error {
	if name == "-" && s.Out.Terminal {
		return errors.New("a snapshot is not for a terminal; name a file or redirect the output")
	} else if name == "-" {
		return s.fetchSnapshot(ctx, s.Out)
	}
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a plain file; use - and redirect the output", name)
	}
	f, err := os.CreateTemp(filepath.Dir(name), filepath.Base(name)+".*.tmp")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	if err := errors.Join(s.fetchSnapshot(ctx, f), f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), name)
}

func (s *Session) fetchSnapshot(ctx context.Context, to io.Writer) error {
	link, err := follow.Dial(ctx, s.Addr, follow.Options{Options: s.Options})
	if err != nil {
		return err
	}
	defer link.Close()
	defer context.AfterFunc(ctx, link.Close)()
	link.SetTimeout(0)
	if _, err := link.Sync("", 0, false); err != nil {
		return err
	}
	file, _, err := link.Snapshot()
	if err != nil {
		return err
	}
	size, err := io.Copy(to, file)
	if err == nil {
		s.Err.Printf("Transfer finished with success after %d bytes\n", size)
	}
	return err
}
