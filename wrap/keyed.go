package wrap

import (
	"context"
	"net/http"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/core"
	"github.com/tidepool/tidepool/internal/keyed"
)

// A KeyedGate is a [Gate] with a limit and a queue for each key, such as a tenant, so that
// one whose calls hang or flood in does not hold up the others. Max bounds all keys together.
//
// A key may take half of what the others leave. As its calls end in time it may take the rest, but for
// what the others use on average and a twentieth of Max. Idle keys are dropped. It is safe for concurrent use.
//
// It has the methods of [controller.Controls], such as Stats and Reconfigure.
type KeyedGate struct {
	*controller.Controls
	byKey
}

// NewKeyedGate returns a keyed gate. Close it to stop its controllers.
func NewKeyedGate(cfg Config, opts ...Option) (*KeyedGate, error) {
	gates, err := keyed.New(keyed.Given, cfg, options{QueueSize: core.Unlimited}.with(opts))
	if err != nil {
		return nil, err
	}
	return &KeyedGate{controller.NewControls(cfg, gates), byKey{gates}}, nil
}

// Do is [Gate.Do] under the limit of key.
func (w *KeyedGate) Do(ctx context.Context, key string, fn func() error) error {
	return through(ctx, w.gates.For(key), fn)
}

// Close is [Gate.Close] for all keys.
func (w *KeyedGate) Close(ctx context.Context) error { return w.gates.Close(ctx) }

// WithKey makes a [Handler] or a [Transport] keep a limit and a queue for each key that the
// function returns, as a [KeyedGate] does. It must be safe for concurrent use.
func WithKey(key func(*http.Request) string) Option {
	return func(o *core.Options) {
		if o.Key = nil; key != nil {
			o.Key = key
		}
	}
}

// WithMaxKeys lets at most n keys have a limit of their own, each at the cost of a goroutine. The default
// is 256. A further key takes the place of an idle one, or else shares the limit of the empty key.
// A key is dropped after 30 to 60 s without a task, unless it has learnt a lower limit.
func WithMaxKeys(n int) Option {
	return func(o *core.Options) { o.MaxKeys = n }
}

// byKey has the method of the types that can have keys. They all name their receiver w, so that it reads as theirs.
type byKey struct{ gates *keyed.Gates }

// StatsByKey returns a snapshot for each key in use. Stats has their sums, and the reason of the busiest.
func (w *byKey) StatsByKey() map[string]Stats { return w.gates.StatsByKey() }
