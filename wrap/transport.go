package wrap

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"runtime"
	"sync/atomic"

	"github.com/tidepool/tidepool/internal/core"
)

// A Transport limits the requests that an HTTP client has in flight. Each host has
// a limit and a queue of its own, so one that is overloaded does not hold up another.
//
// A request holds its slot until its response's body is closed or has ended.
// A response of 429 or 503 counts as an overload, and any other 5xx as a
// failure. Both are returned as they are: nothing is retried.
//
// The counts in its Stats are sums over the hosts, and the decision is that for the busiest.
type Transport struct {
	wrapper
	hosts *hosts
	next  http.RoundTripper
}

// NewTransport puts a gate in front of next. Nil means [http.DefaultTransport].
func NewTransport(next http.RoundTripper, cfg Config, opts ...Option) (*Transport, error) {
	if next == nil {
		next = http.DefaultTransport
	}
	if cfg.Store != nil {
		return nil, core.Invalid("Store is set, but a Transport has a limit for each host and no workers to keep warm; leave it nil")
	}
	h, err := newHosts(cfg, options{QueueSize: core.Unlimited}.with(opts))
	if err != nil {
		return nil, err
	}
	return &Transport{wrapper{h}, h, next}, nil
}

// RoundTrip waits for a slot, as long as the request's context allows, and sends the request.
func (w *Transport) RoundTrip(req *http.Request) (resp *http.Response, err error) {
	var host string
	if req.URL != nil {
		host = req.URL.Host
	}
	h := &hold{core: w.hosts.gate(host), ctx: req.Context()}
	if err := h.core.Enter(h.ctx, &h.pass); err != nil {
		if req.Body != nil {
			_ = req.Body.Close() // as a RoundTripper must, even when it fails
		}
		return nil, err
	}
	result, bodyHolds := errAborted, false
	defer func() {
		if !bodyHolds {
			h.finish(result)
		}
	}()

	h.core.Mark.Call(func() { resp, err = w.next.RoundTrip(req) }) //nolint:bodyclose // it is returned
	if result = err; err != nil || resp == nil {                   // an http.Client reports the latter
		return resp, err
	}
	result = statusError(resp.StatusCode)
	if !hasBody(req, resp) {
		return resp, nil
	}
	bodyHolds = true
	return holdUntilRead(resp, h), nil
}

// hasBody does not rely on [http.NoBody], which HTTP/2 does not use. Nor does it trust a length
// of 0 from anything but HTTP/2, since a RoundTripper that makes up responses often leaves it unset.
func hasBody(req *http.Request, resp *http.Response) bool {
	switch resp.StatusCode {
	case http.StatusSwitchingProtocols, http.StatusNoContent, http.StatusNotModified:
		return false
	}
	empty := resp.Body == nil || resp.Body == http.NoBody || resp.ProtoMajor == 2 && resp.ContentLength == 0
	return !empty && req.Method != http.MethodHead
}

// CloseIdleConnections serves [http.Client.CloseIdleConnections].
func (w *Transport) CloseIdleConnections() {
	(&http.Client{Transport: w.next}).CloseIdleConnections()
}

// Close stops the controllers. Requests then pass straight through.
func (w *Transport) Close() error {
	w.hosts.detach()
	return nil
}

// A hold is a request's slot, in a client or a server. Whichever of several events comes first frees it.
type hold struct {
	core  *core.Core
	ctx   context.Context
	pass  core.Pass
	freed atomic.Bool
}

func (h *hold) finish(err error) {
	if !h.freed.Swap(true) {
		h.core.Leave(h.ctx, &h.pass, err)
	}
}

var errServer = errors.New("tidepool: the response has a 5xx status")

// statusError says what a status means for the server. Other 4xx are the
// client's fault, and the server did its work.
func statusError(status int) error {
	switch {
	case status == http.StatusTooManyRequests, status == http.StatusServiceUnavailable:
		return ErrOverload
	case status >= http.StatusInternalServerError:
		return errServer
	default:
		return nil
	}
}

// A body frees its request's slot. A caller who forgets to close one leaks only a
// connection in net/http, and must not block the client for ever here: so the end
// of the body, of its context, or of all references to it will do as well.
type body struct {
	inner *http.Response
	// outer is the caller's copy. The transport keeps inner, so a body put there would never be garbage.
	outer  http.Response
	hold   *hold
	status error

	stopWaiting func() bool
	cleanup     runtime.Cleanup
}

// holdUntilRead returns resp with a body that ends h.
func holdUntilRead(resp *http.Response, h *hold) *http.Response {
	status := statusError(resp.StatusCode)
	b := &body{inner: resp, outer: *resp, hold: h, status: status}
	b.outer.Body = b
	if ctx := h.ctx; ctx.Done() != nil {
		b.stopWaiting = context.AfterFunc(ctx, func() { h.finish(cmp.Or(status, ctx.Err())) })
	}
	b.cleanup = runtime.AddCleanup(b, func(h *hold) { h.finish(status) }, h)
	return &b.outer
}

func (b *body) Read(p []byte) (int, error) {
	n, err := b.inner.Body.Read(p)
	switch {
	case err == io.EOF:
		if b.inner.Trailer != nil { // only now, if the server did not announce it
			b.outer.Trailer = b.inner.Trailer
		}
		b.finish(nil)
	case err != nil:
		b.finish(err)
	}
	return n, err
}

func (b *body) Close() error {
	defer b.finish(nil) // afterwards, so that the next request finds the connection free
	return b.inner.Body.Close()
}

func (b *body) finish(err error) {
	if b.stopWaiting != nil {
		b.stopWaiting()
	}
	b.cleanup.Stop()
	b.hold.finish(cmp.Or(b.status, err))
}
