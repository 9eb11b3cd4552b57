package wrap

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"runtime"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/core"
	"github.com/tidepool/tidepool/internal/keyed"
)

// A Transport limits the requests that an HTTP client has in flight. Each host has
// a limit and a queue of its own, so one that is overloaded does not hold up another. Max
// bounds all hosts together. A host that is alone may use all of it, and if it then hangs, a new
// host waits too. [WithKey] sets other keys, and keeps room for new ones.
//
// A request holds its slot until its response's body is closed or has ended.
// A response of 429 or 503 counts as an overload, and any other 5xx as a
// failure. Both are returned as they are: nothing is retried.
//
// It has the methods of [controller.Controls], such as Stats and Reconfigure.
type Transport struct {
	*controller.Controls
	byKey
	key  func(*http.Request) string
	next http.RoundTripper
}

// NewTransport puts a gate in front of next. Nil means [http.DefaultTransport].
func NewTransport(next http.RoundTripper, cfg Config, opts ...Option) (*Transport, error) {
	if next == nil {
		next = http.DefaultTransport
	}
	o := options{QueueSize: core.Unlimited}.with(opts)
	key, mode := keyed.TakeKey[func(*http.Request) string](&o)
	if mode == keyed.None {
		key, mode = host, keyed.Implied
	}
	gates, err := keyed.New(mode, cfg, o)
	if err != nil {
		return nil, err
	}
	return &Transport{controller.NewControls(cfg, gates), byKey{gates}, key, next}, nil
}

func host(req *http.Request) string {
	if req.URL == nil {
		return ""
	}
	return req.URL.Host
}

// RoundTrip waits for a slot, as long as the request's context allows, and sends the request.
func (w *Transport) RoundTrip(req *http.Request) (resp *http.Response, err error) {
	slot := &keyed.Slot{Gate: w.gates.For(w.key(req)), Ctx: req.Context()}
	if err := slot.Take(); err != nil {
		if req.Body != nil {
			_ = req.Body.Close() // as a RoundTripper must, even when it fails
		}
		return nil, err
	}
	result, bodyHolds := errAborted, false
	defer func() {
		if !bodyHolds {
			slot.Free(result)
		}
	}()

	slot.Gate.Mark.Call(func() { resp, err = w.next.RoundTrip(req) }) //nolint:bodyclose // it is returned
	if result = err; err != nil || resp == nil {                      // an http.Client reports the latter
		return resp, err
	}
	result = statusError(resp.StatusCode)
	if !hasBody(req, resp) {
		return resp, nil
	}
	bodyHolds = true
	return holdUntilRead(resp, slot), nil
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
	w.gates.Detach()
	return nil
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
	slot   *keyed.Slot
	status error

	stopWaiting func() bool
	cleanup     runtime.Cleanup
}

// holdUntilRead returns resp with a body that frees slot.
func holdUntilRead(resp *http.Response, slot *keyed.Slot) *http.Response {
	status := statusError(resp.StatusCode)
	b := &body{inner: resp, outer: *resp, slot: slot, status: status}
	b.outer.Body = b
	if ctx := slot.Ctx; ctx.Done() != nil {
		b.stopWaiting = context.AfterFunc(ctx, func() { slot.Free(cmp.Or(status, ctx.Err())) })
	}
	b.cleanup = runtime.AddCleanup(b, func(slot *keyed.Slot) { slot.Free(status) }, slot)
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
	b.slot.Free(cmp.Or(b.status, err))
}
