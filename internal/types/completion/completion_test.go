package completion

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/record/recordtest"
)

type suggestion struct {
	score   float32
	payload string
}

type model map[string]suggestion

func TestAgainstModel(t *testing.T) {
	recordtest.Model[model]{
		Type: Type,
		Step: func(rng *rand.Rand, r *record.Record, m *model) {
			var s string
			for range 1 + rng.IntN(4) {
				s += []string{"a", "A", "É", "\x00", "\xff", strings.Repeat("long", 60)}[rng.IntN(6)]
			}
			old, had := (*m)[s]
			if score, found := Score(r, []byte(s)); found != had || score != old.score {
				t.Fatalf("%q has score %v, %v; want %v, %v", s, score, found, old.score, had)
			}
			if rng.IntN(3) == 0 {
				if delete(*m, s); Delete(r, []byte(s)) != had {
					t.Fatalf("deleting %q does not give %v", s, had)
				}
				return
			}
			e := Entry{String: []byte(s), Score: rng.Float32(), Payload: bytes.Repeat([]byte(s), rng.IntN(3))}
			if old.score = e.Score; len(e.Payload) > 0 {
				old.payload = string(e.Payload)
			}
			if (*m)[s] = old; Put(r, e) == had {
				t.Fatalf("putting %q does not give %v", s, !had)
			}
		},
		Clone: func(m *model) *model {
			clone := maps.Clone(*m)
			return &clone
		},
		Compare: func(t *testing.T, r *record.Record, m *model) {
			got := model{}
			for e := range From(r, nil) {
				got[string(e.String)] = suggestion{e.Score, string(e.Payload)}
			}
			if !maps.Equal(got, *m) || Len(r) != len(*m) {
				t.Fatalf("%d entries differ from the model's %d", Len(r), len(*m))
			}
		},
	}.Run(t, 1, &model{}, 20, 100)
}
