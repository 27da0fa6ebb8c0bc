package histogram

import (
	"math"
	"testing"
	"time"
)

func TestBucketsHoldTheirDurations(t *testing.T) {
	for bucket := 1; bucket < len(Histogram{}); bucket++ {
		low, high := BucketLimit(bucket-1)+1, BucketLimit(bucket)
		if int(BucketOf(low)) != bucket || int(BucketOf(high)) != bucket || high-low > low/16 {
			t.Fatalf("bucket %d is from %v to %v", bucket, low, high)
		}
	}
	var h Histogram
	h[0], h[BucketOf(time.Millisecond)], h[BucketOf(math.MaxInt64)] = 90, 9, 1
	for percent, want := range map[float64]time.Duration{0: 1024, 90: 1024, 91: 1015808, 99: 1015808, 100: 1 << 40} {
		if got := h.Percentile(percent); got != want {
			t.Errorf("p%v is %d, want %d", percent, got, want)
		}
	}
}
