package scripting

import (
	"container/list"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/lua"
)

// The bounds on the scripts that only EVAL has brought. Those of SCRIPT LOAD stay.
const (
	maxEvictable      = 500
	maxEvictableBytes = 256 << 20
)

const shaLen = 40

// script is a compiled script. The name in its rules is its SHA-1.
type script struct {
	source string
	rules  engine.ScriptRules
	chunk  *lua.Chunk
	place  *list.Element // among the evictable ones, if it is one
}

func (s *script) bytes() int { return len(s.source) + s.chunk.Bytes() }

type cache struct {
	bySHA map[string]*script
	// bySource spares EVAL the SHA-1 of a script that it has seen.
	bySource       map[string]*script
	evictable      list.List // the last used is at the back
	bytes          int
	evictableBytes int
}

func (c *cache) clear() { *c = cache{bySHA: map[string]*script{}, bySource: map[string]*script{}} }

// find returns the script with a SHA-1 in any letter case, or nil.
func (c *cache) find(sha []byte) *script {
	if s := c.bySHA[string(sha)]; s != nil || len(sha) != shaLen {
		return s
	}
	return c.bySHA[lowerASCII(string(sha))]
}

func (c *cache) add(s *script) {
	c.bySHA[s.rules.Name], c.bySource[s.source] = s, s
	c.bytes += s.bytes()
}

// addEvictable adds a script, and returns how many others have had to go.
func (c *cache) addEvictable(s *script) (evicted int64) {
	for n := c.evictable.Len(); n >= maxEvictable || n > 0 && c.evictableBytes+s.bytes() > maxEvictableBytes; n-- {
		oldest := c.evictable.Front().Value.(*script)
		c.pin(oldest)
		delete(c.bySHA, oldest.rules.Name)
		delete(c.bySource, oldest.source)
		c.bytes -= oldest.bytes()
		evicted++
	}
	c.add(s)
	s.place = c.evictable.PushBack(s)
	c.evictableBytes += s.bytes()
	return evicted
}

// pin takes a script off the list of evictable ones.
func (c *cache) pin(s *script) {
	if s.place != nil {
		c.evictable.Remove(s.place)
		s.place = nil
		c.evictableBytes -= s.bytes()
	}
}

func (c *cache) touch(s *script) {
	if s.place != nil {
		c.evictable.MoveToBack(s.place)
	}
}

// lowerASCII leaves other letters alone, so that none of them folds into a name.
func lowerASCII(s string) string {
	b := []byte(s)
	for i, c := range b {
		if 'A' <= c && c <= 'Z' {
			b[i] = c | 0x20
		}
	}
	return string(b)
}
