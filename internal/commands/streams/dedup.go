package streams

import (
	"cmp"
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/stream"
)

const (
	errDedupNeedsAutoID = resp.Error("ERR syntax error, IDMP/IDMPAUTO can be used only with auto-generated IDs")
	errDedupTwice       = resp.Error("ERR syntax error, IDMP/IDMPAUTO specified multiple times")
	errAutoNoProducer   = resp.Error("ERR syntax error, IDMPAUTO requires a non-empty producer ID")
	errDedupNoProducer  = resp.Error("ERR syntax error, IDMP requires a non-empty producer ID")
	errDedupNoMessage   = resp.Error("ERR syntax error, IDMP requires a non-empty idempotent ID")

	errNoProducer    = resp.Error("ERR producer ID must be non-empty")
	errNoMessage     = resp.Error("ERR idempotent ID must be non-empty")
	errNoSuchMessage = resp.Error("ERR No such message in stream")
	errOtherReceipt  = resp.Error("ERR IID already exists for this producer with a different stream ID")

	errNoSetting     = resp.Error("ERR At least one parameter must be specified")
	errDurationTwice = resp.Error("ERR IDMP-DURATION specified multiple times")
	errDurationRange = resp.Error("ERR IDMP-DURATION must be between 1 and 86400 seconds")
	errMaxSizeTwice  = resp.Error("ERR IDMP-MAXSIZE specified multiple times")
	errMaxSizeRange  = resp.Error("ERR IDMP-MAXSIZE must be between 1 and 10000 entries")

	maxDedupSeconds     = 86400
	maxDedupPerProducer = 10000
)

// message is XADD's IDMP or IDMPAUTO option.
type message struct {
	args     [][]byte // the option as it was sent
	producer []byte   // nil without the option
	given    []byte   // the message's name; nil while IDMPAUTO has yet to derive it
	replayed bool
}

// option takes the next option if it is one of these.
func (m *message) option(c *engine.Call, p *engine.Parser) bool {
	from := p.Index()
	auto := p.Option("IDMPAUTO")
	if !auto && (p.Left() < 3 || !p.Word("IDMP")) {
		return false
	}
	p.Require(m.producer == nil, errDedupTwice)
	if m.producer = p.Bytes(); auto {
		p.Require(len(m.producer) > 0, errAutoNoProducer)
	} else {
		m.given = p.Bytes()
		p.Require(len(m.producer) > 0, errDedupNoProducer)
		p.Require(len(m.given) > 0, errDedupNoMessage)
	}
	m.args, m.replayed = c.Args[from:p.Index()], c.Repeating()
	return true
}

// name returns the name of the message. For IDMPAUTO that is the sum of the fields' hashes,
// which their order does not change.
func (a *addition) name(c *engine.Call) []byte {
	if a.given == nil {
		var hi, lo uint64
		for i := 0; i < len(a.fields); i += 2 {
			h := xxh3.Hash128Seed(a.fields[i+1], xxh3.Hash(a.fields[i]))
			hi, lo = hi+h.Hi, lo+h.Lo
		}
		c.Scratch = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(c.Scratch[:0], lo), hi)
		a.given = c.Scratch
	}
	return a.given
}

// answerDuplicate replies with the original's ID if the message has come before, and reports
// whether it has. Receipts expire on each server's own clock, so a journal says which it was:
// an added message has its ID there, and a duplicate keeps its "*".
func (a *addition) answerDuplicate(k *engine.Key) bool {
	c, s := k.Call(), stream.Edit(&k.Record)
	id, duplicate := s.Recall(a.producer, a.name(c))
	if a.replayed {
		duplicate = a.autoMs
	}
	if duplicate {
		counts := s.Dedup().DedupCounts
		counts.Duplicates++
		s.SetDedupCounts(counts)
		c.Changed()
		writeID(&c.Reply, id)
	}
	return duplicate
}

func remember(k *engine.Key, s stream.Stream, receipt stream.Receipt) {
	s.Remember(receipt)
	k.Schedule(s.Due())
}

func xidmprecord(c *engine.Call) error {
	id, ok := parseID(c.Args[4], 0)
	if !ok {
		return errID
	}
	receipt := stream.Receipt{Producer: c.Args[2], Message: c.Args[3], ID: id}
	k, s, err := existing(c, 1, engine.ForWriting)
	switch {
	case len(receipt.Producer) == 0:
		return errNoProducer
	case len(receipt.Message) == 0:
		return errNoMessage
	case err != nil:
		return err
	case !s.Has(id):
		return errNoSuchMessage
	}
	if known, ok := s.Recall(receipt.Producer, receipt.Message); !ok || c.Repeating() {
		remember(k, s, receipt)
		c.Changed()
	} else if known != id {
		return errOtherReceipt
	}
	c.Reply.OK()
	return nil
}

func xcfgset(c *engine.Call) error {
	_, s, err := existing(c, 1, engine.ForWriting)
	if err != nil {
		return err
	}
	p := c.Parse(2)
	p.Require(p.More(), errNoSetting)
	var seconds, size int64
	for p.More() {
		switch {
		case p.Option("IDMP-DURATION"):
			p.Require(seconds == 0, errDurationTwice)
			seconds = p.Int()
			p.Require(seconds >= 1 && seconds <= maxDedupSeconds, errDurationRange)
		case p.Option("IDMP-MAXSIZE"):
			p.Require(size == 0, errMaxSizeTwice)
			size = p.Int()
			p.Require(size >= 1 && size <= maxDedupPerProducer, errMaxSizeRange)
		default:
			p.Fail(engine.ErrSyntax)
		}
	}
	if err := p.Err(); err != nil {
		return err
	}
	old := s.Dedup().DedupLimits
	limits := stream.DedupLimits{Seconds: cmp.Or(uint32(seconds), old.Seconds), PerProducer: cmp.Or(uint32(size), old.PerProducer)}
	if limits != old {
		s.SetDedupLimits(limits)
		c.Changed()
	}
	c.Reply.OK()
	return nil
}
