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

	if _, err := srv.Do(ctx, "HSET", "plant:1", "name", "sorrel", "height", "60"); err != nil {
		fmt.Println(err)
		return
	}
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
	fmt.Println(conn.Do(ctx, "MULTI"))
	fmt.Println(conn.Do(ctx, "DECRBY", "account:1", "30"))
	fmt.Println(conn.Do(ctx, "INCRBY", "account:2", "30"))
	fmt.Println(conn.Do(ctx, "EXEC"))
	// Output:
	// OK <nil>
	// QUEUED <nil>
	// QUEUED <nil>
	// [-30 30] <nil>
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
	if _, err := news.Receive(ctx); err != nil { // the confirmation
		fmt.Println(err)
		return
	}

	if _, err := srv.Do(ctx, "PUBLISH", "news", "hello"); err != nil {
		fmt.Println(err)
		return
	}
	message, _ := news.ReceiveMessage(ctx)
	fmt.Println(message.Payload)
	// Output: hello
}
