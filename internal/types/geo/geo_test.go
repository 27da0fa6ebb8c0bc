package geo

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/sorrel-db/sorrel/internal/record/recordtest"
	"github.com/sorrel-db/sorrel/internal/types/zset"
)

// near returns a valid point within some degrees of another, short of the map's edges.
func near(rng *rand.Rand, p Point, degrees float64) Point {
	return Point{
		math.Remainder(p.Longitude+degrees*(2*rng.Float64()-1), 360),
		min(max(p.Latitude+degrees*(2*rng.Float64()-1), -maxLatitude), maxLatitude-1e-7),
	}
}

func TestHashKeepsThePoint(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 10_000 {
		p := near(rng, Point{}, 180)
		if back := HashOf(float64(p.Hash())).Point(); Distance(p, back) > 0.34 || back.Hash() != p.Hash() {
			t.Fatalf("%v comes back as %v", p, back)
		}
	}
}

func TestTrigonometry(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 100_000 {
		x := rng.Float64() / float64(int(1)<<rng.IntN(30))
		for _, c := range [][2]float64{{sin(3 * x), math.Sin(3 * x)}, {cos(1.5 * x), math.Cos(1.5 * x)}, {asin(0.99 * x), math.Asin(0.99 * x)}} {
			if math.Abs(c[0]-c[1]) > 2e-15*c[1] {
				t.Fatalf("at %v: got %v, want about %v", x, c[0], c[1])
			}
		}
	}
}

func TestSearchFindsWhatCheckingEachMemberFinds(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	homes := []Point{{}, {180, 0}, {-180, 84}, {13, 52}, {-70, -85}, {90, 66}}
	found := 0
	for round := range 42 {
		home, degrees := homes[round%len(homes)], 200/math.Pow(12, float64(round/len(homes)))
		r, _ := recordtest.New(t, zset.Type)
		for i := range 1500 {
			zset.Add(r, []byte(strconv.Itoa(i)), float64(near(rng, home, degrees).Hash()), 0, zset.Limits{})
		}
		size := func() float64 { return degrees * 200e3 * math.Pow(rng.Float64(), 3) }
		for i := range 40 {
			area := Area{Center: near(rng, home, degrees), Box: i%2 == 0, Radius: size(), Width: size(), Height: size()}
			var got, want []string
			Search(r, &area, func(m Match) bool {
				got = append(got, string(m.Member))
				return true
			})
			for member, score := range zset.All(r) {
				if _, inside := area.locate(originAt(area.Center), HashOf(score).Point()); inside {
					want = append(want, string(member))
				}
			}
			slices.Sort(got)
			if slices.Sort(want); !slices.Equal(got, want) {
				t.Fatalf("%+v: found %d members, want %d", area, len(got), len(want))
			}
			found += len(got)
		}
	}
	if found < 10_000 {
		t.Errorf("the searches found only %d members in all", found)
	}
}
