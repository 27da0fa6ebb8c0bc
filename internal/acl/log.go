package acl

import (
	"slices"
	"sync"
)

const (
	// A refusal is counted in an entry like it, if that is among the newest few and recent.
	groupEntries = 10
	groupMs      = 60_000
	// maxLoggedBytes bounds each name in an entry, since clients choose them.
	maxLoggedBytes = 1 << 10
)

// Refusal is something that a client was not allowed.
type Refusal struct {
	Reason Reason
	// Context is "toplevel", "multi" or "lua".
	Context string
	// Object is the command, key or channel.
	Object   string
	Username string
}

// Entry counts refusals that are alike.
type Entry struct {
	Refusal
	ID, Count        int64
	Created, Updated int64 // Unix milliseconds
	Client           string
}

// Log is the latest refusals. Any goroutine may call it.
type Log struct {
	mu      sync.Mutex
	entries []Entry // oldest first
	nextID  int64
}

// Clip returns as much of a name as the log keeps.
func Clip(name []byte) string { return string(name[:min(len(name), maxLoggedBytes)]) }

// Add records a refusal, and keeps at most limit entries.
func (l *Log) Add(r Refusal, client string, nowMs int64, limit int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	entry := Entry{Refusal: r, ID: l.nextID, Created: nowMs}
	for i := len(l.entries) - 1; i >= max(len(l.entries)-groupEntries, 0); i-- {
		if old := l.entries[i]; old.Refusal == r && nowMs-old.Updated <= groupMs {
			entry, l.entries = old, slices.Delete(l.entries, i, i+1)
			break
		}
	}
	if entry.Count++; entry.Count == 1 {
		l.nextID++
	}
	entry.Updated, entry.Client = nowMs, client
	l.entries = append(l.entries, entry)
	excess := max(len(l.entries)-limit, 0)
	clear(l.entries[:excess])
	l.entries = l.entries[excess:]
}

// Newest returns up to n entries, newest first.
func (l *Log) Newest(n int64) []Entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	entries := slices.Clone(l.entries[len(l.entries)-int(min(max(n, 0), int64(len(l.entries)))):])
	slices.Reverse(entries)
	return entries
}

// Reset drops all entries.
func (l *Log) Reset() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = nil
}
