package wrap_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"

	"golang.org/x/sync/semaphore"

	"github.com/tidepool/tidepool/controller"
)

// Each benchmark sets a wrapper beside the bare thing, on work that costs next to nothing.

func measure(b *testing.B, name string, call func() error) {
	b.Helper()
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			if err := call(); err != nil {
				b.Fatal(err)
			}
		}
	})
}

// A semaphore neither resizes nor measures.
func BenchmarkGate(b *testing.B) {
	g, ctx, weighted := newGate(b, controller.Config{Max: 8}), b.Context(), semaphore.NewWeighted(8)
	measure(b, "gate", func() error { return g.Do(ctx, succeed) })
	measure(b, "semaphore", func() error {
		defer weighted.Release(1)
		return weighted.Acquire(ctx, 1)
	})
}

func BenchmarkHandler(b *testing.B) {
	bare := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
	w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(b.Context(), http.MethodGet, "/", nil)
	for name, h := range map[string]http.Handler{"wrapped": newHandler(b, 8, bare), "bare": bare} {
		measure(b, name, func() error { h.ServeHTTP(w, r); return nil })
	}
}

func BenchmarkTransport(b *testing.B) {
	bare := &fakeServer{http.StatusOK}
	for ctxName, ctx := range map[string]context.Context{"background": context.Background(), "cancellable": b.Context()} {
		r := httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil)
		for name, transport := range map[string]http.RoundTripper{"wrapped": newTransport(b, bare), "bare": bare} {
			measure(b, name+" "+ctxName, func() error {
				resp, err := transport.RoundTrip(r)
				if err != nil {
					return err
				}
				return resp.Body.Close()
			})
		}
	}
}
