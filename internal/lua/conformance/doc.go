// Package conformance holds the tests that run Lua on the machine with all of
// its libraries: cases recorded from real Redis, generated programs, limits,
// fuzz targets and benchmarks. Nothing imports it.
package conformance
