package record_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/record/recordtest"
)

type plain struct {
	key, value []byte
	deadline   int64
}

func randomBytes(rng *rand.Rand, maxBits int) []byte {
	b := make([]byte, rng.IntN(1<<rng.IntN(maxBits)))
	for i := range b {
		b[i] = byte(rng.Uint32())
	}
	return b
}

func step(rng *rand.Rand, r *record.Record, p *plain) {
	switch b := randomBytes(rng, 16); rng.IntN(6) {
	case 0:
		p.deadline = rng.Int64() * rng.Int64N(2)
		r.SetDeadline(p.deadline)
	case 1:
		p.deadline, p.value = rng.Int64()*rng.Int64N(2), b
		copy(r.Reset(record.String, p.deadline, len(b)), b)
	case 2:
		p.key = randomBytes(rng, 11)
		r.Rename(p.key)
		r.SetAccess(rng.Uint32() & record.AccessMask)
	default:
		off := rng.IntN(len(p.value) + 1)
		del := rng.IntN(len(p.value) - off + 1)
		p.value = slices.Concat(p.value[:off], b, p.value[off+del:])
		copy(r.Splice(off, del, len(b))[off:], b)
	}
}

func TestAgainstModel(t *testing.T) {
	recordtest.Model[plain]{
		Type:  &record.Type{Kind: record.String},
		Step:  step,
		Clone: func(p *plain) *plain { clone := *p; return &clone },
		Compare: func(t *testing.T, r *record.Record, p *plain) {
			if !bytes.Equal(r.Key(), p.key) || !bytes.Equal(r.Value(), p.value) || r.Deadline() != p.deadline {
				t.Errorf("got key %q, %d bytes, deadline %d", r.Key(), len(r.Value()), r.Deadline())
			}
		},
	}.Run(t, 1, &plain{key: []byte("key")}, 3000, 4)
}
