// Package stress holds the tests that wear a whole server down: random arguments for every
// command, and a long mixed load. It has no code for others to call. See docs/testing.md.
package stress
