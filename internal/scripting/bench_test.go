package scripting_test

import (
	"crypto/sha1"
	"fmt"
	"testing"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/scripting"
	"github.com/sorrel-db/sorrel/internal/server"
	"github.com/sorrel-db/sorrel/test/client"
)

type noConn struct{ engine.Conn }

func (noConn) Wake() {}

// BenchmarkScripts times one script with no network.
func BenchmarkScripts(b *testing.B) {
	const batch = 32
	for name, source := range map[string]string{
		"empty": "return 1",
		"set":   "return redis.call('set', KEYS[1], ARGV[1])",
		"lock": `if redis.call('exists', KEYS[1]) == 1 and redis.call('hexists', KEYS[1], ARGV[1]) == 0 then return -1 end
			local holds = redis.call('hincrby', KEYS[1], ARGV[1], 1) redis.call('pexpire', KEYS[1], 30000) return holds`,
		"rollback": rollback + "return redis.call('set', KEYS[1], ARGV[1])",
	} {
		b.Run(name, func(b *testing.B) {
			store, err := config.Load(nil, nil)
			if err != nil {
				b.Fatal(err)
			}
			e, err := engine.New(engine.Options{Config: store})
			if err != nil {
				b.Fatal(err)
			}
			e.Start(append(server.DataFamilies(), scripting.New(e).Family())...)
			defer e.Close()
			w, session := e.Worker(), e.NewSession(noConn{})
			defer session.Close()
			w.Run(session, client.Encode([]string{"SCRIPT", "LOAD", source}))
			var input []byte
			for i := range batch {
				input = append(input, client.Encode([]string{"EVALSHA", fmt.Sprintf("%x", sha1.Sum([]byte(source))), "1", fmt.Sprint("key:", i), "owner"})...)
			}
			b.ReportAllocs()
			b.ResetTimer()
			for range b.N / batch {
				for rest := input; len(rest) > 0; {
					used, output, _ := w.Run(session, rest)
					if rest = rest[used:]; output[0] == '-' {
						b.Fatalf("%s", output)
					}
				}
			}
		})
	}
}
