package grpcwrap

import (
	"context"

	"google.golang.org/grpc"

	"github.com/tidepool/tidepool/internal/core"
	"github.com/tidepool/tidepool/wrap"
)

// A Server limits the calls that a gRPC server works on. Any number may wait, unless
// [wrap.WithQueueSize] says otherwise. It is safe for concurrent use.
//
// It has the methods of [controller.Controls], such as Stats and Reconfigure.
type Server struct{ interceptors }

// NewServer returns the interceptors for a server. Close them after it has stopped.
func NewServer(cfg wrap.Config, opts ...wrap.Option) (*Server, error) {
	w := new(Server)
	if err := w.start(cfg, opts); err != nil {
		return nil, err
	}
	return w, nil
}

// Unary is a [grpc.UnaryServerInterceptor].
func (w *Server) Unary(ctx context.Context, req any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (resp any, err error) {
	err = w.unary(ctx, info.FullMethod, servedOutcome, func() (err error) {
		resp, err = handler(ctx, req)
		return err
	})
	return resp, err
}

// Stream is a [grpc.StreamServerInterceptor].
func (w *Server) Stream(server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	if isHealthCheck(info.FullMethod) {
		return handler(server, stream)
	}
	ctx := stream.Context()
	s, err := w.openStream(ctx, info.FullMethod)
	if err != nil {
		return err
	}
	err = core.ErrAborted
	defer func() { s.end(err, servedOutcome(ctx, err)) }()
	err = handler(server, stream)
	return err
}
