package clusterimport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/sorrel-db/sorrel/internal/cli/topology"
	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/remote"
	"github.com/sorrel-db/sorrel/internal/slots"
)

// longestCutOver bounds for how long a cut-over that fails has held up the source's writers.
const longestCutOver = time.Minute

// cutOver stops the source's writes, waits for the last of them and compares the clusters. Unless all
// is well, the source goes on.
func (im *Import) cutOver(parent context.Context) (err error) {
	start, limit := time.Now(), min(im.Pause, longestCutOver)
	ctx, cancel := context.WithTimeoutCause(parent, limit, fmt.Errorf("the cut-over has taken more than %v", limit))
	defer cancel()
	for _, s := range im.shards {
		defer func() {
			if err == nil {
				return
			} else if _, err := im.Source.Call(context.WithoutCancel(ctx), s.node.Addr, "CLIENT", "UNPAUSE"); err != nil {
				im.Say("%s may still hold back writes, until it is sent CLIENT UNPAUSE: %v", s.node.Addr, err)
			}
		}()
		if _, err := im.Source.Call(ctx, s.node.Addr, "CLIENT", "PAUSE", strconv.FormatInt(im.Pause.Milliseconds(), 10), "WRITE"); err != nil {
			return err
		}
	}
	last, err := im.survey(ctx)
	if err != nil {
		return err
	} else if err := topology.Poll(ctx, func() (bool, error) { return im.reached(last), nil }); err != nil {
		return err
	}
	libraries, err := im.copyFunctions(ctx)
	if err != nil {
		return err
	}
	keys, err := im.compareCounts(ctx)
	if _, changed := im.survey(ctx); changed != nil || err != nil {
		return cmp.Or(changed, err)
	}
	im.Say("Cut over in %v: %d keys and %d function libraries, with the same number of keys in every slot.",
		time.Since(start).Round(time.Millisecond), keys, libraries)
	im.Say("Point the clients at the target, and stop the source before %s, when it takes writes again.", start.Add(im.Pause).Format(time.DateTime))
	im.Say("To go back instead, send CLIENT UNPAUSE to each of its primaries.")
	return nil
}

// copyFunctions gives every target the libraries that any source has now, and counts them. Redis keeps
// them by shard, so following its stream would let one shard's FUNCTION FLUSH take away another's.
func (im *Import) copyFunctions(ctx context.Context) (int, error) {
	code := map[string]string{}
	commands := [][]string{{"FUNCTION", "FLUSH"}}
	for _, s := range im.shards {
		list, err := im.Source.Call(ctx, s.node.Addr, "FUNCTION", "LIST", "WITHCODE")
		if err != nil {
			return 0, err
		}
		for _, library := range list.Elems {
			name, _ := library.Field("library_name")
			text, _ := library.Field("library_code")
			if known, ok := code[name.Text]; !ok {
				code[name.Text], commands = text.Text, append(commands, []string{"FUNCTION", "LOAD", text.Text})
			} else if known != text.Text {
				return 0, fmt.Errorf("the source's shards have different code for the function library %q", name.Text)
			}
		}
	}
	for _, n := range im.targets {
		for _, command := range commands {
			if _, err := im.Target.Call(ctx, n.Addr, command...); err != nil {
				return 0, err
			}
		}
	}
	return len(code), nil
}

// askSlots sends a node a subcommand of CLUSTER for each of some slots, and shows use the replies.
func askSlots(ctx context.Context, nodes *topology.Client, addr string, set layout.Ranges, subcommand string, more []string, use func(slots.Slot, remote.Reply)) error {
	var commands [][]string
	for slot := range set.All() {
		commands = append(commands, append([]string{"CLUSTER", subcommand, strconv.Itoa(int(slot))}, more...))
	}
	replies, err := nodes.Pipeline(ctx, addr, commands...)
	if err != nil {
		return err
	}
	for slot := range set.All() {
		if err := replies[0].Err(); err != nil {
			return fmt.Errorf("%s refuses CLUSTER %s: %w", addr, subcommand, err)
		}
		use(slot, replies[0])
		replies = replies[1:]
	}
	return nil
}

func (im *Import) compareCounts(ctx context.Context) (total int64, _ error) {
	var source, target [slots.Count]int64
	count := func(nodes *topology.Client, n *topology.Node, counts *[slots.Count]int64) error {
		return askSlots(ctx, nodes, n.Addr, n.Slots, "COUNTKEYSINSLOT", nil, func(slot slots.Slot, r remote.Reply) { counts[slot], _ = r.Int() })
	}
	var failures []error
	for _, s := range im.shards {
		failures = append(failures, count(im.Source, s.node, &source))
	}
	for _, n := range im.targets {
		failures = append(failures, count(im.Target, n, &target))
	}
	if err := errors.Join(failures...); err != nil {
		return 0, err
	}
	for slot, keys := range source {
		if total += keys; target[slot] != keys {
			return 0, fmt.Errorf("slot %d has %d keys in the source and %d in the target, to which nobody else may write", slot, keys, target[slot])
		}
	}
	return total, nil
}
