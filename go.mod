module github.com/sorrel-db/sorrel

go 1.26.0

require (
	github.com/zeebo/xxh3 v1.2.1
	golang.org/x/sys v0.50.0
)

require (
	github.com/KimMachineGun/automemlimit v1.0.2
	github.com/blevesearch/snowballstem v0.9.0
	github.com/coreos/go-systemd/v22 v22.8.0
	github.com/gofrs/flock v0.13.2
	github.com/itchyny/timefmt-go v0.1.9
	github.com/peterstace/simplefeatures v0.50.0
	github.com/prometheus/client_golang v1.25.0
	github.com/redis/go-redis/v9 v9.24.0
	github.com/theory/jsonpath v0.12.3
	github.com/youmark/pkcs8 v0.0.0-20240726163527-a2c0da244d78
)

require (
	github.com/beorn7/perks v1.0.1 // indirect
	github.com/cespare/xxhash/v2 v2.3.0 // indirect
	github.com/munnerz/goautoneg v0.0.0-20191010083416-a7dc8b61c822 // indirect
	github.com/pbnjay/memory v0.0.0-20210728143218-7b4eea64cf58 // indirect
	github.com/prometheus/client_model v0.6.3 // indirect
	github.com/prometheus/common v0.72.0 // indirect
	github.com/prometheus/procfs v0.22.0 // indirect
	go.uber.org/atomic v1.12.0 // indirect
	golang.org/x/crypto v0.60.0 // indirect
	google.golang.org/protobuf v1.36.12 // indirect
)
