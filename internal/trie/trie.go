// Package trie is the directory of every hash table in Sorrel: it maps a hash to
// the one page that covers it. The keyspace and the collection types call it.
//
// This is extendible hashing. A page of depth d covers the hashes that share their
// top d bits; a full page splits in two and thin neighbours merge, so a table grows
// and shrinks one page at a time. The directory is a tree of nodes of bounded size,
// so it never doubles as a whole either.
//
// Pages are ordered by hash. A scan's cursor is therefore just a hash, and holds
// whatever happens to the table between two calls.
package trie

import (
	"hash/maphash"
	"math/bits"

	"github.com/sorrel-db/sorrel/internal/arena"
)

const (
	// MaxDepth is the depth at which a page can no longer be split.
	MaxDepth = 40
	// nodeBits is the most hash bits that one node consumes. Only a node of that
	// width has nodes as children.
	nodeBits = 10
)

var seed = maphash.MakeSeed()

// Hash returns the hash of b, which differs from process to process. The top bits
// choose the page; the low byte is free to serve as a tag.
//
// Low hashes are on purpose twice as likely as high ones. With uniform hashes all
// pages would fill and split at the same time, and a table would swing between
// full and half empty. This way the pages are spread over all stages at any size.
func Hash(b []byte) uint64 {
	h := maphash.Bytes(seed, b)
	return Skew(h)
}

// Skew turns a uniform random number into one distributed as Hash is.
func Skew(h uint64) uint64 {
	square, _ := bits.Mul64(h, h)
	return h - (h-square)/3
}

// Page is a block and the range of hashes that it covers.
type Page uint64

// Ref returns the page's block.
func (p Page) Ref() arena.Ref { return arena.Ref(p & (1<<arena.RefBits - 1)) }

// Depth returns the number of top bits that the page's hashes have in common.
func (p Page) Depth() uint { return uint(p>>arena.RefBits) & 63 }

// End returns the first hash after the page, given one of its hashes. It is 0 for
// the last page.
func (p Page) End(hash uint64) uint64 { return hash | ^uint64(0)>>p.Depth() + 1 }

// Upper reports whether a hash goes to the upper half when the page is split.
func (p Page) Upper(hash uint64) bool { return hash<<p.Depth()>>63 != 0 }

// Trie is the root of a directory, to be stored by its owner, who announces it
// before calling a method that changes it. The zero Trie has one page with no block.
//
// It is also the form of each entry in a node: a Page, or nodeFlag with a node's
// block and, in place of the depth, the number of bits that index it.
type Trie uint64

const nodeFlag Trie = 1 << 63

func entry(r arena.Ref, depth uint) Trie { return Trie(r) | Trie(depth)<<arena.RefBits }

func (t Trie) isNode() bool   { return t&nodeFlag != 0 }
func (t Trie) ref() arena.Ref { return Page(t).Ref() }
func (t Trie) width() uint    { return Page(t).Depth() }

// index returns the entry of node t for the hash bits at the top of rest.
func (t Trie) index(rest uint64) int { return int(rest >> ((64 - t.width()) & 63)) }

func (t Trie) read(m *arena.Mem) []Trie  { return arena.AsSlice[Trie](m.Read(t.ref())) }
func (t Trie) write(m *arena.Mem) []Trie { return arena.AsSlice[Trie](m.Write(t.ref())) }

// Find returns the page that covers hash.
func (t Trie) Find(m *arena.Mem, hash uint64) Page {
	for ; t.isNode() && m.View != nil; hash <<= nodeBits {
		t = t.read(m)[t.index(hash)]
	}
	return t.FindLive(m, hash)
}

// FindLive is Find for a Mem that has no View.
func (t Trie) FindLive(m *arena.Mem, hash uint64) Page {
	for ; t.isNode(); hash <<= nodeBits {
		t = Trie(m.Word(arena.Ref(t), t.index(hash)))
	}
	return Page(t)
}

// Peek is Find without the owner's lock. Its result may be nonsense, and serves
// only to prefetch.
//
//go:norace
func (t Trie) Peek(m *arena.Mem, hash uint64) Page {
	for level := 0; t.isNode() && level < MaxDepth/nodeBits; level++ {
		address := t.ref().Address() + uint64(t.index(hash))
		t = arena.As[[8]Trie](m.PeekLine(address)[:])[address%8]
		hash <<= nodeBits
	}
	return Page(t)
}

// Replace gives the page that covers hash another block.
func (t *Trie) Replace(m *arena.Mem, hash uint64, r arena.Ref) {
	t.set(m, hash, 0, t.Find(m, hash).Depth(), r)
}

// Split replaces the page that covers hash, which must be less than MaxDepth deep,
// with two halves. The caller frees or reuses the old block.
func (t *Trie) Split(m *arena.Mem, hash uint64, lower, upper arena.Ref) {
	depth := t.Find(m, hash).Depth() + 1
	half := uint64(1) << (64 - depth)
	t.set(m, hash&^half, 0, depth, lower)
	t.set(m, hash|half, 0, depth, upper)
}

// Buddy returns the page with which p, the page of hash, can be merged, if any.
func (t Trie) Buddy(m *arena.Mem, hash uint64, p Page) (Page, bool) {
	if p.Depth() == 0 {
		return 0, false
	}
	buddy := t.Find(m, hash^1<<(64-p.Depth()))
	return buddy, buddy.Depth() == p.Depth()
}

// Merge replaces the page that covers hash, and its buddy, with one page. The
// caller frees or reuses the old blocks.
func (t *Trie) Merge(m *arena.Mem, hash uint64, r arena.Ref) {
	t.set(m, hash, 0, t.Find(m, hash).Depth()-1, r)
}

// set points all hashes that share their top depth bits with hash to the block r.
// t itself is reached by the top base bits.
func (t *Trie) set(m *arena.Mem, hash uint64, base, depth uint, r arena.Ref) {
	if depth == base {
		if t.isNode() {
			m.Free(t.ref())
		}
		*t = entry(r, depth)
		return
	}
	need := min(depth-base, nodeBits)
	if !t.isNode() || t.width() < need {
		t.resize(m, need)
	}
	i := t.index(hash << base)
	if need == nodeBits {
		child := t.read(m)[i]
		if child.set(m, hash, base+nodeBits, depth, r); child != t.read(m)[i] {
			t.write(m)[i] = child
		}
		return
	}
	entries, n := t.write(m), 1<<(t.width()-need)
	merged := Page(entries[i]).Depth() > depth
	for j := range n {
		entries[i&^(n-1)+j] = entry(r, depth)
	}
	if merged && n == 2 && allPaired(entries) {
		t.resize(m, t.width()-1)
	}
}

func allPaired(entries []Trie) bool {
	for i := 0; i < len(entries); i += 2 {
		if entries[i] != entries[i+1] {
			return false
		}
	}
	return true
}

// resize makes t, a page or a node, a node of the given width with the same meaning.
func (t *Trie) resize(m *arena.Mem, width uint) {
	r, b := m.Alloc(8 << width)
	entries, old := arena.AsSlice[Trie](b), []Trie{*t}
	if t.isNode() {
		old = t.read(m)
		defer m.Free(t.ref())
	}
	for i := range entries {
		entries[i] = old[i*len(old)>>width]
	}
	*t = entry(r, width) | nodeFlag
}

// Walk takes v over the nodes and, through visit, over the pages from the one that
// covers the hash from. visit does all that an [arena.Visitor] expects for one page
// and returns its block. Walk returns the hash at which to go on, or 0 at the end.
func (t *Trie) Walk(m *arena.Mem, from uint64, v *arena.Visitor, visit func(arena.Ref) arena.Ref) uint64 {
	if *t == 0 {
		return 0
	}
	next, _ := t.walk(m, from, 0, v, visit)
	return next
}

func (t *Trie) walk(m *arena.Mem, at uint64, base uint, v *arena.Visitor, visit func(arena.Ref) arena.Ref) (next uint64, tired bool) {
	if !t.isNode() {
		*t = entry(visit(t.ref()), Page(*t).Depth())
		return Page(*t).End(at), v.Tired()
	}
	*t = entry(v.Enter(t.ref()), t.width()) | nodeFlag
	for {
		i := t.index(at << base)
		old := t.read(m)[i]
		child, n := old, 1
		if !old.isNode() {
			n = 1 << (base + t.width() - Page(old).Depth())
		}
		i &^= n - 1
		if at, tired = child.walk(m, at, base+nodeBits, v, visit); child != old {
			entries := t.write(m)
			for j := range n {
				entries[i+j] = child
			}
		}
		if tired || i+n == 1<<t.width() {
			v.Leave(t.ref())
			return at, tired
		}
	}
}
