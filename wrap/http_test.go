package wrap_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/internal/gauge"
	"github.com/tidepool/tidepool/wrap"
)

func newHandler(tb testing.TB, limit int, next http.HandlerFunc, opts ...wrap.Option) *wrap.Handler {
	tb.Helper()
	h, err := wrap.NewHandler(next, exactly(limit), opts...)
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, h.Close()) })
	return h
}

func serve(h http.Handler) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
	return w
}

func TestHandlerQueuesThenSheds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		running := new(gauge.Gauge)
		h := newHandler(t, 2, func(http.ResponseWriter, *http.Request) { running.Work(600 * time.Millisecond) },
			wrap.WithQueueSize(5), wrap.WithMaxWait(time.Second))
		wait := together(7, func() error {
			if serve(h).Code != http.StatusOK {
				return errFull
			}
			return nil
		})
		synctest.Wait()
		shed := serve(h)
		assert.Equal(t, http.StatusServiceUnavailable, shed.Code)
		assert.Equal(t, "1", shed.Header().Get("Retry-After"))
		assert.Equal(t, 3, wait(), "two ran at once, two after 600 ms, and the rest would have waited over a second")
		assert.Equal(t, 2, running.Peak())
	})
}

func TestHandlerServesABurstForAsLongAsItsClientsWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHandler(t, 20, func(http.ResponseWriter, *http.Request) { time.Sleep(2 * time.Second) })
		wait := together(200, func() error {
			assert.Equal(t, http.StatusOK, serve(h).Code)
			return nil
		})
		wait()
	})
}

func TestHandlerCountsStatusesAndPanics(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var status int
		h := newHandler(t, 1, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
		assert.Panics(t, func() { serve(h) }, "0 is no status")
		for _, status = range []int{200, 404, 500, 429, 503} {
			assert.Equal(t, status, serve(h).Code)
		}
		pass(tick)
		s := h.Stats()
		assert.Equal(t, []uint64{6, 4, 2}, []uint64{s.Completed, s.Failed, s.Overloaded})
	})
}

func TestOnlyStreamsAndHijacksFreeTheirSlotEarly(t *testing.T) {
	flush := func(contentType string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", contentType)
			assert.NoError(t, http.NewResponseController(w).SetWriteDeadline(time.Time{}))
			assert.NotNil(t, w.(interface{ CloseNotify() <-chan bool }).CloseNotify())
			w.(http.Flusher).Flush()
		}
	}
	hijack := func(w http.ResponseWriter, _ *http.Request) {
		conn, _, err := w.(http.Hijacker).Hijack()
		if assert.NoError(t, err) {
			_, _ = io.WriteString(conn, "HTTP/1.0 200 OK\r\n\r\n")
			assert.NoError(t, conn.Close())
		}
	}
	for name, c := range map[string]struct {
		begin http.HandlerFunc
		busy  int
	}{"page": {flush("text/html"), 1}, "event stream": {flush("text/event-stream; charset=utf-8"), 0}, "hijack": {hijack, 0}} {
		t.Run(name, func(t *testing.T) {
			end := make(chan struct{})
			h := newHandler(t, 1, func(w http.ResponseWriter, r *http.Request) { c.begin(w, r); <-end })
			server := httptest.NewServer(h)
			defer server.Close()
			defer close(end)
			resp, err := server.Client().Get(server.URL)
			require.NoError(t, err)
			assert.Equal(t, c.busy, h.Stats().Busy)
			require.NoError(t, resp.Body.Close())
		})
	}
}

func TestClosedHandlerPassesRequestsThrough(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		running := new(gauge.Gauge)
		h := newHandler(t, 1, func(http.ResponseWriter, *http.Request) { running.Work(time.Second) })
		require.NoError(t, h.Close())
		together(5, func() error { serve(h); return nil })()
		assert.Equal(t, 5, running.Peak())
	})
}

func TestObservingHandlerServesEvenACancelledRequest(t *testing.T) {
	h, w := newHandler(t, 1, http.NotFound), httptest.NewRecorder()
	require.NoError(t, h.SetObserveOnly(true))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	h.ServeHTTP(w, httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil))
	assert.Equal(t, http.StatusNotFound, w.Code)
}

type pusher struct {
	http.ResponseWriter
	pushed string
}

func (p *pusher) Push(target string, _ *http.PushOptions) error { p.pushed = target; return nil }

func TestWriterHasOnlyTheMethodsOfTheServersOwn(t *testing.T) {
	h := newHandler(t, 1, func(w http.ResponseWriter, _ *http.Request) {
		assert.NotImplements(t, (*http.Hijacker)(nil), w)
		if p, ok := w.(http.Pusher); ok {
			assert.NoError(t, p.Push("/style.css", nil))
		}
	})
	serve(h)
	w := &pusher{ResponseWriter: httptest.NewRecorder()}
	h.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
	assert.Equal(t, "/style.css", w.pushed)
}

// A fakeServer answers every request with its status, or fails if that is 0.
type fakeServer struct{ status int }

func (s *fakeServer) RoundTrip(*http.Request) (*http.Response, error) {
	switch s.status {
	case 0:
		return nil, errors.New("connection refused")
	case http.StatusNoContent:
		return &http.Response{StatusCode: s.status, Body: http.NoBody}, nil
	}
	return &http.Response{StatusCode: s.status, Body: io.NopCloser(strings.NewReader("body"))}, nil
}

func newTransport(tb testing.TB, server http.RoundTripper) *wrap.Transport {
	tb.Helper()
	transport, err := wrap.NewTransport(server, exactly(1))
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, transport.Close()) })
	return transport
}

func fetch(ctx context.Context, transport http.RoundTripper, body io.Reader) (io.ReadCloser, error) {
	resp, err := transport.RoundTrip(httptest.NewRequestWithContext(ctx, http.MethodPost, "/", body))
	if err != nil {
		return nil, err
	}
	return resp.Body, nil
}

func TestTransportHoldsItsSlotUntilTheBodyIsDone(t *testing.T) {
	for name, end := range map[string]func(io.ReadCloser, context.CancelFunc){
		"closed twice": func(body io.ReadCloser, _ context.CancelFunc) { _, _ = body.Close(), body.Close() },
		"read":         func(body io.ReadCloser, _ context.CancelFunc) { _, _ = io.ReadAll(body) },
		"cancelled":    func(_ io.ReadCloser, cancel context.CancelFunc) { cancel() },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				transport := newTransport(t, &fakeServer{http.StatusOK})
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				body, err := fetch(ctx, transport, nil)
				require.NoError(t, err)
				pass(time.Second)
				assert.Equal(t, 1, transport.Stats().Busy)
				end(body, cancel)
				synctest.Wait()
				assert.EqualValues(t, 1, transport.Stats().Completed)
				runtime.KeepAlive(body)
			})
		})
	}
}

func TestForgottenBodyDoesNotBlockTheClientForEver(t *testing.T) {
	transport := newTransport(t, &fakeServer{http.StatusOK})
	_, err := fetch(t.Context(), transport, nil)
	require.NoError(t, err)
	assert.Eventually(t, func() bool { runtime.GC(); return transport.Stats().Busy == 0 }, time.Minute, time.Millisecond)
}

func TestTransportCountsOverloadsAndFailures(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := new(fakeServer)
		transport := newTransport(t, server)
		for _, server.status = range []int{0, 200, 204, 404, 500, 429, 503} {
			if body, err := fetch(t.Context(), transport, nil); err == nil && body != http.NoBody {
				require.NoError(t, body.Close())
			}
		}
		pass(tick)
		s := transport.Stats()
		assert.Equal(t, []uint64{7, 4, 2}, []uint64{s.Completed, s.Failed, s.Overloaded})
	})
}

func TestRequestThatGetsNoSlotHasItsBodyClosed(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	upload, writer := io.Pipe()
	_, err := fetch(ctx, newTransport(t, new(fakeServer)), upload)
	require.ErrorIs(t, err, context.Canceled)
	_, err = writer.Write([]byte("x"))
	assert.ErrorIs(t, err, io.ErrClosedPipe)
}

func TestUndeclaredTrailersReachTheClient(t *testing.T) {
	for _, http2 := range []bool{false, true} {
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.(http.Flusher).Flush()
			w.Header().Set(http.TrailerPrefix+"Grpc-Status", "0")
		}))
		server.EnableHTTP2 = http2
		server.StartTLS()
		t.Cleanup(server.Close)
		resp, err := (&http.Client{Transport: newTransport(t, server.Client().Transport)}).Get(server.URL)
		require.NoError(t, err)
		require.NoError(t, errors.Join(second(io.ReadAll(resp.Body)), resp.Body.Close()))
		assert.Equal(t, "0", resp.Trailer.Get("Grpc-Status"), resp.Proto)
	}
}

func TestOnlyTheStatusThatWasSentCounts(t *testing.T) {
	h := newHandler(t, 1, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "fine")
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	assert.Equal(t, http.StatusOK, serve(h).Code)
	assert.Zero(t, h.Stats().Failed)
}

func TestMaxBytesReaderClosesTheConnectionAsItDoesUnwrapped(t *testing.T) {
	upload := func(w http.ResponseWriter, r *http.Request) { _, _ = io.ReadAll(http.MaxBytesReader(w, r.Body, 10)) }
	closes := func(h http.Handler, size int) bool {
		server := httptest.NewServer(h)
		defer server.Close()
		resp, err := server.Client().Post(server.URL, "", strings.NewReader(strings.Repeat("x", size)))
		require.NoError(t, err)
		require.NoError(t, resp.Body.Close())
		return resp.Close
	}
	for size, want := range map[int]bool{5: false, 10: false, 100: true} {
		assert.Equal(t, []bool{want, want}, []bool{closes(http.HandlerFunc(upload), size), closes(newHandler(t, 1, upload), size)}, size)
	}
}

func TestQueuedPostIsServedWholeUnlessItsClientLeaves(t *testing.T) {
	bodies := make(chan string, 2)
	h := newHandler(t, 1, func(_ http.ResponseWriter, r *http.Request) {
		body := make([]byte, r.ContentLength)
		assert.NoError(t, second(io.ReadFull(r.Body, body)))
		bodies <- string(body)
	})
	server := httptest.NewServer(h)
	defer server.Close()
	defer h.Close() //nolint:errcheck // first, so that a failure leaves no request queued
	require.NoError(t, h.Pause())
	post := func(body string) net.Conn {
		conn, err := net.Dial("tcp", server.Listener.Addr().String())
		require.NoError(t, err)
		fmt.Fprintf(conn, "POST / HTTP/1.1\r\nHost: test\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
		return conn
	}
	queued := func(n int) {
		require.Eventually(t, func() bool { return h.Stats().Queued == n }, time.Minute, time.Millisecond)
	}

	leaves, stays := post("leaves"), post("stays")
	queued(2)
	require.NoError(t, leaves.Close())
	queued(1)
	require.NoError(t, h.Resume())
	assert.Equal(t, "stays", <-bodies)
	resp, err := http.ReadResponse(bufio.NewReader(stays), nil)
	require.NoError(t, err)
	assert.False(t, resp.Close)
	require.NoError(t, errors.Join(resp.Body.Close(), stays.Close()))
}

func TestHTTP2ResponseWithNoBodyNeedsNoClose(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.Method {
		case http.MethodHead:
			w.Header().Set("Content-Length", "5")
		case http.MethodDelete:
			w.WriteHeader(http.StatusNoContent)
		}
	}))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	transport := newTransport(t, server.Client().Transport)
	for _, method := range []string{http.MethodHead, http.MethodDelete, http.MethodGet} {
		req, err := http.NewRequest(method, server.URL, nil)
		require.NoError(t, err)
		resp, err := transport.RoundTrip(req)
		require.NoError(t, err)
		assert.Equal(t, []int{2, 0}, []int{resp.ProtoMajor, transport.Stats().Busy}, method)
		require.NoError(t, resp.Body.Close())
	}
}
