package config

import "errors"

const sentinelPort = 26379

// settleSentinel gives a sentinel its default port, and refuses what mixes it up with a server.
func (t *table) settleSentinel() error {
	if !t.draft.Sentinel {
		if lines := t.draft.SentinelLines; len(lines) > 0 {
			return lines[0].Wrap(errors.New("this line is for a sentinel, which is started with --sentinel"))
		}
		return nil
	}
	if !t.find("port").given {
		t.draft.Port = sentinelPort
	}
	for _, name := range []string{"replicaof", "cluster-enabled"} {
		if s := t.find(name); s.format() != s.initial {
			return s.origin.wrap(errors.New("a sentinel holds no data, so it cannot have '" + name + "'"))
		}
	}
	return nil
}

// RewriteSentinel is Rewrite that also brings the "sentinel" lines up to date.
func (s *Store) RewriteSentinel(reconcile Reconciler) error {
	s.change.Lock()
	defer s.change.Unlock()
	return s.rewrite(reconcile)
}
