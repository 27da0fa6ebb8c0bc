package clusterimport

import (
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/remote"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/slots"
)

const multi, exec = "*1\r\n$5\r\nMULTI\r\n", "*1\r\n$4\r\nEXEC\r\n"

// relay passes a source's stream of commands on to the owners of their keys.
type relay struct {
	*shard
	ctx      context.Context
	parser   resp.Parser
	position int64
	args     [][]byte
	places   []engine.KeyPlace
	// open holds the commands of a transaction until its end, and is nil outside one. A script may
	// have used several slots, each of which then gets a transaction of its own.
	open map[slots.Slot]*part
}

type part struct {
	commands []byte
	count    int
}

func newRelay(ctx context.Context, s *shard, position int64) *relay {
	return &relay{shard: s, ctx: ctx, parser: resp.Parser{MaxBulk: math.MaxInt32}, position: position}
}

func (r *relay) consume(input []byte) (used int, err error) {
	for {
		var size int
		if r.args, size, err = r.parser.Next(input[used:], r.args[:0]); err != nil {
			return 0, err
		} else if size == 0 {
			break
		} else if len(r.args) > 0 {
			if err := r.pass(input[used : used+size]); err != nil {
				return 0, err
			}
		}
		used += size
	}
	r.position += int64(used)
	if err = r.sink.settle(); err == nil && r.open == nil {
		r.applied.Store(r.position)
	}
	return used, err
}

// pass handles the command in args.
func (r *relay) pass(encoded []byte) error {
	r.places = r.places[:0]
	if cmd := r.table.Lookup(r.args); cmd != nil && cmd.Flags&(engine.Write|engine.MayReplicate) != 0 && cmd.Name != "spublish" {
		r.places = cmd.Locate(r.args, r.places)
	}
	if len(r.places) == 0 {
		return r.passKeyless(strings.ToUpper(string(r.args[0])))
	}
	slot := slots.Of(r.args[r.places[0].Index])
	if !r.node.Slots.Contains(slot) {
		return fmt.Errorf("it changes slot %d, which was not its own: the source may not be resharded during an import", slot)
	} else if r.open == nil {
		return r.sink.send(slot, encoded, 1)
	}
	p := r.open[slot]
	if p == nil {
		p = &part{commands: []byte(multi), count: 1}
		r.open[slot] = p
	}
	p.commands, p.count = append(p.commands, encoded...), p.count+1
	return nil
}

func (r *relay) passKeyless(name string) error {
	switch name {
	case "MULTI":
		r.open = map[slots.Slot]*part{}
	case "EXEC":
		defer func() { r.open = nil }()
		for slot, p := range r.open {
			if err := r.sink.send(slot, append(p.commands, exec...), p.count+1); err != nil {
				return err
			}
		}
	case "FLUSHALL", "FLUSHDB":
		clear(r.open)
		return r.flush()
	case "FUNCTION": // libraries are copied at the cut-over
	case "PING", "REPLCONF", "PUBLISH", "SPUBLISH", "SCRIPT":
	case "SELECT":
		if len(r.args) != 2 || string(r.args[1]) != "0" {
			return fmt.Errorf("it sends %q, and a cluster of Sorrel has only database 0", r.args)
		}
	default:
		if !strings.HasPrefix(strings.TrimPrefix(name, "_"), "FT.") {
			return fmt.Errorf("it sends %.40s, which cannot be repeated in the target", name)
		}
		r.note("search indexes are not copied; create them in the target")
	}
	return nil
}

// flush deletes the keys of this source's slots, and no others.
func (r *relay) flush() error {
	const keysAtOnce = "64"
	var command resp.Writer
	for _, target := range r.targets {
		for left := target.Slots.Intersect(r.node.Slots); len(left) > 0; {
			if err := r.sink.settle(); err != nil {
				return err
			}
			var filled []slots.Slot
			err := askSlots(r.ctx, r.Target, target.Addr, left, "GETKEYSINSLOT", []string{keysAtOnce}, func(slot slots.Slot, keys remote.Reply) {
				if len(keys.Elems) == 0 {
					return
				}
				command.Truncate(0)
				command.Array(1 + len(keys.Elems))
				command.BulkString("UNLINK")
				for _, key := range keys.Elems {
					command.BulkString(key.Text)
				}
				_ = r.sink.send(slot, command.Buf, 1) // settle repeats it
				filled = append(filled, slot)
			})
			if err != nil {
				return err
			}
			left = layout.SlotsOf(filled...)
		}
	}
	return nil
}
