module github.com/sorrel-db/sorrel

go 1.26.0

require (
	github.com/zeebo/xxh3 v1.2.1
	golang.org/x/sys v0.50.0
)

require (
	github.com/KimMachineGun/automemlimit v1.0.2
	github.com/gofrs/flock v0.13.2
	github.com/redis/go-redis/v9 v9.24.0
)

require (
	github.com/cespare/xxhash/v2 v2.3.0 // indirect
	github.com/pbnjay/memory v0.0.0-20210728143218-7b4eea64cf58 // indirect
	go.uber.org/atomic v1.12.0 // indirect
)
