package streams

import (
	"bytes"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/stream"
)

const (
	errZeroID    = resp.Error("ERR The ID specified in XADD must be greater than 0-0")
	errSmallID   = resp.Error("ERR The ID specified in XADD is equal or smaller than the target stream top item")
	errExhausted = resp.Error("ERR The stream has exhausted the last possible ID, unable to add more items")
	errHugeEntry = resp.Error("ERR Elements are too large to be stored")

	errAddedNegative   = resp.Error("ERR entries_added must be positive")
	errAddedTooFew     = resp.Error("ERR The entries_added specified in XSETID is smaller than the target stream length")
	errBelowNewDeleted = resp.Error("ERR The ID specified in XSETID is smaller than the provided max_deleted_entry_id")
	errBelowDeleted    = resp.Error("ERR The ID specified in XSETID is smaller than current max_deleted_entry_id")
	errBelowTop        = resp.Error("ERR The ID specified in XSETID is smaller than the target stream top item")
)

// addition is a parsed XADD.
type addition struct {
	trimming
	message
	onlyExisting   bool
	id             stream.ID
	autoMs, autoID bool // "*"; "*" or "ms-*"
	fields         [][]byte
}

func (a *addition) parse(c *engine.Call) error {
	p := c.Parse(2)
	for found := false; !found && p.More(); {
		switch {
		case !startsWithLetter(c.Args[p.Index()]):
			a.takeID(&p)
			found = true
		case p.Word("NOMKSTREAM"):
			a.onlyExisting = true
		case !a.trimming.option(&p) && !a.message.option(c, &p):
			p.Fail(errID)
		}
	}
	a.trimming.finish(c, &p, false)
	a.fields = p.Take(p.Left())
	switch {
	case p.Err() != nil:
		return p.Err()
	case len(a.fields) == 0 || len(a.fields)%2 != 0:
		return engine.WrongArity(c.Command())
	case !a.autoID && a.id.IsZero():
		return errZeroID
	}
	return nil
}

func startsWithLetter(arg []byte) bool { return len(arg) > 0 && arg[0] >= 'A' }

func (a *addition) takeID(p *engine.Parser) {
	arg := p.Bytes()
	if a.autoMs = isChar(arg, '*'); a.autoMs {
		a.autoID = true
		return
	}
	var ok bool
	if arg, a.autoID = bytes.CutSuffix(arg, []byte("-*")); a.autoID && bytes.IndexByte(arg, '-') >= 0 {
		p.Fail(errID)
	}
	a.id, ok = parseID(arg, 0)
	p.Require(ok, errID)
	p.Require(a.producer == nil || a.replayed, errDedupNeedsAutoID)
}

// chooseID returns the ID of the entry that follows last.
func (a *addition) chooseID(last stream.ID, now int64) (stream.ID, error) {
	next, ok := last.Next()
	id := a.id
	if a.autoMs {
		id.Ms = uint64(now)
	}
	if a.autoMs && id.Ms <= last.Ms || a.autoID && id.Ms == last.Ms && next.Ms == last.Ms {
		id = next
	}
	size := 0
	for _, field := range a.fields {
		size += len(field)
	}
	switch {
	case !ok:
		return id, errExhausted
	case !last.Less(id):
		return id, errSmallID
	case size > stream.MaxEntryBytes:
		return id, errHugeEntry
	}
	return id, nil
}

func xadd(c *engine.Call) error {
	var a addition
	if err := a.parse(c); err != nil {
		return err
	}
	k, err := c.Write(1, stream.Type)
	if err != nil {
		return err
	}
	var last stream.ID
	if k.Exists() {
		if a.producer != nil && a.answerDuplicate(k) {
			return nil
		}
		last = stream.Open(&k.Record).Marks().Last
	} else if a.onlyExisting {
		c.Reply.Null()
		return nil
	}
	id, err := a.chooseID(last, c.Now())
	if err != nil {
		return err
	}
	s, settings := ensure(k), c.Config()
	s.Append(id, a.fields, stream.Limits{Entries: settings.StreamNodeMaxEntries, Bytes: settings.StreamNodeMaxBytes})
	if a.producer != nil {
		remember(k, s, stream.Receipt{Producer: a.producer, Message: a.name(c), ID: id})
	}
	k.Changed(config.EventStream, "xadd")
	removed, through := a.apply(s)
	if removed > 0 {
		k.Notify(config.EventStream, "xtrim")
	}
	if c.Journaling() {
		e := c.Journal("XADD").Bytes(k.Name).Bytes(a.message.args...)
		if removed > 0 {
			a.trimming.journal(e, through)
		}
		journalID(e, id).Bytes(a.fields...)
	}
	writeID(&c.Reply, id)
	return nil
}

// ensure returns the key's stream for changing. It creates one if there is none.
func ensure(k *engine.Key) stream.Stream {
	if k.Exists() {
		return stream.Edit(&k.Record)
	}
	k.Ensure(stream.Type)
	s, settings := stream.Edit(&k.Record), k.Call().Config()
	s.SetDedupLimits(stream.DedupLimits{Seconds: uint32(settings.StreamIDMPDuration), PerProducer: uint32(settings.StreamIDMPMaxSize)})
	return s
}

// existing opens the stream at an index of the arguments, and fails if there is none.
func existing(c *engine.Call, index int, mode engine.Mode) (*engine.Key, stream.Stream, error) {
	k, s, err := open(c, index, mode)
	if err == nil && !k.Exists() {
		err = engine.ErrNoSuchKey
	}
	return k, s, err
}

// open opens the stream at an index of the arguments. The Stream is good only if the key exists.
func open(c *engine.Call, index int, mode engine.Mode) (k *engine.Key, s stream.Stream, err error) {
	switch k = c.Open(index, mode); {
	case !k.Exists():
	case !k.Is(stream.Type):
		err = engine.ErrWrongType
	case mode == engine.ForReading:
		s = stream.Open(&k.Record)
	default:
		s = stream.Edit(&k.Record)
	}
	return k, s, err
}

func xsetid(c *engine.Call) error {
	p := c.Parse(2)
	last, added := takeID(&p), int64(-1)
	var deleted stream.ID
	for p.More() {
		switch {
		case p.Option("ENTRIESADDED"):
			added = p.Int()
			p.Require(added >= 0, errAddedNegative)
		case p.Option("MAXDELETEDID"):
			deleted = takeID(&p)
			p.Require(!last.Less(deleted), errBelowNewDeleted)
		default:
			p.Fail(engine.ErrSyntax)
		}
	}
	if err := p.Err(); err != nil {
		return err
	}
	k, s, err := existing(c, 1, engine.ForWriting)
	if err != nil {
		return err
	}
	marks := s.Marks()
	switch {
	case last.Less(marks.MaxDeleted):
		return errBelowDeleted
	case last.Less(newest(s)):
		return errBelowTop
	case added >= 0 && added < int64(s.Len()):
		return errAddedTooFew
	}
	if marks.Last = last; added >= 0 {
		marks.Added = uint64(added)
	}
	if !deleted.IsZero() {
		marks.MaxDeleted = deleted
	}
	s.SetMarks(marks)
	changedQuietly(k, "xsetid")
	c.Reply.OK()
	return nil
}

// newest returns the ID of the newest entry, or zero if there is none.
func newest(s stream.Stream) stream.ID {
	var it stream.Iter
	if it.SeekBack(s, stream.MaxID()); !it.Valid() {
		return stream.ID{}
	}
	return it.ID()
}

// changedQuietly says that something other than a stream's entries has changed.
func changedQuietly(k *engine.Key, event string) {
	k.Call().Changed()
	k.Notify(config.EventStream, event)
}
