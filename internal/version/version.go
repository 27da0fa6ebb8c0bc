// Package version names this build and the Redis that it stands in for.
package version

// Sorrel is the version of this server. It is a variable so that the linker can stamp a release.
var Sorrel = "0.1.0-dev"

// Redis is the version whose behaviour it has. Clients choose features by it.
const Redis = "8.8.0"
