package transfer

import (
	"math"
	"net"
	"time"

	"github.com/sorrel-db/sorrel/internal/codec"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/rdb"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/stream"
)

const (
	errKeyAndKeys = resp.Error("ERR When using MIGRATE KEYS option, the key argument must be set to the empty string")

	keyArg      = 3
	firstOption = 6
)

// options is what follows MIGRATE's fixed arguments. The numbers are places in the arguments.
type options struct {
	copy, replace     bool
	authFrom, authTo  int
	firstKey, lastKey int
	err               error
}

func parseOptions(args [][]byte) options {
	o := options{firstKey: keyArg, lastKey: keyArg}
	for i := firstOption; i < len(args) && o.err == nil; i++ {
		switch arg, left := args[i], len(args)-1-i; {
		case engine.Is(arg, "COPY"):
			o.copy = true
		case engine.Is(arg, "REPLACE"):
			o.replace = true
		case engine.Is(arg, "AUTH") && left >= 1:
			o.authFrom, o.authTo, i = i+1, i+2, i+1
		case engine.Is(arg, "AUTH2") && left >= 2:
			o.authFrom, o.authTo, i = i+1, i+3, i+2
		case !engine.Is(arg, "KEYS"):
			o.err = engine.ErrSyntax
		case len(args[keyArg]) > 0:
			o.err = errKeyAndKeys
		default:
			o.firstKey, o.lastKey, i = i+1, len(args)-1, len(args)
		}
	}
	return o
}

func findMigrated(args [][]byte, places []engine.KeyPlace) []engine.KeyPlace {
	o := parseOptions(args)
	for i := o.firstKey; i <= o.lastKey; i++ {
		places = append(places, engine.KeyPlace{Index: int32(i), Flags: moves})
	}
	return places
}

// isCredential does not rely on the options being well-formed.
func isCredential(c *engine.Call, index int) bool {
	follows := func(word string, distance int) bool {
		return index-distance >= firstOption && engine.Is(c.Args[index-distance], word)
	}
	return follows("AUTH", 1) || follows("AUTH2", 1) || follows("AUTH2", 2)
}

// A parcel is one key on its way.
type parcel struct {
	name, payload []byte
	ttlMs         int64
	arrived       bool
}

// A shipment is all that one MIGRATE sends.
type shipment struct {
	address     string
	command     string // which makes each key there
	credentials [][]byte
	db          int64
	timeout     time.Duration
	replace     bool
	parcels     []parcel
}

// migrate keeps writers off the keys from when it reads them until it has deleted those that
// the target has accepted, so no write is lost. Readers see the keys until then.
func (p *pool) migrate(c *engine.Call) (err error) {
	o, numbers := parseOptions(c.Args), c.Parse(4)
	db, timeoutMs := numbers.Int(), numbers.Int()
	if o.err != nil {
		return o.err
	} else if numbers.Err() != nil {
		return numbers.Err()
	} else if timeoutMs <= 0 {
		timeoutMs = 1000
	}
	s := &shipment{
		address: net.JoinHostPort(string(c.Args[1]), string(c.Args[2])), credentials: c.Args[o.authFrom:o.authTo],
		db: db, timeout: time.Duration(min(timeoutMs, math.MaxInt32)) * time.Millisecond,
		replace: o.replace, parcels: pack(c, c.Args[o.firstKey:o.lastKey+1]),
	}
	if s.command = "RESTORE"; c.Engine().Clustered() {
		s.command = "RESTORE-ASKING"
	}
	if len(s.parcels) == 0 {
		c.Reply.Status("NOKEY")
		return nil
	}
	c.WhileFenced(func(cancel <-chan struct{}) { err = p.ship(c.Engine(), s, cancel) })
	for _, parcel := range s.parcels {
		if parcel.arrived && !o.copy {
			k := c.OpenIn(c.DB(), parcel.name, engine.ForWriting)
			remove(k)
			k.Close()
		}
	}
	c.Reply.OK()
	return err
}

// pack dumps the keys that exist, each once.
func pack(c *engine.Call, names [][]byte) (parcels []parcel) {
	seen := map[string]bool{}
	for _, name := range names {
		k := c.OpenIn(c.DB(), name, engine.ForReading)
		if k.Exists() && !seen[string(name)] {
			seen[string(name)] = true
			p := parcel{name: name, payload: codec.Dump(&k.Record, oldestWhole(k))}
			if k.Deadline() != 0 {
				p.ttlMs = max(k.Deadline()-c.Now(), 1)
			}
			parcels = append(parcels, p)
		}
		k.Close()
	}
	return parcels
}

// oldestWhole returns the oldest version that drops nothing of a value which it can hold at
// all. Older Redis and Valkey accept only those.
func oldestWhole(k *engine.Key) rdb.Version {
	if !k.Is(stream.Type) {
		return rdb.Version9
	}
	settings := k.Call().Config()
	usual := stream.DedupLimits{Seconds: uint32(settings.StreamIDMPDuration), PerProducer: uint32(settings.StreamIDMPMaxSize)}
	if stream.Open(&k.Record).Dedup() == (stream.Dedup{DedupLimits: usual}) {
		return rdb.Version11
	}
	return rdb.Latest
}
