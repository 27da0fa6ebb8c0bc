package scripting

import (
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/rdb"
	"github.com/sorrel-db/sorrel/internal/resp"
)

const (
	errPolicy  = resp.Error("ERR Wrong restore policy given, value should be either FLUSH, APPEND or REPLACE.")
	errPayload = resp.Error("ERR DUMP payload version or checksum are wrong")
)

func (h *Host) functionDump(c *engine.Call) error {
	w := rdb.NewPayload(rdb.Latest)
	for _, source := range h.Libraries() {
		w.Function(source)
	}
	c.Reply.Bulk(w.Payload())
	return nil
}

func (h *Host) functionRestore(c *engine.Call) error {
	if len(c.Args) > 4 {
		return tooManyArguments(c)
	}
	p := c.Parse(3)
	flush, replace := p.Word("FLUSH"), p.Word("REPLACE")
	if p.More() && !p.Word("APPEND") {
		return errPolicy
	}
	restored, err := h.readPayload(c, c.Args[2])
	if err != nil {
		return err
	}
	libraries := restored.sorted()
	for _, lib := range libraries {
		if !flush && !replace && h.registry.libraries[lib.name] != nil {
			return resp.Errorf("Library %s already exists", lib.name)
		}
	}
	if flush {
		h.registry = restored
	} else if err := h.registry.merge(libraries...); err != nil {
		return err
	}
	h.publishUsage()
	c.Changed()
	c.Reply.OK()
	return nil
}

// readPayload builds the libraries of a payload, apart from those that are in use.
func (h *Host) readPayload(c *engine.Call, payload []byte) (registry, error) {
	restored := newRegistry()
	r, err := rdb.OpenPayload(payload)
	if err != nil {
		return restored, errPayload
	}
	for r.More() {
		if op := r.Byte(); op == rdb.OpDraftFunction {
			return restored, resp.Error("ERR Pre-GA function format not supported")
		} else if op != rdb.OpFunction {
			return restored, resp.Error("ERR given type is not a function")
		}
		source := string(r.Text())
		if r.Release(); !r.OK() {
			return restored, resp.Error("ERR Failed loading library payload")
		}
		if _, err := h.load(&restored, source, false, timeoutFor(c)); err != nil {
			return restored, err
		}
	}
	return restored, nil
}
