package mock

import (
	"context"
	"io"
	"net/http"
	"sync"
)

// Transport calls a handler in memory, since a socket would stop the virtual time of package synctest.
type Transport struct{ http.Handler }

// RoundTrip returns once the handler has begun to answer, so that it may stream.
func (t Transport) RoundTrip(r *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(r.Context())
	body, pipe := io.Pipe()
	context.AfterFunc(ctx, func() { pipe.CloseWithError(ctx.Err()) })
	w := &response{Writer: pipe, header: http.Header{}, status: make(chan int, 1)}
	go func() {
		t.ServeHTTP(w, r.Clone(ctx))
		w.WriteHeader(http.StatusOK)
		_ = pipe.Close()
	}()
	status := <-w.status
	if err := ctx.Err(); err != nil {
		cancel()
		return nil, err
	}
	return &http.Response{StatusCode: status, Header: w.header, Body: closer{body, cancel}, Request: r}, nil
}

type response struct {
	io.Writer
	header http.Header
	status chan int
	once   sync.Once
}

func (w *response) Header() http.Header    { return w.header }
func (w *response) WriteHeader(status int) { w.once.Do(func() { w.status <- status }) }

func (w *response) Write(data []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	return w.Writer.Write(data)
}

type closer struct {
	io.Reader
	cancel func()
}

func (c closer) Close() error {
	c.cancel()
	return nil
}
