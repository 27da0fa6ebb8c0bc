package sorrel_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/sorrel-db/sorrel"
)

func Example() {
	srv, err := sorrel.Start(sorrel.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer srv.Close()
	ctx := context.Background()

	srv.Do(ctx, "HSET", "plant:1", "name", "sorrel", "height", "60")
	plant, _ := srv.Do(ctx, "HGETALL", "plant:1")
	height, _ := plant.Map()["height"].Int()
	fmt.Println(plant.Map()["name"], height)

	_, err = srv.Do(ctx, "INCR", "plant:1")
	if refusal, ok := errors.AsType[sorrel.Error](err); ok {
		fmt.Println(refusal.Code())
	}
	// Output:
	// sorrel 60
	// WRONGTYPE
}

func ExampleStart_dataDirectory() {
	dir, err := os.MkdirTemp("", "sorrel")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	for range 2 {
		srv, err := sorrel.Start(sorrel.Options{Dir: dir, Settings: map[string]string{"appendfsync": "always"}})
		if err != nil {
			fmt.Println(err)
			return
		}
		fmt.Println(srv.Do(context.Background(), "INCR", "starts"))
		srv.Close()
	}
	// Output:
	// 1 <nil>
	// 2 <nil>
}

func ExampleServer_Do_blocking() {
	srv, err := sorrel.Start(sorrel.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer srv.Close()

	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Millisecond)
	defer cancel()
	_, err = srv.Do(ctx, "BLPOP", "jobs", "0")
	fmt.Println(err)
	// Output: context deadline exceeded
}

func ExampleServer_Conn() {
	srv, err := sorrel.Start(sorrel.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer srv.Close()
	ctx := context.Background()

	conn, _ := srv.Conn()
	defer conn.Close()
	conn.Do(ctx, "MULTI")
	conn.Do(ctx, "DECRBY", "account:1", "30")
	conn.Do(ctx, "INCRBY", "account:2", "30")
	balances, _ := conn.Do(ctx, "EXEC")
	fmt.Println(balances)
	// Output: [-30 30]
}

func ExampleServer_Dial() {
	srv, err := sorrel.Start(sorrel.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer srv.Close()
	ctx := context.Background()

	client := redis.NewClient(&redis.Options{Dialer: srv.Dial})
	defer client.Close()
	news := client.Subscribe(ctx, "news")
	defer news.Close()
	news.Receive(ctx) // the confirmation

	srv.Do(ctx, "PUBLISH", "news", "hello")
	message, _ := news.ReceiveMessage(ctx)
	fmt.Println(message.Payload)
	// Output: hello
}
