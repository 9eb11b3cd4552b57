package wrap

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/felixge/httpsnoop"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/core"
	"github.com/tidepool/tidepool/internal/keyed"
)

const (
	// hastyClientWait is how soon a client may give up. A server is not told, and
	// a limit that is only being tried must not cost a request its answer.
	hastyClientWait = time.Second
	// mostReadAhead is the longest body that is read while its request waits. Its socket could hold as much.
	mostReadAhead = 64 << 10
)

// A Handler is server middleware. It serves as many requests at once as the
// limit allows and queues the rest. A request that [WithQueueSize] or
// [WithMaxWait] refuses gets 503 and Retry-After.
//
// A response of 429 or 503 counts as an overload, any other 5xx or a panic as a failure,
// and one whose client has gone as a timeout. A request gives its slot back early if it
// hijacks the connection or begins an event stream, since those last as long as the client likes.
//
// The [http.ResponseWriter] has the same optional methods as the server's. An HTTP/1 body of known
// length, up to 64 KB, is read before its request waits, so that a client who leaves is noticed.
// If the handler stops in the middle of an HTTP/1 body, the connection may be closed after the response.
//
// [WithKey] gives each route or tenant a limit of its own.
//
// It has the methods of [controller.Controls], such as Stats and Reconfigure.
type Handler struct {
	*controller.Controls
	byKey
	key        func(*http.Request) string // nil if there are no keys
	next       http.Handler
	retryAfter string
}

// NewHandler puts a gate in front of next.
func NewHandler(next http.Handler, cfg Config, opts ...Option) (*Handler, error) {
	if next == nil {
		return nil, core.Invalid("the handler is nil")
	}
	o := options{QueueSize: core.Unlimited, AssumedWait: hastyClientWait}.with(opts)
	key, mode := keyed.TakeKey[func(*http.Request) string](&o)
	gates, err := keyed.New(mode, cfg, o)
	if err != nil {
		return nil, err
	}
	// With a MaxWait, whoever is queued now has been served or shed by then.
	seconds := max(1, int((o.MaxWait+time.Second-1)/time.Second))
	return &Handler{Controls: controller.NewControls(cfg, gates), byKey: byKey{gates}, key: key, next: next, retryAfter: strconv.Itoa(seconds)}, nil
}

// ServeHTTP waits for a slot and serves the request, or sheds it.
func (w *Handler) ServeHTTP(rw http.ResponseWriter, r *http.Request) {
	var key string
	if w.key != nil {
		key = w.key(r)
	}
	x := &exchange{writer: rw, Slot: keyed.Slot{Gate: w.gates.For(key), Ctx: r.Context()}}
	if x.Ctx.Err() != nil && !x.Gate.Limited() { // nothing is shed while observing
		x.Ctx = context.WithoutCancel(x.Ctx)
	}
	// The server must see its own body when it decides whether to send 100 Continue.
	if body := r.Body; r.ProtoMajor == 1 && body != nil && body != http.NoBody && r.Header.Get("Expect") == "" {
		x.body.ReadCloser = body
		if 0 < r.ContentLength && r.ContentLength <= mostReadAhead && x.Gate.Full() {
			x.body.readAhead()
		}
		r.Body = &x.body
		defer func() { r.Body = body }()
	}
	if err := x.Take(); err != nil {
		rw.Header().Set("Retry-After", w.retryAfter)
		http.Error(rw, http.StatusText(http.StatusServiceUnavailable), http.StatusServiceUnavailable)
		return
	}
	err := errAborted
	defer func() {
		if x.Ctx.Err() != nil {
			err = context.DeadlineExceeded // the client's, which a server is not told
		}
		x.Free(err)
	}()
	x.Gate.Mark.Call(func() { w.next.ServeHTTP(x.watch(), r) })
	x.respond(http.StatusOK)
	err = statusError(x.status)
}

// Close stops the controller. Requests then pass straight through.
func (w *Handler) Close() error {
	w.gates.Detach()
	return nil
}

// An exchange holds a request's slot, and watches what the handler does.
type exchange struct {
	keyed.Slot
	writer http.ResponseWriter
	body   requestBody
	status int // 0 until the response has begun
}

// watch returns a writer that has the same optional methods as the server's.
func (x *exchange) watch() http.ResponseWriter {
	return httpsnoop.Wrap(x.writer, httpsnoop.Hooks{
		WriteHeader: func(next httpsnoop.WriteHeaderFunc) httpsnoop.WriteHeaderFunc {
			return func(status int) { x.respond(status); next(status) }
		},
		Write: func(next httpsnoop.WriteFunc) httpsnoop.WriteFunc {
			return func(p []byte) (int, error) { x.respond(http.StatusOK); return next(p) }
		},
		WriteString: func(next httpsnoop.WriteStringFunc) httpsnoop.WriteStringFunc {
			return func(s string) (int, error) { x.respond(http.StatusOK); return next(s) }
		},
		ReadFrom: func(next httpsnoop.ReadFromFunc) httpsnoop.ReadFromFunc {
			return func(src io.Reader) (n int64, err error) {
				if n, err = next(src); n > 0 {
					x.respond(http.StatusOK)
				}
				return n, err
			}
		},
		Flush: func(next httpsnoop.FlushFunc) httpsnoop.FlushFunc {
			return func() { x.flushing(); next() }
		},
		Hijack: func(next httpsnoop.HijackFunc) httpsnoop.HijackFunc {
			return func() (conn net.Conn, buffered *bufio.ReadWriter, err error) {
				if conn, buffered, err = next(); err == nil {
					x.status = http.StatusSwitchingProtocols
					x.Free(nil)
				}
				return conn, buffered, err
			}
		},
	})
}

// respond notes the status that is sent: the first that is not a 1xx.
func (x *exchange) respond(status int) {
	if x.status != 0 || status < http.StatusOK {
		return
	}
	x.status = status
	if x.body.cutShort.Load() {
		// An [http.MaxBytesReader] tells the server to close the connection through a method that
		// no other package's writer can have. So one is made to overflow on the server's own.
		_, _ = http.MaxBytesReader(x.writer, io.NopCloser(strings.NewReader("x")), 0).Read(make([]byte, 1))
	}
}

func (x *exchange) flushing() {
	x.respond(http.StatusOK)
	if strings.HasPrefix(x.writer.Header().Get("Content-Type"), "text/event-stream") {
		x.Free(statusError(x.status))
	}
}

// A requestBody is that of an HTTP/1 request.
type requestBody struct {
	io.ReadCloser
	ahead    []byte      // read, and not yet passed on
	end      error       // what comes after that; nil unless it has read ahead
	cutShort atomic.Bool // the last read took all that it asked for, and more is left
}

// readAhead takes in the whole body. Until then the server cannot notice that the client has left.
func (b *requestBody) readAhead() {
	b.ahead, b.end = io.ReadAll(b.ReadCloser)
	b.end = cmp.Or(b.end, io.EOF)
}

func (b *requestBody) Read(p []byte) (n int, err error) {
	if b.end == nil {
		n, err = b.ReadCloser.Read(p)
	} else {
		n = copy(p, b.ahead)
		if b.ahead = b.ahead[n:]; len(b.ahead) == 0 {
			err = b.end
		}
	}
	b.cutShort.Store(n > 0 && n == len(p) && err == nil)
	return n, err
}
