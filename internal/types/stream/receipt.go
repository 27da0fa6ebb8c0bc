package stream

import (
	"iter"
	"math"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/types/btree"
)

// A Receipt says which entry a producer's message became, so that sending the message again
// adds nothing. It is kept for a time after that in the entry's ID.
type Receipt struct {
	Producer, Message []byte
	ID                ID
}

// DedupLimits say how long receipts are kept, and how many of each producer.
type DedupLimits struct{ Seconds, PerProducer uint32 }

// DedupCounts count the receipts that were ever issued, and the messages that came again.
type DedupCounts struct{ Added, Duplicates uint64 }

// Dedup sums up a stream's receipts.
type Dedup struct {
	DedupLimits
	DedupCounts
	Producers, Receipts int
}

type receiptState struct {
	DedupCounts
	clock     uint64     // numbers both producers and receipts
	producers btree.Tree // by name; the payload is a producer
	messages  btree.Tree // by producer number and message; the payload is a receipt
	queues    btree.Tree // by producer number, then stamp and message as one key
	// visits has each producer's name once, under a time no later than its oldest receipt's.
	visits btree.Tree
}

func (r *receiptState) trees() []*btree.Tree {
	return []*btree.Tree{&r.producers, &r.messages, &r.queues, &r.visits}
}

type producer struct{ number, receipts uint64 }

type receipt struct {
	id    ID
	stamp uint64
}

// receipts is a handle on a stream's receipts.
type receipts struct {
	mem *arena.Mem
	*receiptState
}

func (s Stream) readReceipts() receipts {
	if s.root.receipts == 0 {
		return receipts{s.mem, new(receiptState)}
	}
	return receipts{s.mem, arena.As[receiptState](s.mem.Read(s.root.receipts))}
}

func (s Stream) editReceipts() receipts {
	if s.root.receipts == 0 {
		ref, b := s.mem.Alloc(arena.SizeOf[receiptState]())
		clear(b)
		s.root.receipts = ref
	}
	return receipts{s.mem, arena.As[receiptState](s.mem.Write(s.root.receipts))}
}

// Dedup returns the limits and counts of the receipts.
func (s Stream) Dedup() Dedup {
	d := Dedup{DedupLimits: s.root.limits}
	if s.root.receipts != 0 {
		r := s.readReceipts()
		d.DedupCounts, d.Producers, d.Receipts = r.DedupCounts, r.producers.Len(), r.messages.Len()
	}
	return d
}

// SetDedupLimits sets the limits, which are zero at first, and forgets all receipts.
func (s Stream) SetDedupLimits(limits DedupLimits) {
	counts := s.Dedup().DedupCounts
	if s.root.receipts != 0 {
		walkState(s.mem, s.root.receipts, cursor{}, arena.Visiting(s.mem.Free), (*receiptState).trees)
	}
	s.root.receipts, s.root.limits = 0, limits
	s.SetDedupCounts(counts)
	s.noteDue()
}

// SetDedupCounts sets the counts.
func (s Stream) SetDedupCounts(counts DedupCounts) {
	if counts != s.Dedup().DedupCounts {
		s.editReceipts().DedupCounts = counts
	}
}

// Recall returns the ID on the receipt for a producer's message, and whether there is one.
func (s Stream) Recall(name, message []byte) (ID, bool) {
	r := s.readReceipts()
	var it btree.Iter
	if it.Open(s.mem, r.producers); !it.Seek(prefix(name), name) {
		return ID{}, false
	}
	found, ok := r.find(arena.As[producer](it.Payload()).number, message)
	return found.id, ok
}

func (r receipts) find(number uint64, message []byte) (receipt, bool) {
	var it btree.Iter
	if it.Open(r.mem, r.messages); !it.Seek(number, message) {
		return receipt{}, false
	}
	return *arena.As[receipt](it.Payload()), true
}

// Remember issues a receipt, in place of any for the same message. If the producer then has
// too many, its oldest goes.
func (s Stream) Remember(issued Receipt) {
	r := s.editReceipts()
	var payload [24]byte
	p := r.producer(issued.Producer)
	if p == nil {
		r.clock++
		*arena.As[producer](payload[:]) = producer{number: r.clock}
		r.producers.Insert(s.mem, prefix(issued.Producer), issued.Producer, payload[:16])
		r.visits.Insert(s.mem, issued.ID.Ms, issued.Producer, nil)
		s.noteDue()
		p = r.producer(issued.Producer)
	}
	var buf [64]byte
	if old, ok := r.find(p.number, issued.Message); ok {
		r.forget(p, queueKey(buf[:0], old.stamp, issued.Message))
	}
	r.clock++
	*arena.As[receipt](payload[:]) = receipt{issued.ID, r.clock}
	r.messages.Insert(s.mem, p.number, issued.Message, payload[:])
	r.queues.Insert(s.mem, p.number, queueKey(buf[:0], r.clock, issued.Message), nil)
	r.Added++
	if p.receipts++; p.receipts > uint64(max(s.root.limits.PerProducer, 1)) {
		r.forget(p, r.oldest(p))
	}
}

func queueKey(buf []byte, stamp uint64, message []byte) []byte {
	key := sortable(stamp)
	return append(append(buf, key[:]...), message...)
}

// producer returns a producer for writing, or nil if there is none with that name.
func (r receipts) producer(name []byte) *producer {
	var it btree.Iter
	if it.Open(r.mem, r.producers); !it.Seek(prefix(name), name) {
		return nil
	}
	return arena.As[producer](it.EditPayload())
}

// oldest returns the key in the queues of a producer's oldest receipt.
func (r receipts) oldest(p *producer) []byte {
	var it btree.Iter
	it.Open(r.mem, r.queues)
	it.Seek(p.number, nil)
	return it.Key()
}

func (r receipts) forget(p *producer, key []byte) {
	r.messages.Delete(r.mem, p.number, key[8:])
	r.queues.Delete(r.mem, p.number, key)
	p.receipts--
}

// expiry returns the last moment at which a receipt from a time is kept.
func (s Stream) expiry(ms uint64) int64 {
	return int64(min(ms, math.MaxInt64/2)) + int64(s.root.limits.Seconds)*1000 + 1
}

func (s Stream) receiptsDue() int64 {
	if s.root.receipts == 0 {
		return 0
	}
	var it btree.Iter
	it.Open(s.mem, s.readReceipts().visits)
	if it.SeekRank(0); !it.Valid() {
		return 0
	}
	return s.expiry(it.Number())
}

// Expire forgets up to limit receipts whose time has passed, each producer's in the order of
// their issue.
func (s Stream) Expire(now int64, limit int) {
	var name []byte
	for due := s.receiptsDue(); due != 0 && due < now && limit > 0; due = s.receiptsDue() {
		r := s.editReceipts()
		var it btree.Iter
		it.Open(s.mem, r.visits)
		it.SeekRank(0)
		name = append(name[:0], it.Key()...)
		r.visits.DeleteRange(s.mem, 0, 1)
		p := r.producer(name)
		for ; p.receipts > 0; limit-- {
			key := r.oldest(p)
			if oldest, _ := r.find(p.number, key[8:]); limit == 0 || s.expiry(oldest.id.Ms) >= now {
				r.visits.Insert(s.mem, oldest.id.Ms, name, nil)
				break
			}
			r.forget(p, key)
		}
		if p.receipts == 0 {
			r.producers.Delete(s.mem, prefix(name), name)
		}
	}
	s.noteDue()
}

// Receipts yields the receipts by the name of their producer, and then in the order of their
// issue.
func (s Stream) Receipts() iter.Seq[Receipt] {
	return func(yield func(Receipt) bool) {
		r := s.readReceipts()
		var names, queue btree.Iter
		names.Open(s.mem, r.producers)
		queue.Open(s.mem, r.queues)
		for names.SeekRank(0); names.Valid(); names.Next() {
			number := arena.As[producer](names.Payload()).number
			for queue.Seek(number, nil); queue.Valid() && queue.Number() == number; queue.Next() {
				message := queue.Key()[8:]
				if found, _ := r.find(number, message); !yield(Receipt{names.Key(), message, found.id}) {
					return
				}
			}
		}
	}
}
