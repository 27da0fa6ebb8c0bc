// Package follow is the replica's end of Redis's replication protocol: the handshake, the snapshot
// and the stream of commands, as bytes. It applies nothing. Replication calls it, and so may
// whatever else wants a copy of a running server's data.
//
//	link := Dial
//	start := link.Sync
//	if start.Full: read link.Snapshot to its end
//	link.Ack, now and at least once a second
//	link.Stream
package follow

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sorrel-db/sorrel/internal/journal"
	"github.com/sorrel-db/sorrel/internal/remote"
)

// The options of REPLCONF, and the word after FULLRESYNC, that only Sorrel knows.
const (
	// NodeOption announces a node's ID. A primary that accepts it sends its stream in frames.
	NodeOption = "sorrel-node"
	// TermOption names the term in which the primary has to lead.
	TermOption = "sorrel-term"
	// MessageOption carries a control message to the primary.
	MessageOption = "sorrel-message"
	// CoveredWord says that the primary's history includes all that the replica has.
	CoveredWord = "covered"
)

const (
	// valkeyVersion is what a Valkey primary has to hear before it sends deadlines of hash fields.
	valkeyVersion = "9.0.0"
	drainTimeout  = time.Second
)

// Options say how to reach a primary, and what to tell it.
type Options struct {
	remote.Options
	// IP, if not empty, and Port are where the primary says that this replica is.
	IP   string
	Port int
	// NodeID, if not empty, is announced to a Sorrel primary.
	NodeID string
	// Term, if not empty, has the link fail unless the primary knows of terms.
	Term string
}

// Link is a connection to a primary. One goroutine reads it; any may call the methods that send,
// Drain and Close.
type Link struct {
	// OnMessage, if not nil, is given the primary's control messages during Stream. It does not keep them.
	OnMessage func(message []byte)

	conn    *remote.Conn
	framed  bool
	sending sync.Mutex
}

// Dial connects, logs in and introduces the replica. The context bounds only that.
func Dial(ctx context.Context, address string, o Options) (*Link, error) {
	conn, err := remote.Dial(ctx, address, o.Options)
	if err != nil {
		return nil, err
	}
	l := &Link{conn: conn}
	defer context.AfterFunc(ctx, l.Close)()
	if err := l.introduce(o); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// introduce passes over refusals: a primary need not know every option, and one that wants a
// password says so again at PSYNC.
func (l *Link) introduce(o Options) (err error) {
	tell := func(args ...string) (accepted bool) {
		var reply remote.Reply
		if err == nil {
			reply, err = l.conn.Do(append([]string{"REPLCONF"}, args...)...)
		}
		return err == nil && !reply.IsError()
	}
	if tell("listening-port", strconv.Itoa(o.Port)); o.IP != "" {
		tell("ip-address", o.IP)
	}
	tell("capa", "eof", "capa", "psync2")
	if l.framed = o.NodeID != "" && tell(NodeOption, o.NodeID); !l.framed {
		tell("version", valkeyVersion)
	}
	if o.Term != "" && !tell(TermOption, o.Term) && err == nil {
		err = errors.New("the primary is not Sorrel, or wants a password: see masterauth")
	}
	return err
}

// Start is where the stream begins.
type Start struct {
	// ID names the primary's history, and Position is the offset in it.
	ID       string
	Position int64
	// Full says that a snapshot comes first.
	Full bool
	// Covered says that the primary is known to have all that the replica has.
	Covered bool
}

// Sync asks for the stream from a position of a history on or, for an empty ID, for a snapshot.
// With takeOver, it also asks a replica to become the primary.
func (l *Link) Sync(id string, position int64, takeOver bool) (Start, error) {
	request := []string{"PSYNC", id, strconv.FormatInt(position+1, 10)}
	if id == "" {
		request = []string{"PSYNC", "?", "-1"}
	}
	if takeOver {
		request = append(request, "FAILOVER")
	}
	l.conn.Send(request...)
	if err := l.conn.Flush(); err != nil {
		return Start{}, err
	}
	line, err := readLine(l.conn.Reader())
	if err != nil {
		return Start{}, err
	}
	return parseStart(line, id, position)
}

func parseStart(line, id string, position int64) (Start, error) {
	switch words := strings.Fields(line); {
	case len(words) >= 3 && words[0] == "+FULLRESYNC" && journal.IsHistoryID(words[1]):
		if at, err := strconv.ParseUint(words[2], 10, 62); err == nil {
			covered := words[1] == id && int64(at) >= position || len(words) > 3 && words[3] == CoveredWord
			return Start{ID: words[1], Position: int64(at), Full: true, Covered: covered}, nil
		}
	case id == "":
	case len(words) == 1 && words[0] == "+CONTINUE":
		return Start{ID: id, Position: position, Covered: true}, nil
	case len(words) == 2 && words[0] == "+CONTINUE" && journal.IsHistoryID(words[1]):
		return Start{ID: words[1], Position: position, Covered: true}, nil
	}
	return Start{}, fmt.Errorf("the answer to PSYNC is %.80q", line)
}

func (l *Link) send(args ...string) error {
	l.sending.Lock()
	defer l.sending.Unlock()
	l.conn.Send(args...)
	return l.conn.Flush()
}

// Ack tells the primary how far the stream has been applied and, unless that is negative, synced to
// disk. A failure to send is no reason to stop reading: what a dead primary has sent is still there.
func (l *Link) Ack(position, synced int64) error {
	if synced < 0 {
		return l.send("REPLCONF", "ACK", strconv.FormatInt(position, 10))
	}
	return l.send("REPLCONF", "ACK", strconv.FormatInt(position, 10), "FACK", strconv.FormatInt(synced, 10))
}

// KeepAlive tells the primary that the replica is there, and nothing else.
func (l *Link) KeepAlive() error {
	l.sending.Lock()
	defer l.sending.Unlock()
	_ = l.conn.Writer().WriteByte('\n') // Flush reports it
	return l.conn.Flush()
}

// ErrNoMessages is the error for a control message that the other end cannot take.
var ErrNoMessages = errors.New("the other server is not Sorrel, or the message is too long")

// Send sends a control message.
func (l *Link) Send(message []byte) error {
	if !l.framed || len(message) > MaxMessageBytes {
		return ErrNoMessages
	}
	return l.send("REPLCONF", MessageOption, string(message))
}

// SetTimeout changes how long the primary may be silent.
func (l *Link) SetTimeout(d time.Duration) { l.conn.SetTimeout(d) }

// Addresses returns those of the two ends.
func (l *Link) Addresses() (local, primary string) {
	return l.conn.NetConn().LocalAddr().String(), l.conn.NetConn().RemoteAddr().String()
}

func (l *Link) socket() net.Conn {
	if secured, ok := l.conn.NetConn().(*tls.Conn); ok {
		return secured.NetConn()
	}
	return l.conn.NetConn()
}

// Drain has reading end after what has arrived already, or within a second. It does not wait.
func (l *Link) Drain() {
	if tcp, ok := l.socket().(interface{ CloseRead() error }); !ok || tcp.CloseRead() != nil {
		// The primary has gone, in which case the end comes by itself.
		_ = l.socket().SetWriteDeadline(time.Now())
	}
	time.AfterFunc(drainTimeout, l.Close)
}

// Close ends the link at once.
func (l *Link) Close() { _ = l.socket().Close() }
