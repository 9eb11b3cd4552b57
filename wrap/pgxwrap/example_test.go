package pgxwrap_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tidepool/tidepool/wrap"
	"github.com/tidepool/tidepool/wrap/pgxwrap"
)

func ExampleNew() {
	const url = "postgres://localhost/shop"
	ctx := context.Background()
	pool, sizer, err := pgxwrap.New(ctx, url, wrap.Config{Max: 100})
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Close()
	defer sizer.Close()

	if _, err := pool.Exec(ctx, "UPDATE stock SET n = n - 1 WHERE id = $1", 7); err != nil {
		log.Print(err)
	}
	fmt.Println(sizer.Stats().Reason)
}
