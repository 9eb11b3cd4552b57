package adapters_test

import (
	"context"
	"fmt"
	"log"

	"github.com/panjf2000/ants/v2"

	"github.com/tidepool/tidepool/wrap"
)

func Example() {
	antsPool, err := ants.NewPool(50)
	if err != nil {
		log.Fatal(err)
	}
	defer antsPool.Release()

	p, err := wrap.Ants(antsPool, wrap.Config{Max: 200})
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	if err := p.Submit(ctx, func() { fmt.Println("ran") }); err != nil {
		log.Fatal(err)
	}
	fmt.Println(p.Close(ctx), antsPool.Cap())
	// Output:
	// ran
	// <nil> 50
}
