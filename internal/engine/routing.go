package engine

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/sorrel-db/sorrel/internal/keyspace"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/slots"
)

// In a cluster a step is judged once it holds its shards, and routes change only under all
// shards. So a verdict stays true until the step has ended.

const (
	errCrossSlot    = resp.Error("CROSSSLOT Keys in request don't hash to the same slot")
	errTryAgain     = resp.Error("TRYAGAIN Multiple keys request during rehashing of slot")
	errUnassigned   = resp.Error("CLUSTERDOWN Hash slot not served")
	errDown         = resp.Error("CLUSTERDOWN The cluster is down")
	errDownToWrites = resp.Error("CLUSTERDOWN The cluster is down and only accepts read commands")

	errScriptNoCluster    = resp.Error("ERR Can not run script on cluster, 'no-cluster' flag is set.")
	errScriptSlots        = resp.Error("ERR Script attempted to access keys that do not hash to the same slot")
	errScriptNotLocal     = resp.Error("ERR Script attempted to access a non local key in a cluster node")
	errScriptUnassigned   = resp.Error("ERR Script attempted to access a slot not served")
	errScriptDown         = resp.Error("ERR Script attempted to execute a command while the cluster is down")
	errScriptDownToWrites = resp.Error("ERR Script attempted to execute a write command while the cluster is down and readonly")
)

// routing is what becomes of a step.
type routing uint8

const (
	serve routing = iota
	wait
	moved
	ask
	tryAgain
	crossSlot
	unassigned
	down
	downToWrites
)

// demand is what a step asks of the slots.
type demand struct {
	slot             slots.Slot // of the first key or channel, if there is any
	any, crosses     bool
	keyed            bool // there are keys, and not only channels
	writes           bool
	flushes          bool // a write names no key
	asking, migrates bool
	// These are known only while the slot is moved key by key.
	missing, present, several bool
}

// shardChannels returns the arguments that are routed like keys, but are none.
func (r *request) shardChannels() [][]byte {
	if r.cmd.Flags&PubSub == 0 || len(r.cmd.Keys) == 0 {
		return nil
	}
	first, last := r.cmd.Keys[0].Span(r.args)
	return r.args[first : last+1]
}

func (d *demand) touch(slot slots.Slot) {
	if !d.any {
		d.slot, d.any = slot, true
	}
	d.crosses = d.crosses || slot != d.slot
}

func (d *demand) add(r *request) {
	for _, hash := range r.hashes {
		d.touch(keyspace.SlotOf(hash))
	}
	for _, name := range r.shardChannels() {
		d.touch(slots.Of(name))
	}
	writes := r.cmd.Flags&Write != 0
	d.keyed, d.writes = d.keyed || len(r.hashes) > 0, d.writes || writes
	d.flushes = d.flushes || writes && len(r.hashes) == 0
	d.asking, d.migrates = d.asking || r.cmd.Flags&Asking != 0, d.migrates || r.cmd.Name == "migrate"
}

func (routes *Routes) judge(d *demand, modes Modes) routing {
	r := routes.Slots[d.slot]
	switch {
	case d.flushes && routes.frozen:
		return wait
	case !d.any:
		return serve
	case r == nil:
		return unassigned
	case d.crosses:
		return crossSlot
	case routes.Down && (d.keyed && !routes.ReadsWhenDown || !d.keyed && !routes.ChannelsWhenDown):
		return down
	case routes.Down && d.writes:
		return downToWrites
	case r.Frozen:
		return wait
	case r.Importing && r.Primary && (d.migrates || d.asking || modes&Redirected != 0):
		if d.several && d.missing && !d.migrates {
			return tryAgain
		}
		return serve
	case r.Expected:
		return wait
	case !r.Ours || !r.Primary && (d.writes || d.keyed && modes&ReadsReplica == 0):
		return moved
	case r.Target == nil || !d.missing || d.migrates:
		return serve
	case d.present:
		return tryAgain
	}
	return ask
}

// reply returns the error for a client's step that is not served.
func (routes *Routes) reply(v routing, slot slots.Slot, s *Session) error {
	redirect := func(code string, to *Endpoint) error {
		address := to.Plain
		if s.Socket().TLS {
			address = to.TLS
		}
		return resp.Error(fmt.Sprintf("%s %d %s", code, slot, address))
	}
	switch v {
	case moved:
		return redirect("MOVED", &routes.Slots[slot].Owner)
	case ask:
		return redirect("ASK", routes.Slots[slot].Target)
	default:
		return [...]error{tryAgain: errTryAgain, crossSlot: errCrossSlot, unassigned: errUnassigned, down: errDown, downToWrites: errDownToWrites}[v]
	}
}

// plainlyServed is the short way to the verdict for nearly all requests. Their shards are held.
func (c *Call) plainlyServed(r *request) bool {
	if len(r.hashes) == 0 {
		return r.cmd.Flags&(Write|PubSub) == 0
	}
	first := r.hashes[0]
	for _, hash := range r.hashes[1:] {
		if !keyspace.SameSlot(first, hash) {
			return false
		}
	}
	return c.engine.shards[keyspace.ShardOf(first)].served>>keyspace.SlotIndex(first)&1 != 0
}

// route judges the requests of one step. If the call holds no locks, it may take some.
func (c *Call) route(requests ...request) (*Routes, routing, slots.Slot) {
	if c.replaying() {
		return c.routeReplayed(requests)
	}
	var d demand
	for i := range requests {
		if d.add(&requests[i]); d.any && requests[i].cmd.Flags&WhileSubscribed != 0 {
			c.session.listen() // so that a later change of routes finds the client
		}
	}
	routes := c.engine.routes.Load()
	if r := routes.Slots[d.slot]; d.keyed && !d.crosses && r != nil && (r.Target != nil || r.Importing) {
		if c.Unlocked() {
			_ = c.lock([]uint64{keyspace.SlotStart(d.slot)}, false, c.session.killed)
		}
		if !c.Unlocked() {
			routes = c.engine.routes.Load()
			c.lookForKeys(&d, requests)
		}
	}
	return routes, routes.judge(&d, c.session.Modes()), d.slot
}

func (c *Call) lookForKeys(d *demand, requests []request) {
	var first []byte
	for i := range requests {
		r := &requests[i]
		for j, place := range r.places {
			name := r.args[place.Index]
			if !d.missing && !d.present {
				first = name
			}
			k := c.open(c.db, name, r.hashes[j], Quietly)
			d.missing, d.present = d.missing || !k.Exists(), d.present || k.Exists()
			d.several = d.several || !bytes.Equal(name, first)
			k.Close()
		}
	}
}

// awaitThaw postpones the client's step until other routes are in force.
func (c *Call) awaitThaw(judgedBy *Routes) {
	p := &c.engine.pause
	p.mu.Lock()
	defer p.mu.Unlock()
	// A step that holds no shard can be overtaken by the change that it waits for.
	if p.add(c.session); c.engine.routes.Load() != judgedBy {
		p.retry()
	}
}

// turnsAway reports whether a client's request, whose shards are held, has been refused or postponed.
func (c *Call) turnsAway(r *request) bool {
	routes, v, slot := c.route(*r)
	if v == wait {
		c.awaitThaw(routes)
	} else if v != serve {
		c.reject(r, routes.reply(v, slot, c.session))
	}
	return v != serve
}

// foresee returns the error that a client's request would get from the routes, if it ran now.
func (c *Call) foresee(r *request) error {
	unlocked := c.Unlocked()
	routes, v, slot := c.route(*r)
	if unlocked && !c.Unlocked() {
		c.finish()
	}
	if v == serve || v == wait {
		return nil
	}
	return routes.reply(v, slot, c.session)
}

// redirectOr returns an error that concerns this node, unless the request belongs on another.
func (c *Call) redirectOr(r *request, err error) error {
	if err != nil && c.engine.Clustered() && !c.InScript() {
		if redirect := c.foresee(r); redirect != nil {
			return redirect
		}
		// A replica that is about to be promoted has frozen routes, and the write waits for those.
		if tx := c.runBy(r); errors.Is(err, errReadOnly) && (len(r.hashes) > 0 || tx != nil && len(tx.hashes) > 0) {
			return nil
		}
	}
	return err
}

// routeTransaction returns what EXEC ends with, unless its transaction runs here and now.
func (c *Call) routeTransaction(tx *transaction) error {
	routes, v, slot := c.route(tx.requests...)
	if v == serve {
		return nil
	}
	if v == wait {
		tx.hashes = tx.hashes[:len(tx.hashes)-len(c.session.watched)]
		c.awaitThaw(routes)
		return errBlocked
	}
	c.Discard()
	return routes.reply(v, slot, c.session)
}

// route refuses a script's command that a client would be redirected for, or made to wait.
func (s *Script) route(r *request) error {
	if len(r.hashes) > 0 {
		s.call.need(keyspace.ShardOf(r.hashes[0]))
	}
	v := serve
	if !s.call.plainlyServed(r) {
		_, v, _ = s.call.route(*r)
	}
	switch v {
	case serve:
	case crossSlot:
		return resp.Errorf("Command '%s' in script attempted to access keys that don't hash to the same slot", r.cmd.fullName)
	case tryAgain:
		return resp.Errorf("Unable to execute multiple keys command '%s' in script because undeclared keys were accessed during rehashing of the slot", r.cmd.fullName)
	default:
		return [...]error{wait: errScriptNotLocal, moved: errScriptNotLocal, ask: errScriptNotLocal,
			unassigned: errScriptUnassigned, down: errScriptDown, downToWrites: errScriptDownToWrites}[v]
	}
	if len(r.hashes) > 0 && s.anchor == 0 {
		s.anchor = r.hashes[0]
	}
	if len(r.hashes) > 0 && s.OneSlot && !keyspace.SameSlot(s.anchor, r.hashes[0]) && !s.call.replaying() {
		return errScriptSlots
	}
	return nil
}
