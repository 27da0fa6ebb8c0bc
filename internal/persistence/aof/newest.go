package aof

import "time"

// Dated is an RDB file, or one that begins as such, with the time that it gives for itself.
type Dated struct {
	File
	// Begun is when its writing began, rounded down to a second, or zero if it does not say.
	Begun time.Time
}

// keepsItsTime reports whether the file was last modified when it was written, rather than
// when it was copied. It allows for a disk that writes 5 MB a second.
func (d Dated) keepsItsTime() bool {
	allowed := 2*time.Second + time.Duration(d.Size/5000)*time.Millisecond
	return !d.Modified.Before(d.Begun.Add(-time.Second)) && d.Modified.Before(d.Begun.Add(allowed))
}

// OlderThan reports whether the set is known to hold nothing from after a snapshot. Copying
// files can only make them seem younger, so it cannot bring this about.
func (s *Set) OlderThan(snapshot Dated) bool { return s.Modified().Before(snapshot.Begun) }

// NewerThan reports whether the set is known to have been written after a snapshot. base is
// the set's first file, and stamp the time of its last annotation. Times inside the files
// survive copying; those of the file system count only if they agree with them.
func (s *Set) NewerThan(snapshot, base Dated, stamp int64) bool {
	if snapshot.Begun.IsZero() {
		return false
	}
	if base.Begun.After(snapshot.Begun) || stamp > snapshot.Begun.Unix() {
		return true
	}
	// A base that is also appended to has the time of its last command.
	baseIntact := base.Begun.IsZero() || len(s.Files) == 1 || base.keepsItsTime()
	return baseIntact && snapshot.keepsItsTime() && s.Modified().After(snapshot.Modified)
}
