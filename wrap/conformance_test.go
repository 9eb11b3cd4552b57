//nolint:thelper // the functions passed to conformance.Run make subjects
package wrap_test

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/conformance"
	"github.com/tidepool/tidepool/wrap"
)

type taskFunc = func(context.Context) error

// A task reaches a server or a driver in the context.
type taskKey struct{}

func withTask(ctx context.Context, fn taskFunc) context.Context {
	return context.WithValue(ctx, taskKey{}, fn)
}

func runTask(ctx context.Context) error { return ctx.Value(taskKey{}).(taskFunc)(ctx) }

func stepsAside(w io.Closer, controls *controller.Controls, do conformance.Do) conformance.Subject {
	closeIt := func(context.Context) error { return w.Close() }
	return conformance.Subject{Controls: controls, Do: do, Close: closeIt, Resize: wrap.Target(w).Resize, StepsAside: true}
}

func gateSubject(t *testing.T, cfg wrap.Config) conformance.Subject {
	t.Helper()
	g := newGate(t, cfg)
	do := func(ctx context.Context, fn taskFunc) error { return g.Do(ctx, func() error { return fn(ctx) }) }
	return conformance.Subject{Controls: g.Controls, Do: do, Close: g.Close, Resize: wrap.Target(g).Resize}
}

func TestGateConforms(t *testing.T) { conformance.Run(t, gateSubject) }

func TestGateIsNoWorseThroughTrouble(t *testing.T) { conformance.RunTroubles(t, gateSubject) }

// The suite counts on one key having all of Max, so here no room is kept for others.
func TestKeyedGateConforms(t *testing.T) {
	conformance.Run(t, func(t *testing.T, cfg wrap.Config) conformance.Subject {
		g, err := wrap.NewKeyedGateForOneKey(cfg)
		require.NoError(t, err)
		do := func(ctx context.Context, fn taskFunc) error { return g.Do(ctx, "key", func() error { return fn(ctx) }) }
		return conformance.Subject{Controls: g.Controls, Do: do, Close: g.Close, Resize: wrap.Target(g).Resize}
	})
}

func TestPoolConforms(t *testing.T) {
	conformance.Run(t, func(t *testing.T, cfg wrap.Config) conformance.Subject {
		p := new(fakePool{size: 8}).wrap(t, cfg)
		return conformance.Subject{Controls: p.Controls, Do: p.Do, Close: p.Close, Resize: wrap.Target(p).Resize}
	})
}

func TestHandlerConforms(t *testing.T) {
	conformance.Run(t, func(t *testing.T, cfg wrap.Config) conformance.Subject {
		h, err := wrap.NewHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if err := runTask(r.Context()); errors.Is(err, wrap.ErrOverload) {
				w.WriteHeader(http.StatusTooManyRequests)
			} else if err != nil {
				w.WriteHeader(http.StatusInternalServerError)
			}
		}), cfg)
		require.NoError(t, err)
		return stepsAside(h, h.Controls, func(ctx context.Context, fn taskFunc) error {
			// A server sees that its client has left, but not its deadline.
			served, leave := context.WithCancel(context.WithoutCancel(ctx))
			defer leave()
			defer context.AfterFunc(ctx, leave)()
			if ctx.Err() != nil {
				leave()
			}
			result := wrap.ErrQueueFull
			served = withTask(served, func(ctx context.Context) error { result = fn(ctx); return result })
			h.ServeHTTP(httptest.NewRecorder(), new(http.Request).WithContext(served))
			return cmp.Or(ctx.Err(), result)
		})
	})
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestTransportConforms(t *testing.T) {
	conformance.Run(t, func(t *testing.T, cfg wrap.Config) conformance.Subject {
		transport, err := wrap.NewTransport(roundTripper(func(r *http.Request) (*http.Response, error) {
			if err := runTask(r.Context()); err != nil {
				return nil, err
			}
			return new(fakeServer{http.StatusOK}).RoundTrip(r)
		}), cfg)
		require.NoError(t, err)
		return stepsAside(transport, transport.Controls, func(ctx context.Context, fn taskFunc) error {
			resp, err := transport.RoundTrip((&http.Request{URL: &url.URL{Host: "host"}}).WithContext(withTask(ctx, fn)))
			if err != nil {
				return err
			}
			return resp.Body.Close()
		})
	})
}

// A taskConn is its own connector.
type taskConn struct{ driver.Conn }

func (c taskConn) Connect(context.Context) (driver.Conn, error) { return c, nil }
func (taskConn) Driver() driver.Driver                          { return nil }
func (taskConn) Close() error                                   { return nil }

func (taskConn) ExecContext(ctx context.Context, _ string, _ []driver.NamedValue) (driver.Result, error) {
	return driver.ResultNoRows, runTask(ctx)
}

func TestDatabaseConforms(t *testing.T) {
	conformance.Run(t, func(t *testing.T, cfg wrap.Config) conformance.Subject {
		db, database, err := wrap.OpenDB(taskConn{}, cfg)
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, db.Close()) })
		s := stepsAside(database, database.Controls, func(ctx context.Context, fn taskFunc) error { return second(db.ExecContext(withTask(ctx, fn), "")) })
		s.CannotNest, s.AnyOrder = true, true
		return s
	})
}
