//go:build race

package server

// raceDetector has sockets used through the calls of package syscall, from which the
// detector learns that a reply comes after its request and before what the client does next.
const raceDetector = true
