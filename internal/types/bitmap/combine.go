package bitmap

// Op says when a bit is set in a combination of bitmaps.
type Op uint8

// The operations.
const (
	And   Op = iota // it is set in all
	Or              // in any
	Xor             // in an odd number
	Not             // not in the first, which is the only one
	Diff            // in the first and in no other
	Diff1           // in another, and not in the first
	AndOr           // in the first and in another
	One             // in exactly one
)

// pieceSize keeps a piece of the result in the nearest cache while the sources pass by.
const pieceSize = 4096

// Combine fills dst, which is as long as the longest source and overlaps none. It
// overwrites the list of sources, but not their bytes.
func Combine(op Op, dst []byte, sources [][]byte) {
	// A piece ends no later than any source, so each covers all of it or none. Those
	// that have ended drop out, and cost nothing from then on.
	all, firstLeft := len(sources), len(sources[0])
	for len(dst) > 0 {
		n, left := pieceSize, 0
		for _, source := range sources {
			if len(source) > 0 {
				sources[left] = source
				n, left = min(n, len(source)), left+1
			}
		}
		sources = sources[:left]
		switch {
		case op == And && left < all, (op == Diff || op == AndOr) && firstLeft <= 0:
			clear(dst)
			return
		case op == Diff1 && firstLeft <= 0:
			op = Or
		}
		combinePiece(op, dst[:n], sources)
		for i := range sources {
			sources[i] = sources[i][n:]
		}
		dst, firstLeft = dst[n:], firstLeft-n
	}
}

// combinePiece is Combine for one or more sources that all cover dst.
func combinePiece(op Op, dst []byte, sources [][]byte) {
	first, others := sources[0], sources[1:]
	switch {
	case op == Not:
		nand.apply(dst, first, first)
	case len(others) == 0 && (op == Diff1 || op == AndOr):
		clear(dst)
	case len(others) == 0:
		copy(dst, first)
	case op == And:
		and.fold(dst, sources)
	case op == Or:
		or.fold(dst, sources)
	case op == Xor, op == One && len(others) == 1:
		xor.fold(dst, sources)
	case op == Diff:
		andNot.fold(dst, sources)
	case op == Diff1:
		andNot.apply(dst, or.fold(dst, others), first)
	case op == AndOr:
		and.apply(dst, or.fold(dst, others), first)
	default:
		exactlyOne(dst, first, others)
	}
}

// fold returns the gate of all sources, from the left: dst, or else the only source.
func (g gate) fold(dst []byte, sources [][]byte) []byte {
	result := sources[0]
	for _, source := range sources[1:] {
		g.apply(dst, result, source)
		result = dst
	}
	return result
}

func exactlyOne(dst, seen []byte, others [][]byte) {
	var buffers [2][pieceSize]byte
	repeated, both := buffers[0][:len(dst)], buffers[1][:len(dst)]
	for _, source := range others {
		and.apply(both, seen, source)
		or.apply(repeated, repeated, both)
		or.apply(dst, seen, source)
		seen = dst
	}
	andNot.apply(dst, seen, repeated)
}
