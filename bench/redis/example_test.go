package redis_test

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"os"
	"os/signal"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/tidepool/tidepool/pool"
)

type job struct {
	ID       int
	Enqueued time.Time
}

func decode(message string) (j job, err error) {
	err = json.Unmarshal([]byte(message), &j)
	return j, err
}

func brokerOf(client *redis.Client) pool.Broker[string] {
	return pool.Broker[string]{
		Fetch: func(ctx context.Context) (message string, ok bool, err error) {
			popped, err := client.BLPop(ctx, time.Second, "jobs").Result()
			if errors.Is(err, redis.Nil) {
				return "", false, nil
			} else if err != nil {
				return "", false, err
			}
			return popped[1], true, nil
		},
		Backlog: func(ctx context.Context) (int, error) {
			n, err := client.LLen(ctx, "jobs").Result()
			return int(n), err
		},
		Enqueued: func(message string) time.Time {
			j, _ := decode(message) // the handler reports a bad one
			return j.Enqueued
		},
		Return: func(ctx context.Context, message string) error { return client.LPush(ctx, "jobs", message).Err() },
	}
}

func Example() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	client := redis.NewClient(&redis.Options{Addr: "localhost:6379", PoolSize: 60})
	defer client.Close()
	p, err := pool.New(pool.Config{Max: 50, TargetWait: time.Second})
	if err != nil {
		log.Fatal(err)
	}
	defer p.Close(context.Background())

	err = pool.Consume(ctx, p, brokerOf(client), func(_ context.Context, message string) error {
		j, err := decode(message)
		log.Println("job", j.ID, err)
		return err
	})
	log.Println("stopped:", err)
}
