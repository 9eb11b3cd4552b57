package grpcwrap

import (
	"context"
	"slices"

	"google.golang.org/grpc"

	"github.com/tidepool/tidepool/internal/core"
	"github.com/tidepool/tidepool/wrap"
)

// A Client limits the calls that a gRPC client has in flight. Use one for each service. Any
// number of calls may wait, unless [wrap.WithQueueSize] says otherwise. The error of one that is
// refused is also [wrap.ErrQueueFull]. Nothing is retried. It is safe for concurrent use.
//
// It has the methods of [controller.Controls], such as Stats and Reconfigure.
type Client struct{ interceptors }

// NewClient returns the interceptors for a client. Close them after its connection.
func NewClient(cfg wrap.Config, opts ...wrap.Option) (*Client, error) {
	w := new(Client)
	if err := w.start(cfg, opts); err != nil {
		return nil, err
	}
	return w, nil
}

// Unary is a [grpc.UnaryClientInterceptor].
func (w *Client) Unary(
	ctx context.Context, method string, req, reply any, conn *grpc.ClientConn, invoker grpc.UnaryInvoker, opts ...grpc.CallOption,
) error {
	return w.unary(ctx, method, outcome, func() error { return invoker(ctx, method, req, reply, conn, opts...) })
}

// Stream is a [grpc.StreamClientInterceptor].
func (w *Client) Stream(
	ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, streamer grpc.Streamer, opts ...grpc.CallOption,
) (stream grpc.ClientStream, err error) {
	if isHealthCheck(method) {
		return streamer(ctx, desc, conn, method, opts...)
	}
	s, err := w.openStream(ctx, method)
	if err != nil {
		return nil, err
	}
	end := func(err error) { s.end(err, outcome(ctx, err)) }
	err = core.ErrAborted
	defer func() {
		if err != nil { // gRPC does not always call OnFinish for a stream that it could not open
			end(err)
		}
	}()
	return streamer(ctx, desc, conn, method, append(slices.Clip(opts), grpc.OnFinish(end))...)
}
