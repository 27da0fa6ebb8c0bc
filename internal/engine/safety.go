package engine

// This file alone decides when output may leave. A position is safe once the journal keeps it as
// the settings promise, and after that the replicas hold it as their policy demands.

// A Guarantee is one of the conditions for a position of the journal to be safe.
type Guarantee interface {
	// Await returns once the condition holds for all up to a position, or to the journal's end if
	// that is earlier. It fails if that can never be, or cancel is closed.
	Await(position int64, cancel <-chan struct{}) error
	// Safe returns a position up to which Await would not wait.
	Safe() int64
}

// SetReplicas has output wait for replicas too, or for nil no longer.
func (e *Engine) SetReplicas(g Guarantee) {
	if g == nil {
		e.replicas.Store(nil)
	} else {
		e.replicas.Store(&g)
	}
}

// DependsOn returns the journal position for which the client's output may have to wait, or 0.
func (s *Session) DependsOn() int64 {
	j, replicas := s.engine.journal.Load(), s.engine.replicas.Load()
	if s.dependsOn != 0 && (j == nil || s.dependsOn <= (*j).Safe() && (replicas == nil || s.dependsOn <= (*replicas).Safe())) && !s.outlived() {
		s.dependsOn = 0
	}
	return s.dependsOn
}

// AwaitSafety returns true once all that the client's output shows is safe. If that cannot
// be, the client is dropped, as it can be told neither that its write stands nor that it
// does not.
func (s *Session) AwaitSafety() bool {
	if s.dependsOn == 0 {
		return true
	}
	if s.engine.AwaitSafe(s.dependsOn, s.killed) != nil || s.outlived() {
		s.Kill()
		return false
	}
	s.dependsOn = 0
	return true
}

// AwaitSafe returns nil once a position is safe. It fails if that can never be, or cancel is closed.
func (e *Engine) AwaitSafe(position int64, cancel <-chan struct{}) (err error) {
	if j := e.journal.Load(); j != nil {
		err = (*j).Await(position, cancel)
	}
	if replicas := e.replicas.Load(); replicas != nil && err == nil {
		err = (*replicas).Await(position, cancel)
	}
	return err
}
