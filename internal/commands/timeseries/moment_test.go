package timeseries_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/sorrel-db/sorrel/test/sorreltest"
)

func TestAQueryNeverLosesASeriesThatIsRenamed(t *testing.T) {
	addr := sorreltest.Start(t).Addr
	writer, reader := sorreltest.Connect(t, addr), sorreltest.Connect(t, addr)
	writer.Expect("TS.CREATE s0 LABELS a b", "OK")
	const rounds, batch = 100, 20
	var renaming sync.WaitGroup
	defer renaming.Wait()
	renaming.Go(func() {
		for i := range rounds * batch {
			_ = writer.Send("RENAME", fmt.Sprint("s", i), fmt.Sprint("s", i+1))
		}
	})
	for range rounds {
		for range batch {
			reader.Post("TS.QUERYINDEX a=b")
		}
		for range batch {
			reader.Hear(`^\["s\d+"\]$`)
		}
	}
}
