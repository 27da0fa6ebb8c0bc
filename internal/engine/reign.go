package engine

// A primary that others can replace may find that it has been, with replies still waiting. Those
// may show writes that are lost, or values that are old, so they never leave. A session notes how
// many such depositions it has seen whenever none of its output waits, and is dropped if there has
// been another by the time its output is safe.

// ExpectDeposition has every reply that shows data wait for the replicas' Guarantee, even if
// nothing has been written, so that the Guarantee can include a lease. The caller holds no locks.
func (e *Engine) ExpectDeposition() {
	e.Exclusively(func(*Call) {
		e.leastPosition = 1
		for i := range e.shards {
			e.shards[i].written = max(e.shards[i].written, 1)
		}
	})
}

// EndReign follows a demotion. Under all shards it asks whether all output so far may leave, and
// then calls release, which replaces the replicas' Guarantee. The caller holds no locks.
func (e *Engine) EndReign(settled func() bool, release func()) {
	e.Exclusively(func(*Call) {
		if !settled() {
			e.depositions.Add(1)
			e.dropListeners()
		}
		e.forgetPositions()
		release()
	})
}

// dropListeners closes the clients whose mail may tell of lost writes, or whose caches may hold them.
func (e *Engine) dropListeners() {
	for _, s := range e.Sessions() {
		if s.listener() != nil {
			s.Kill()
		}
	}
}

// noteReign precedes a session's commands. The reply of one that is blocked comes from another's step.
func (s *Session) noteReign() {
	if s.dependsOn == 0 && s.waiter == nil {
		s.depositions = s.engine.depositions.Load()
	}
}

// outlived reports whether the session's output may be from before a deposition.
func (s *Session) outlived() bool {
	return s.depositions != s.engine.depositions.Load() && !s.Replaying
}
