package load

import (
	"crypto/tls"
	"errors"
	"net"
	"syscall"
	"time"

	"github.com/sorrel-db/sorrel/bench/internal/wire"
)

// cipher is TLS as a transformation of bytes, which the driver moves itself. Only the
// handshake uses the connection.
type cipher struct {
	net.Conn
	secured         *tls.Conn
	established     bool
	arrived, sealed []byte
}

func shakeHands(conn net.Conn, cfg *tls.Config) (*cipher, error) {
	c := &cipher{Conn: conn}
	c.secured = tls.Client(c, cfg)
	err := errors.Join(conn.SetDeadline(time.Now().Add(wire.Patience)), c.secured.Handshake())
	c.established = true
	return c, err
}

func (c *cipher) Read(b []byte) (int, error) {
	if !c.established {
		return c.Conn.Read(b)
	} else if len(c.arrived) == 0 {
		return 0, syscall.EAGAIN // temporary, so crypto/tls can go on later
	}
	n := copy(b, c.arrived)
	c.arrived = c.arrived[n:]
	return n, nil
}

func (c *cipher) Write(b []byte) (int, error) {
	if !c.established {
		return c.Conn.Write(b)
	}
	c.sealed = append(c.sealed, b...)
	return len(b), nil
}

// seal returns the records for some bytes. They are good until the next call.
func (c *cipher) seal(plain []byte) ([]byte, error) {
	c.sealed = c.sealed[:0]
	_, err := c.secured.Write(plain)
	return c.sealed, err
}

// open decrypts what has arrived by way of buf, and passes it to take.
func (c *cipher) open(arrived, buf []byte, take func([]byte) error) error {
	for c.arrived = arrived; ; {
		n, err := c.secured.Read(buf)
		if n > 0 {
			err = errors.Join(err, take(buf[:n]))
		} else if errors.Is(err, syscall.EAGAIN) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}
