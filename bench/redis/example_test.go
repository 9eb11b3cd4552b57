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

func brokerOf(client *redis.Client) pool.Broker[job] {
	return pool.Broker[job]{
		Fetch: func(ctx context.Context) (j job, ok bool, err error) {
			popped, err := client.BLPop(ctx, time.Second, "jobs").Result()
			if errors.Is(err, redis.Nil) {
				return j, false, nil
			} else if err == nil {
				err = json.Unmarshal([]byte(popped[1]), &j)
			}
			return j, err == nil, err
		},
		Backlog: func(ctx context.Context) (int, error) {
			n, err := client.LLen(ctx, "jobs").Result()
			return int(n), err
		},
		Enqueued: func(j job) time.Time { return j.Enqueued },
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

	err = pool.Consume(ctx, p, brokerOf(client), func(_ context.Context, j job) error {
		log.Println("handling job", j.ID)
		return nil
	})
	log.Println("stopped:", err)
}
