// Package histogram counts durations in buckets of about equal relative width. The engine fills
// one for each command, and INFO and LATENCY read them.
package histogram

import (
	"math"
	"math/bits"
	"time"
)

const (
	// FirstLimit is the longest duration in bucket 0.
	FirstLimit time.Duration = 1 << firstBucketShift

	firstBucketShift = 10
	stepShift        = 4 // each doubling has 16 buckets
	doublings        = 30
)

// Histogram counts a command's calls by their duration. Bucket 0 has those of up to a
// microsecond; each later one is at most a sixteenth wider than the durations before it.
type Histogram [1 + doublings<<stepShift]int64

// BucketOf returns the bucket of a duration above FirstLimit.
func BucketOf(d time.Duration) int32 {
	n := uint64(d - 1)
	doubling := bits.Len64(n) - 1 - firstBucketShift
	step := int(n>>(doubling+firstBucketShift-stepShift)) - 1<<stepShift
	return int32(min(1+doubling<<stepShift+step, len(Histogram{})-1))
}

// BucketLimit returns the longest duration in a bucket of a Histogram.
func BucketLimit(bucket int) time.Duration {
	doubling, step := bucket>>stepShift, bucket&(1<<stepShift-1)
	return time.Duration(1<<stepShift+step) << (doubling + firstBucketShift - stepShift)
}

// Calls returns the number of calls in all buckets.
func (h *Histogram) Calls() (calls int64) {
	for _, n := range h {
		calls += n
	}
	return calls
}

// Percentile returns a duration that a percentage of the calls did not exceed.
func (h *Histogram) Percentile(percent float64) time.Duration {
	left := max(int64(math.Ceil(float64(h.Calls())*percent/100)), 1)
	for bucket, n := range h {
		if left -= n; left <= 0 {
			return BucketLimit(bucket)
		}
	}
	return 0
}
