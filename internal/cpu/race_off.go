//go:build !race

package cpu

// RaceDetector reports whether the program is built with the race detector.
const RaceDetector = false
