package pool_test

import (
	"context"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"log"
	"net"
	"net/smtp"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/tidepool/tidepool/pool"
)

func Example() {
	ctx := context.Background()
	p, err := pool.New(pool.Config{Min: 2, Max: 200, TargetWait: 10 * time.Millisecond})
	if err != nil {
		log.Fatal(err)
	}
	for range 100 {
		if err := p.Submit(ctx, func() { time.Sleep(time.Millisecond) }); err != nil {
			log.Fatal(err)
		}
	}
	if err := p.Close(ctx); err != nil {
		log.Fatal(err)
	}
	fmt.Println(p.Stats().Completed, "tasks ran")
	// Output: 100 tasks ran
}

// mustNew returns a pool of at most size workers, and the function that closes it.
func mustNew(size int) (*pool.Pool, func()) {
	p, err := pool.New(pool.Config{Max: size})
	if err != nil {
		log.Fatal(err)
	}
	return p, func() { _ = p.Close(context.Background()) }
}

func ExampleGo() {
	ctx := context.Background()
	p, closePool := mustNew(8)
	defer closePool()

	future := pool.Go(ctx, p, func(context.Context) (int, error) { return strconv.Atoi("42") })
	answer, err := future.Wait()
	fmt.Println(answer, err)
	// Output: 42 <nil>
}

func ExamplePool_Group() {
	ctx := context.Background()
	p, closePool := mustNew(8)
	defer closePool()

	g := p.Group(ctx)
	for _, text := range []string{"1", "two", "3"} {
		g.Go(func(context.Context) error {
			_, err := strconv.Atoi(text)
			return err
		})
	}
	fmt.Println(g.Wait())
	// Output: strconv.Atoi: parsing "two": invalid syntax
}

// A batch job is a group on a pool of its own.
func Example_batch() {
	ctx := context.Background()
	urls := []string{"https://example.com/a", "https://example.com/b"}
	download := func(ctx context.Context, _ string) error { return ctx.Err() }

	p, err := pool.New(pool.Config{Max: 200})
	if err != nil {
		log.Fatal(err)
	}
	defer p.Close(ctx)

	g := p.Group(ctx)
	for _, url := range urls {
		g.Go(func(ctx context.Context) error { return download(ctx, url) })
	}
	err = g.Wait()
	fmt.Println(err)
	// Output: <nil>
}

func ExampleConfig() {
	errThrottled := errors.New("too many requests")

	cfg := pool.Config{Name: "render", Min: 2, Max: 200, TargetWait: 50 * time.Millisecond}
	cfg.IsOverload = func(err error) bool { return errors.Is(err, errThrottled) }
	p, err := pool.New(cfg)
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	err = p.Do(ctx, func(context.Context) error { return errThrottled })
	fmt.Println(errors.Join(err, p.Close(ctx)), p.Stats().Overloaded)
	// Output: too many requests 1
}

// Settings are read over those that only the program can give, and applied to the running pool.
func ExampleConfig_reload() {
	base := pool.Config{Name: "render", Max: 8}
	p, err := pool.New(base)
	if err != nil {
		log.Fatal(err)
	}
	defer p.Close(context.Background())

	reload := func(data []byte) error {
		cfg := base
		if err := yaml.Unmarshal(data, &cfg); err != nil {
			return err
		}
		return p.Reconfigure(cfg)
	}
	err = reload([]byte("max: 100\ntarget_wait: 20ms\nobserve_only: false"))
	fmt.Println(err, p.Config().Max, p.Config().TargetWait)
	// Output: <nil> 100 20ms
}

func ExampleNest() {
	p, closePool := mustNew(1)
	defer closePool()

	child := func(context.Context) error { return nil }
	err := p.Do(context.Background(), func(ctx context.Context) error {
		return pool.Nest(ctx, func(ctx context.Context) error {
			result := make(chan error)
			go func() { result <- p.Do(ctx, child) }()
			return <-result
		})
	})
	fmt.Println(err)
	// Output: <nil>
}

func ExamplePool_Close() {
	p, closePool := mustNew(1)
	defer closePool()
	stuck := make(chan struct{})
	defer close(stuck)
	for range 3 {
		_ = p.TrySubmit(func() { <-stuck })
	}

	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Millisecond)
	defer cancel()
	if e, ok := errors.AsType[*pool.CloseError](p.Close(ctx)); ok {
		fmt.Println(e.NotRun, "dropped,", e.Running, "still running")
	}
	// Output: 2 dropped, 1 still running
}

func ExampleNewResourcePool() {
	ctx := context.Background()
	open := func(context.Context) (hash.Hash32, error) { return crc32.NewIEEE(), nil }
	release := func(hash.Hash32) error { return nil }
	p, err := pool.NewResourcePool(pool.Config{Max: 8}, open, release)
	if err != nil {
		log.Fatal(err)
	}
	err = p.Use(ctx, func(_ context.Context, h hash.Hash32) error {
		h.Reset()
		fmt.Fprint(h, "123456789")
		fmt.Printf("%x\n", h.Sum32())
		return nil
	})
	if err := errors.Join(err, p.Close(ctx)); err != nil {
		log.Fatal(err)
	}
	// Output: cbf43926
}

func ExampleShare() {
	ctx := context.Background()
	uploads, closeUploads := mustNew(1)
	defer closeUploads()
	reports, closeReports := mustNew(4)
	defer closeReports()

	if err := pool.Share(uploads, reports); err != nil {
		log.Print(err)
	}
	err := uploads.Do(ctx, func(ctx context.Context) error {
		return uploads.Do(ctx, func(context.Context) error { return nil }) // its only worker is busy
	})
	fmt.Println(uploads.Stats().Borrowed, reports.Stats().Lent, err)
	// Output: 1 1 <nil>
}

func ExampleStage() {
	ctx := context.Background()
	p, closePool := mustNew(8)
	defer closePool()

	words := pool.Source(func(_ context.Context, emit func(string) error) error {
		return errors.Join(emit("ebb"), emit("flow"))
	})
	loud := pool.Stage(words, p, func(_ context.Context, word string) (string, error) {
		return strings.ToUpper(word), nil
	})
	err := loud.Each(ctx, func(word string) error {
		_, err := fmt.Println(word)
		return err
	})
	if err != nil {
		log.Print(err)
	}
	// Output:
	// EBB
	// FLOW
}

func ExampleWithHealthCheck() {
	ctx := context.Background()
	dial := func(ctx context.Context) (*smtp.Client, error) {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", "localhost:25")
		if err != nil {
			return nil, err
		}
		context.AfterFunc(ctx, func() { conn.Close() }) // ends a greeting or a check that hangs
		return smtp.NewClient(conn, "localhost")
	}
	p, err := pool.NewResourcePool(pool.Config{Min: 2, Max: 20}, dial, (*smtp.Client).Close,
		pool.WithStartTimeout(5*time.Second),
		pool.WithHealthCheck(10*time.Second, func(_ context.Context, c *smtp.Client) error { return c.Noop() }),
		pool.WithMaxUses(1000),
		pool.WithMaxLifetime(time.Hour))
	if err != nil {
		log.Fatal(err)
	}
	defer p.Close(ctx)

	starting, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if err := p.WaitReady(starting); err != nil {
		log.Fatal(err) // says why dial fails
	}
	err = p.Use(ctx, func(_ context.Context, c *smtp.Client) error { return c.Verify("postmaster") })
	fmt.Println(err)
}

func ExampleConsume() {
	ctx, stop := context.WithCancel(context.Background())
	p, closePool := mustNew(8)
	defer closePool()
	jobs := make(chan string, 1) // stands for a broker
	jobs <- "resize the picture"

	broker := pool.Broker[string]{
		Fetch: func(ctx context.Context) (job string, ok bool, err error) {
			select {
			case job, ok = <-jobs:
			case <-time.After(time.Second):
			case <-ctx.Done():
			}
			return job, ok, nil
		},
		Backlog: func(context.Context) (int, error) { return len(jobs), nil },
	}
	err := pool.Consume(ctx, p, broker, func(_ context.Context, job string) error {
		fmt.Println(job)
		stop()
		return nil
	})
	fmt.Println(err)
	// Output:
	// resize the picture
	// context canceled
}
