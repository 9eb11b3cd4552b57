//nolint:thelper // the functions passed to conformance.Run make subjects
package pool_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/internal/conformance"
	"github.com/tidepool/tidepool/pool"
)

func subject(p *pool.Pool) conformance.Subject {
	return conformance.Subject{Controls: p.Controls, Do: p.Do, Close: p.Close, Resize: pool.Target(p).Resize}
}

func TestDoConforms(t *testing.T) {
	conformance.Run(t, func(t *testing.T, cfg pool.Config) conformance.Subject { return subject(newPool(t, cfg)) })
}

func resourceSubject(t *testing.T, cfg pool.Config, opts ...pool.Option) (*pool.ResourcePool[int], conformance.Subject) {
	p, err := pool.NewResourcePool(cfg, func(context.Context) (int, error) { return 0, nil }, func(int) error { return nil }, opts...)
	require.NoError(t, err)
	s := subject(p.Pool)
	s.OwnWorkers = true
	return p, s
}

func TestUseConforms(t *testing.T) {
	conformance.Run(t, func(t *testing.T, cfg pool.Config) conformance.Subject {
		p, s := resourceSubject(t, cfg)
		s.Do = func(ctx context.Context, fn func(context.Context) error) error {
			return p.Use(ctx, func(ctx context.Context, _ int) error { return fn(ctx) })
		}
		return s
	})
}

func TestAFutureOnResourcesThatAreCheckedAndRenewedConforms(t *testing.T) {
	conformance.Run(t, func(t *testing.T, cfg pool.Config) conformance.Subject {
		p, s := resourceSubject(t, cfg, pool.WithHealthCheck(0, useAny[int]), pool.WithMaxUses(50))
		s.Do = func(ctx context.Context, fn func(context.Context) error) error {
			_, err := pool.Go(ctx, p.Pool, func(ctx context.Context) (int, error) { return 0, fn(ctx) }).Wait()
			return err
		}
		return s
	})
}
