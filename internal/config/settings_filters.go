package config

import (
	"errors"
	"strconv"
)

// Filters holds the defaults of Bloom and cuckoo filters.
type Filters struct {
	ErrorRate                                                                 float64
	BloomCapacity, BloomExpansion                                             int64
	CuckooCapacity, CuckooExpansion, BucketSize, MaxIterations, MaxExpansions int64
}

func filterSettings(c *Config) []*setting {
	f := &c.Filters
	return []*setting{
		works("bf-error-rate", "0.01", errorRate(&f.ErrorRate), "The rate of false positives of a Bloom filter that is created without one."),
		works("bf-initial-size", "100", integer(&f.BloomCapacity, 1, 1<<30), "The capacity of such a filter."),
		works("bf-expansion-factor", "2", integer(&f.BloomExpansion, 0, 32768), "How many times larger each further layer of a Bloom filter is; 0 for no growth."),
		works("cf-initial-size", "1024", integer(&f.CuckooCapacity, 4, 1<<30), "The capacity of a cuckoo filter that is created without one."),
		works("cf-bucket-size", "2", integer(&f.BucketSize, 1, 255), "The items in one bucket of a cuckoo filter."),
		works("cf-max-iterations", "20", integer(&f.MaxIterations, 1, 65535), "How many items an insertion moves before the filter counts as full."),
		works("cf-expansion-factor", "1", integer(&f.CuckooExpansion, 0, 32768), "How many times larger each further layer of a cuckoo filter is; 0 for no growth."),
		works("cf-max-expansions", "32", integer(&f.MaxExpansions, 1, 65536), "The number of layers at which a cuckoo filter takes no more items."),
	}
}

func errorRate(field *float64) value {
	format := func(f float64) string { return strconv.FormatFloat(f, 'g', -1, 64) }
	return newValue(field, "between 0 and 1; above 0.25 counts as 0.25", format, func(text string) (float64, error) {
		if f, err := strconv.ParseFloat(text, 64); err == nil && f > 0 && f < 1 {
			return min(f, 0.25), nil
		}
		return 0, errors.New("argument must be a number between 0 and 1")
	})
}
