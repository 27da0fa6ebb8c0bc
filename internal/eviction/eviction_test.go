package eviction

import (
	"container/list"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/record"
)

const epoch, day = 2_000_000_000_000, 24 * 60 * 60 * 1000

func policy(name string) Policy {
	cfg := config.Default()
	cfg.MaxMemoryPolicy = name
	return NewPolicy(cfg)
}

func TestBallotPicksTheHighest(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		var b Ballot
		seats, n, scores := 1+rng.IntN(MaxVictims), 1+rng.IntN(MaxVictims), make([]uint64, rng.IntN(200))
		b.Open(seats, rng.Uint64())
		for i := range scores {
			scores[i] = rng.Uint64N(MaxScore) >> rng.IntN(60)
			b.Add(scores[i])
		}
		var got []uint64
		for _, i := range b.Close(n, nil) {
			got = append(got, scores[i])
		}
		slices.Sort(scores)
		if want := scores[len(scores)-min(n, seats, len(scores)):]; !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
}

func TestIdleTimeStaysTrueForAYear(t *testing.T) {
	p := policy("allkeys-lru")
	state := p.Used(p.Fresh(epoch), epoch, nil)
	for now := int64(epoch); now < epoch+800*day; now += AgingIntervalMs {
		got, want, tolerance := IdleSeconds(state, now), (now-epoch)/1000, int64(0)
		if want > maxIdleSeconds {
			want, tolerance = maxIdleSeconds, AgingIntervalMs/1000+128
		} else if want > recentSeconds {
			tolerance = 63
		}
		if state = p.Aged(state, now); got < want || got > want+tolerance || state > record.AccessMask {
			t.Fatalf("idle for %d s, not %d", got, want)
		}
	}
	if idle := IdleSeconds(Stamp(epoch), epoch-60_000); idle != 0 {
		t.Errorf("idle for %d s after the clock is set back", idle)
	}
}

func TestFrequencyRisesAndDecays(t *testing.T) {
	p, rng := policy("allkeys-lfu"), rand.New(rand.NewPCG(1, 1))
	state := p.Fresh(epoch)
	for range 100_000 {
		state = p.Used(state, epoch, rng)
	}
	// Reaching 5+n takes about n²/2 times the factor.
	start := p.Frequency(state, epoch)
	if start < 135 || start > 158 {
		t.Errorf("the counter is %d", start)
	}
	for _, minutes := range []int64{0, 1, 60, 1440, 10_000} {
		p.decayMinutes = uint64(minutes)
		for now, aged := int64(epoch), state; now < epoch+100*day; now += AgingIntervalMs {
			want := start
			if minutes > 0 {
				want = max(start-(now-epoch)/60_000/minutes, 0)
			}
			if got := p.Frequency(aged, now); got < want-1 || got > want+1 {
				t.Fatalf("with a period of %d minutes the counter is %d, not %d", minutes, got, want)
			}
			aged = p.Aged(aged, now)
		}
	}
}

const (
	capacity, universe = 2000, 20_000
	requests           = 200_000
)

// trace returns requests with a Zipf distribution, whose popular keys change some times.
func trace(changes int) []int {
	rng, keys := rand.New(rand.NewPCG(1, 1)), make([]int, requests)
	for i := range keys {
		rank := math.Pow((math.Pow(universe, 0.01)-1)*rng.Float64()+1, 100)
		keys[i] = int(rank) + i*(changes+1)/requests*universe
	}
	return keys
}

// simulate returns the misses in the second half of a trace, which takes a minute.
func simulate(p Policy, keys []int) (misses int) {
	type slot struct {
		key   int
		state uint32
	}
	rng, slots, where := rand.New(rand.NewPCG(2, 2)), make([]slot, 0, capacity), map[int]int{}
	var b Ballot
	var seen, chosen []int
	for i, key := range keys {
		now := epoch + int64(i)*60_000/requests
		if at, hit := where[key]; hit {
			slots[at].state = p.Used(slots[at].state, now, rng)
			continue
		}
		misses += 2 * i / requests
		if len(slots) < capacity {
			where[key], slots = len(slots), append(slots, slot{key, p.Fresh(now)})
			continue
		}
		if len(chosen) == 0 {
			b.Open(4, rng.Uint64())
			for seen = seen[:0]; len(seen) < 4*p.Sample; {
				seen = append(seen, rng.IntN(capacity))
				b.Add(p.Score(slots[seen[len(seen)-1]].state, 0, now))
			}
			chosen = b.Close(4, chosen)
		}
		at := seen[chosen[len(chosen)-1]]
		delete(where, slots[at].key)
		where[key], slots[at], chosen = at, slot{key, p.Fresh(now)}, chosen[:len(chosen)-1]
	}
	return misses
}

func exactLRU(keys []int) (misses int) {
	order, where := list.New(), map[int]*list.Element{}
	for i, key := range keys {
		if e := where[key]; e != nil {
			order.MoveToFront(e)
			continue
		}
		misses += 2 * i / requests
		if where[key] = order.PushFront(key); order.Len() > capacity {
			delete(where, order.Remove(order.Back()).(int))
		}
	}
	return misses
}

func TestMissesAgainstExactLRU(t *testing.T) {
	for _, c := range []struct {
		policy  string
		changes int
		most    float64
	}{{"allkeys-lru", 0, 0.9}, {"allkeys-lfu", 0, 0.87}, {"allkeys-lru", 7, 1.1}} {
		keys := trace(c.changes)
		ratio := float64(simulate(policy(c.policy), keys)) / float64(exactLRU(keys))
		if t.Logf("%s, %d changes: %.3f of the misses", c.policy, c.changes, ratio); ratio > c.most {
			t.Fail()
		}
	}
}
