package pace

// A Bell tells one goroutine, which receives from it, that there is something to look at. A ring
// is kept until it is heard, and further rings until then add nothing.
type Bell chan struct{}

// NewBell returns a bell that has not rung.
func NewBell() Bell { return make(Bell, 1) }

// Ring never waits. Any goroutine may call it.
func (b Bell) Ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}
