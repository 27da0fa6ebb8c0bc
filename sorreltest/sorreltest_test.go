package sorreltest_test

import (
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/sorrel-db/sorrel/sorreltest"
)

func TestClockMovesOnlyWhenTold(t *testing.T) {
	srv := sorreltest.Start(t)
	client := redis.NewClient(&redis.Options{Dialer: srv.Dial})
	defer client.Close()
	if err := client.Set(t.Context(), "session", "x", time.Hour).Err(); err != nil {
		t.Fatal(err)
	}
	srv.Advance(time.Minute)
	if left := client.PTTL(t.Context(), "session").Val(); left != 59*time.Minute {
		t.Errorf("%v is left", left)
	}
	if now := client.Time(t.Context()).Val(); !now.Equal(srv.Now()) {
		t.Errorf("TIME is %v at %v", now, srv.Now())
	}
	if srv.Advance(time.Hour); !srv.Must("GET", "session").IsNil() {
		t.Error("the key has outlived its deadline")
	}
}
