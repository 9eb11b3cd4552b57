package wrap_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/tidepool/tidepool/record"
	"github.com/tidepool/tidepool/wrap"
)

func Example() {
	ctx := context.Background()
	gate, err := wrap.NewGate(wrap.Config{Max: 200})
	if err != nil {
		log.Fatal(err)
	}
	defer gate.Close(ctx)

	err = gate.Do(ctx, func() error {
		return callDownstream(ctx)
	})
	fmt.Println(err, gate.Stats().Completed)
	// Output: <nil> 1
}

func callDownstream(ctx context.Context) error { return ctx.Err() }

// Watch first, with a recording to tune for, and switch on without a restart.
func Example_observeOnly() {
	rec, err := record.Create("work.csv.gz")
	if err != nil {
		log.Fatal(err)
	}
	defer rec.Close()

	gate, err := wrap.NewGate(wrap.Config{Max: 200, ObserveOnly: true}, wrap.WithRecorder(rec))
	if err != nil {
		log.Fatal(err)
	}
	defer gate.Close(context.Background())

	// Later, from an admin endpoint or a feature flag:
	if err := gate.SetObserveOnly(false); err != nil {
		log.Print(err)
	}
}

func ExampleNewPool() {
	workers := &fakePool{size: 8}
	p, err := wrap.NewPool(wrap.Hooks{
		Submit: workers.Submit,
		Size:   workers.Size,
		Resize: workers.Resize,
	}, wrap.Config{Max: 200})
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	if err := p.Submit(ctx, func() { fmt.Println("ran") }); err != nil {
		log.Fatal(err)
	}
	fmt.Println(p.Close(ctx), workers.Size())
	// Output:
	// ran
	// <nil> 8
}

func ExampleOpen() {
	const url = "postgres://localhost/shop" // and import _ "github.com/jackc/pgx/v5/stdlib"
	db, sizer, err := wrap.Open("pgx", url, wrap.Config{Max: 100})
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	if _, err := db.Exec("UPDATE stock SET n = n - 1 WHERE id = $1", 7); err != nil {
		log.Print(err)
	}
	fmt.Println(sizer.Stats().Reason)
}

// Replicas share a server's connections by each taking an equal part.
func ExampleDatabase_SetBounds() {
	const serverLimit, reserved, surge = 500, 20, 2
	var replicaCounts <-chan int // fed by whatever watches the deployment

	db, sizer, err := wrap.Open("pgx", "postgres://localhost/shop", wrap.Config{Max: 4})
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	for replicas := range replicaCounts {
		share := max(1, (serverLimit-reserved)/(replicas+surge))
		if err := sizer.SetBounds(0, share); err != nil {
			log.Print(err)
		}
	}
}

func ExampleNewHandler() {
	mux := http.NewServeMux()
	handler, err := wrap.NewHandler(mux, wrap.Config{Max: 500}, wrap.WithMaxWait(2*time.Second))
	if err != nil {
		log.Fatal(err)
	}
	defer handler.Close()
	log.Print(http.ListenAndServe("localhost:8080", handler))
}

func ExampleNewTransport() {
	inner := http.DefaultTransport.(*http.Transport).Clone()
	inner.MaxIdleConnsPerHost = 100 // Go keeps only 2 by default
	transport, err := wrap.NewTransport(inner, wrap.Config{Max: 100})
	if err != nil {
		log.Fatal(err)
	}
	defer transport.Close()
	client := &http.Client{Transport: transport, Timeout: 10 * time.Second}

	if resp, err := client.Get("http://localhost:8080"); err == nil {
		resp.Body.Close() // frees the slot
	}
}

func ExampleNewKeyedGate() {
	ctx, tenant := context.Background(), "acme"
	gate, err := wrap.NewKeyedGate(wrap.Config{Max: 200})
	if err != nil {
		log.Fatal(err)
	}
	defer gate.Close(ctx)

	err = gate.Do(ctx, tenant, func() error {
		return callDownstream(ctx)
	})
	fmt.Println(err, gate.StatsByKey()[tenant].Completed)
	// Output: <nil> 1
}

func ExampleWithKey() {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /orders/{id}", func(http.ResponseWriter, *http.Request) {})

	byRoute := wrap.WithKey(func(r *http.Request) string {
		_, pattern := mux.Handler(r)
		return pattern
	})
	handler, err := wrap.NewHandler(mux, wrap.Config{Max: 500}, byRoute)
	if err != nil {
		log.Fatal(err)
	}
	defer handler.Close()

	handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/orders/7", nil))
	for route, s := range handler.StatsByKey() {
		fmt.Println(route, s.Completed)
	}
	// Output: GET /orders/{id} 1
}
