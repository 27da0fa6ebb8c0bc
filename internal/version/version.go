// Package version names this build and the Redis that it stands in for.
package version

const (
	// Sorrel is the version of this server.
	Sorrel = "0.1.0-dev"
	// Redis is the version whose behaviour it has. Clients choose features by it.
	Redis = "8.8.0"
)
