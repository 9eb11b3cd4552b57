package main

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "helper" {
		main()
		return
	}
	m.Run()
}

// startInMemory runs a helper on a goroutine, so that it can live in virtual time.
func startInMemory(running *sync.WaitGroup) func(context.Context) (*helper, error) {
	return func(context.Context) (*helper, error) {
		requests, in := io.Pipe()
		out, answers := io.Pipe()
		running.Go(func() { serve(requests, answers) })
		kill := func() error { return errors.Join(requests.Close(), answers.Close()) }
		return &helper{in, bufio.NewReader(out), kill, func() error { return nil }}, nil
	}
}

func TestItMeetsTheGoalWithHalfTheWorkerTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var helpers sync.WaitGroup
		defer helpers.Wait()
		s, err := demonstrate(t.Context(), io.Discard, startInMemory(&helpers))
		require.NoError(t, err)
		t.Logf("%+v", s)
		assert.GreaterOrEqual(t, s.withinTarget, 0.99)
		assert.LessOrEqual(t, s.seconds, s.fixedSeconds/2)
		assert.Greater(t, s.kills, s.cutOff)
		assert.Zero(t, s.lost)
	})
}

func TestNoCallIsLostToSixKilledProcesses(t *testing.T) {
	var mu sync.Mutex
	var started []*helper
	helpers, err := newPool(t.Context(), func(ctx context.Context) (*helper, error) {
		mu.Lock()
		defer mu.Unlock()
		h, err := startHelper(ctx)
		started = append(started, h)
		return h, err
	})
	require.NoError(t, err)
	require.NoError(t, helpers.SetBounds(6, 6))
	require.NoError(t, helpers.WaitReady(t.Context()))
	mu.Lock()
	for _, h := range started {
		_ = h.kill() // the pool may have stopped it
	}
	mu.Unlock()

	for range 6 {
		require.NoError(t, helpers.Use(t.Context(), ping))
	}
	require.NoError(t, helpers.Close(t.Context()))
}
