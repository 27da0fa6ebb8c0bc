package sorrel_test

import (
	"context"
	"strconv"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel"
)

// BenchmarkStart includes the first command and Close.
func BenchmarkStart(b *testing.B) {
	for b.Loop() {
		srv, err := sorrel.Start(sorrel.Options{})
		if err != nil {
			b.Fatal(err)
		}
		if _, err = srv.Do(b.Context(), "SET", "k", "v"); err != nil || srv.Close() != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkGet(b *testing.B) {
	ctx, value := context.Background(), strings.Repeat("v", 32)
	for _, count := range []int{1000, 1_000_000} {
		srv, keys := start(b, sorrel.Options{}), make([]string, count)
		for i := range keys {
			keys[i] = "key:" + strconv.Itoa(i)
			expect(b, srv, "SET "+keys[i]+" "+value, "OK")
		}
		conn := connect(b, srv)
		b.Run("Server/"+strconv.Itoa(count), func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				if reply, err := srv.Do(ctx, "GET", keys[i%count]); reply.Text != value {
					b.Fatal(reply, err)
				}
			}
		})
		b.Run("Conn/"+strconv.Itoa(count), func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				if reply, err := conn.Do(ctx, "GET", keys[i%count]); reply.Text != value {
					b.Fatal(reply, err)
				}
			}
		})
	}
}
