package wire

import (
	"bytes"
	"fmt"
	"iter"
	"net"
	"strconv"
	"time"
)

// Patience is how long a server may stay silent before it counts as hung.
const Patience = 60 * time.Second

// Append encodes one command onto buf.
func Append(buf []byte, args ...string) []byte {
	buf = appendHeader(buf, '*', len(args))
	for _, arg := range args {
		buf = append(append(appendHeader(buf, '$', len(arg)), arg...), '\r', '\n')
	}
	return buf
}

func appendHeader(buf []byte, kind byte, n int) []byte {
	return append(strconv.AppendInt(append(buf, kind), int64(n), 10), '\r', '\n')
}

// Client is a blocking connection for work that is not timed. After an error
// it can only be closed.
type Client struct {
	*net.TCPConn
}

// Dial connects to a port on the loopback address.
func Dial(port int) (Client, error) {
	conn, err := net.DialTCP("tcp4", nil, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
	return Client{conn}, err
}

// Do sends one command. It returns the content of a status, integer or bulk
// reply, and any other reply as it came.
func (c Client) Do(args ...string) (string, error) {
	raw, err := c.exchange(args)
	if err != nil {
		return "", err
	}
	return content(raw), nil
}

// Strings is like Do, but takes an array apart.
func (c Client) Strings(args ...string) (values []string, err error) {
	raw, err := c.exchange(args)
	if err != nil {
		return nil, err
	}
	if raw[0] == '*' {
		_, raw, _ = bytes.Cut(raw, []byte("\n"))
	}
	frames, err := Split(raw)
	for _, frame := range frames {
		values = append(values, content(frame))
	}
	return values, err
}

func (c Client) exchange(args []string) (raw []byte, err error) {
	if _, err := c.Write(Append(nil, args...)); err != nil {
		return nil, err
	}
	if err := c.await(1, make([]byte, 4096), func(p []byte) { raw = append(raw, p...) }); err != nil {
		return nil, fmt.Errorf("%s: %w", args[0], err)
	}
	return raw, nil
}

func content(raw []byte) string {
	switch raw[0] {
	case '+', ':':
		raw = raw[1:]
	case '$':
		_, raw, _ = bytes.Cut(raw, []byte("\n"))
	}
	return string(bytes.TrimSuffix(raw, []byte("\r\n")))
}

// Pipe sends batches of encoded commands, each with its number of replies, and
// waits for all of the replies. The server works on one batch while the next is
// being made, so the replies to a batch must fit in its output buffer.
func (c Client) Pipe(batches iter.Seq2[[]byte, int]) error {
	buf := make([]byte, 64<<10)
	owed := 0
	for batch, replies := range batches {
		if err := c.await(owed, buf, func([]byte) {}); err != nil {
			return err
		}
		if err := c.SetWriteDeadline(time.Now().Add(Patience)); err != nil {
			return err
		}
		if _, err := c.Write(batch); err != nil {
			return err
		}
		owed = replies
	}
	if err := c.SetWriteDeadline(time.Time{}); err != nil {
		return err
	}
	return c.await(owed, buf, func([]byte) {})
}

func (c Client) await(frames int, buf []byte, seen func([]byte)) error {
	var s Scanner
	for frames > 0 {
		if err := c.SetReadDeadline(time.Now().Add(Patience)); err != nil {
			return err
		}
		n, err := c.Read(buf)
		if err != nil {
			return err
		}
		seen(buf[:n])
		if n, err = s.Scan(buf[:n]); err != nil {
			return err
		}
		frames -= n
	}
	return nil
}
