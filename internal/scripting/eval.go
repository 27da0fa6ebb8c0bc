package scripting

import (
	"bytes"
	"crypto/sha1"
	"encoding/hex"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/lua"
	"github.com/sorrel-db/sorrel/internal/number"
	"github.com/sorrel-db/sorrel/internal/resp"
)

const (
	errNoScript     = resp.Error("NOSCRIPT No matching script. Please use EVAL.")
	errTooManyKeys  = resp.Error("ERR Number of keys can't be greater than number of args")
	errNegativeKeys = resp.Error("ERR Number of keys can't be negative")
	errNoDebugger   = resp.Error("ERR SCRIPT DEBUG is not supported: Sorrel has no Lua debugger")
)

func sha1Hex(text []byte) string {
	sum := sha1.Sum(text)
	return hex.EncodeToString(sum[:])
}

// keyCount reads how many of the arguments of an EVAL or FCALL are keys.
func keyCount(c *engine.Call, notInteger error) (int, error) {
	switch n, ok := number.ParseInt(c.Args[2]); {
	case !ok:
		return 0, notInteger
	case n > int64(len(c.Args)-3):
		return 0, errTooManyKeys
	case n < 0:
		return 0, errNegativeKeys
	default:
		return int(n), nil
	}
}

func compileScript(c *engine.Call, body []byte) (*script, error) {
	source := string(body)
	rules, code, err := parseScriptHeader(source)
	if err != nil {
		return nil, err
	}
	chunk, err := lua.Compile("@user_script", code, c.Config().ScriptMemoryLimit)
	if err != nil {
		return nil, resp.Errorf("Error compiling script (new function): %v", err)
	}
	rules.Name = sha1Hex(body)
	return &script{source: source, rules: rules, chunk: chunk}, nil
}

func (h *Host) eval(c *engine.Call) error {
	keys, err := keyCount(c, engine.ErrNotInteger)
	if err != nil {
		return err
	}
	s := h.cache.bySource[string(c.Args[1])]
	if s == nil {
		if s, err = compileScript(c, c.Args[1]); err != nil {
			return err
		}
		c.Counters().EvictedScripts += h.cache.addEvictable(s)
		h.publishUsage()
	}
	return h.runScript(c, s, keys)
}

func (h *Host) evalSHA(c *engine.Call) error {
	if len(c.Args[1]) != shaLen {
		return errNoScript
	}
	keys, err := keyCount(c, engine.ErrNotInteger)
	if err != nil {
		return err
	}
	s := h.cache.find(c.Args[1])
	if s == nil {
		return errNoScript
	}
	return h.runScript(c, s, keys)
}

func (h *Host) runScript(c *engine.Call, s *script, keys int) error {
	if h.forScripts == nil {
		h.forScripts = newMachine(h.engine, false)
	}
	h.cache.touch(s)
	m := h.forScripts
	l := m.begin(lua.Recycle)
	defer l.End()
	l.Define(l.Globals(), m.words.keys, m.list(c.Args[3:3+keys]))
	l.Define(l.Globals(), m.words.argv, m.list(c.Args[3+keys:]))
	l.Push(l.Load(s.chunk))
	return m.run(c, &s.rules, 0)
}

func evalWrites(args [][]byte) bool {
	if !bytes.HasPrefix(args[1], []byte("#!")) {
		return true
	}
	rules, _, err := parseScriptHeader(string(args[1]))
	return err != nil || !rules.ReadOnly
}

func (h *Host) evalSHAWrites(args [][]byte) bool {
	s := h.cache.find(args[1])
	return s == nil || !s.rules.ReadOnly
}

func (h *Host) scriptLoad(c *engine.Call) (err error) {
	s := h.cache.bySource[string(c.Args[2])]
	if s == nil {
		if s, err = compileScript(c, c.Args[2]); err != nil {
			return err
		}
		h.cache.add(s)
		h.publishUsage()
	}
	h.cache.pin(s)
	c.Reply.BulkString(s.rules.Name)
	return nil
}

func (h *Host) scriptExists(c *engine.Call) error {
	c.Reply.Array(len(c.Args) - 2)
	for _, sha := range c.Args[2:] {
		c.Reply.Flag(h.cache.find(sha) != nil)
	}
	return nil
}

func (h *Host) scriptFlush(c *engine.Call) error {
	if !onlyFlushMode(c) {
		return resp.Error("ERR SCRIPT FLUSH only support SYNC|ASYNC option")
	}
	h.cache.clear()
	h.publishUsage()
	c.Reply.OK()
	return nil
}

func scriptDebug(c *engine.Call) error {
	switch mode := c.Args[2]; {
	case c.Nested():
		return resp.Error("ERR SCRIPT DEBUG must be called outside a pipeline")
	case engine.Is(mode, "YES"), engine.Is(mode, "SYNC"):
		return errNoDebugger
	case !engine.Is(mode, "NO"):
		return resp.Error("ERR Use SCRIPT DEBUG YES/SYNC/NO")
	}
	c.Reply.OK()
	return nil
}
