package transfer

import (
	"math"
	"sync"

	"github.com/sorrel-db/sorrel/internal/codec"
	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/rdb"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/str"
)

const (
	errBusyKey   = resp.Error("BUSYKEY Target key name already exists.")
	errTTL       = resp.Error("ERR Invalid TTL value, must be >= 0")
	errIdle      = resp.Error("ERR Invalid IDLETIME value, must be >= 0")
	errFrequency = resp.Error("ERR Invalid FREQ value, must be >= 0 and <= 255")
	errFraming   = resp.Error("ERR DUMP payload version or checksum are wrong")
	errFormat    = resp.Error("ERR Bad data format")
)

func dump(c *engine.Call) error {
	if k := c.Open(1, engine.ForReading); k.Exists() {
		c.Scratch = codec.DumpInto(c.Scratch, &k.Record, rdb.Latest)
		c.Reply.Bulk(c.Scratch)
	} else {
		c.Reply.Null()
	}
	return nil
}

type restoreOptions struct {
	replace, absolute bool
	idle, frequency   int64 // -1 if not given
}

func parseRestore(c *engine.Call) (restoreOptions, error) {
	o, p := restoreOptions{idle: -1, frequency: -1}, c.Parse(4)
	for p.More() {
		switch {
		case p.Word("REPLACE"):
			o.replace = true
		case p.Word("ABSTTL"):
			o.absolute = true
		case o.frequency < 0 && p.Option("IDLETIME"):
			o.idle = p.Int()
			p.Require(o.idle >= 0, errIdle)
		case o.idle < 0 && p.Option("FREQ"):
			o.frequency = p.Int()
			p.Require(o.frequency >= 0 && o.frequency <= math.MaxUint8, errFrequency)
		default:
			p.Fail(engine.ErrSyntax)
		}
	}
	return o, p.Err()
}

// A restorer keeps the memory of its decoders from one small payload to the next.
type restorer struct{ decoders sync.Pool }

// smallPayload bounds what a kept decoder still refers to.
const smallPayload = 16 << 10

func (r *restorer) restore(c *engine.Call) error {
	o, err := parseRestore(c)
	if err != nil {
		return err
	}
	k := c.Open(1, engine.ForWriting)
	if k.Exists() && !o.replace {
		return errBusyKey
	}
	p := c.Parse(2)
	deadline := p.Int()
	if p.Require(deadline >= 0, errTTL); p.Err() != nil {
		return p.Err()
	}
	if deadline != 0 && !o.absolute {
		deadline = c.Now() + min(deadline, math.MaxInt64-c.Now())
	}
	value, err := r.decode(c, c.Args[3], deadline)
	if err != nil {
		return err
	}
	if c.Reply.OK(); deadline != 0 && c.Lapsed(deadline) {
		c.Counters().Expired++
		remove(k)
		return nil
	}
	k.Supplant(func() {
		k.Take(value)
		k.Changed(config.EventGeneric, "restore")
		k.SetUsage(o.idle, o.frequency)
	})
	if deadline != 0 && !o.absolute {
		c.Journal("RESTORE").Bytes(k.Name).Int(deadline).Bytes(c.Args[3:]...).Word("ABSTTL")
	}
	return nil
}

// decode builds the value of a payload under no key.
func (r *restorer) decode(c *engine.Call, payload []byte, deadline int64) (*engine.Key, error) {
	in, err := rdb.OpenPayload(payload)
	if err != nil {
		return nil, errFraming
	}
	decoder, ok := r.decoders.Get().(*codec.Decoder)
	if !ok {
		decoder = new(codec.Decoder)
	}
	decoder.Config = c.Config()
	value := c.ScratchValue(str.Type)
	value.Free() // the payload decides the type
	if decoder.Decode(in, in.Byte(), &value.Record, nil, deadline) != nil || in.More() {
		return nil, errFormat
	}
	if len(payload) <= smallPayload {
		r.decoders.Put(decoder)
	}
	return value, nil
}

// remove deletes a key if it exists, and says so.
func remove(k *engine.Key) {
	if k.Exists() {
		k.Delete()
		k.Changed(config.EventGeneric, "del")
		k.Call().Journal("DEL").Bytes(k.Name)
	}
}
