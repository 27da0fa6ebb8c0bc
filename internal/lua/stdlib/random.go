package stdlib

import (
	"math"

	"github.com/sorrel-db/sorrel/internal/lua"
)

// Random is POSIX's lrand48 generator. It is not fit for secrets.
type Random struct {
	state    uint64
	hostsOwn uint64 // the state to go back to, while seeded
	seeded   bool   // the running script has chosen a seed
}

// Seed restarts the sequence, as srand48 does.
func (r *Random) Seed(seed int32) { r.state = uint64(uint32(seed))<<16 | 0x330e }

// Restore implements lua.Restorer.
func (r *Random) Restore() { r.state, r.seeded = r.hostsOwn, false }

func (r *Random) reseed(l *lua.State) int {
	seed := l.CheckInt32(1)
	if !r.seeded {
		r.hostsOwn, r.seeded = r.state, true
		l.AtEnd(r)
	}
	r.Seed(int32(seed))
	return 0
}

func (r *Random) draw(l *lua.State) int {
	r.state = (r.state*0x5deece66d + 0xb) & (1<<48 - 1)
	unit := float64(r.state>>17%math.MaxInt32) / math.MaxInt32
	low, last := 1, l.Top()
	switch last {
	case 0:
		return l.Return(lua.Number(unit))
	case 1:
	case 2:
		low = l.CheckInt32(1)
	default:
		l.Errorf("wrong number of arguments")
	}
	high := l.CheckInt32(last)
	if low > high {
		l.ArgError(last, "interval is empty")
	}
	return l.Return(lua.Number(math.Floor(unit*(float64(high)-float64(low)+1)) + float64(low)))
}
