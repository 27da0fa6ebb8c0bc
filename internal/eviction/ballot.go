package eviction

import "slices"

const (
	// MaxVictims is the most that one ballot picks.
	MaxVictims = 32
	// MaxCandidates is the most that one ballot takes.
	MaxCandidates = 1 << indexBits

	indexBits = 12
	noiseBits = 8
)

// Ballot picks the candidates with the highest scores, and among equals at random.
type Ballot struct {
	// best is a heap, least first, of each score above some noise above the candidate's index.
	best  [MaxVictims]uint64
	seats int
	count int
	noise uint64
}

// Open starts a ballot for up to MaxVictims seats.
func (b *Ballot) Open(seats int, seed uint64) { *b = Ballot{seats: seats, noise: seed} }

// Add enters the next candidate. They are numbered from 0.
func (b *Ballot) Add(score uint64) {
	b.noise = b.noise*6364136223846793005 + 1
	entry := (score<<noiseBits|b.noise>>(64-noiseBits)|1)<<indexBits | uint64(b.count)
	if b.count++; entry > b.best[0] {
		b.replaceLeast(entry)
	}
}

func (b *Ballot) replaceLeast(entry uint64) {
	heap, i := b.best[:b.seats], 0
	for child := 1; child < len(heap); child = 2*i + 1 {
		if child+1 < len(heap) && heap[child+1] < heap[child] {
			child++
		}
		if heap[child] > entry {
			break
		}
		heap[i], i = heap[child], child
	}
	heap[i] = entry
}

// Tied reports, after Close, whether all seats went to candidates with the same score.
func (b *Ballot) Tied() bool {
	return b.count >= b.seats && (b.best[0]^b.best[b.seats-1])>>(noiseBits+indexBits) == 0
}

// Close appends the numbers of up to n winners, the one with the highest score last.
func (b *Ballot) Close(n int, dst []int) []int {
	best := b.best[:b.seats]
	slices.Sort(best)
	for _, entry := range best[len(best)-min(n, len(best), b.count):] {
		dst = append(dst, int(entry%MaxCandidates))
	}
	return dst
}
