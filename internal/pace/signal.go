package pace

import "sync"

// A Signal wakes all who wait for it. Unlike a Bell it keeps nothing, so a waiter calls Next before
// it looks at the state, or under the lock that guards it. The zero value is ready, and any
// goroutine may call the methods.
type Signal struct {
	mu      sync.Mutex
	waiting chan struct{} // nil while nobody waits
}

// Next returns a channel that the next Fire closes.
func (s *Signal) Next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting == nil {
		s.waiting = make(chan struct{})
	}
	return s.waiting
}

// Fire waits for no waiter, and allocates nothing.
func (s *Signal) Fire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting != nil {
		close(s.waiting)
		s.waiting = nil
	}
}
