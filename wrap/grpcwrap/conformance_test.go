//nolint:thelper // the functions passed to conformance.Run make subjects
package grpcwrap_test

import (
	"context"
	"errors"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tidepool/tidepool/internal/conformance"
	"github.com/tidepool/tidepool/wrap"
	"github.com/tidepool/tidepool/wrap/grpcwrap"
)

func TestMain(m *testing.M) {
	slog.SetLogLoggerLevel(slog.LevelError) // many tests make trouble on purpose
	goleak.VerifyTestMain(m)
}

// overTheWire gives an error the status that gRPC would carry.
type overTheWire struct{ error } //nolint:errname // it is a status too

func (e overTheWire) Unwrap() error { return e.error }

func (e overTheWire) GRPCStatus() *status.Status {
	if errors.Is(e.error, wrap.ErrOverload) {
		return status.New(codes.ResourceExhausted, "")
	}
	return status.FromContextError(e.error)
}

func send(err error) error {
	if err == nil {
		return nil
	}
	return overTheWire{err}
}

func TestServerConforms(t *testing.T) {
	conformance.Run(t, func(t *testing.T, cfg wrap.Config) conformance.Subject {
		w, err := grpcwrap.NewServer(cfg)
		require.NoError(t, err)
		info := &grpc.UnaryServerInfo{FullMethod: "/test/Unary"}
		do := func(ctx context.Context, fn func(context.Context) error) error {
			_, err := w.Unary(ctx, nil, info, func(ctx context.Context, _ any) (any, error) { return nil, fn(ctx) })
			return err
		}
		return conformance.Subject{Controls: w.Controls, Do: do, Close: func(context.Context) error { return w.Close() }, Resize: w.Resize, StepsAside: true}
	})
}

func TestClientConforms(t *testing.T) {
	conformance.Run(t, func(t *testing.T, cfg wrap.Config) conformance.Subject {
		w, err := grpcwrap.NewClient(cfg)
		require.NoError(t, err)
		do := func(ctx context.Context, fn func(context.Context) error) error {
			return w.Unary(ctx, "/test/Unary", nil, nil, nil, func(ctx context.Context, _ string, _, _ any, _ *grpc.ClientConn, _ ...grpc.CallOption) error {
				return send(fn(ctx))
			})
		}
		return conformance.Subject{Controls: w.Controls, Do: do, Close: func(context.Context) error { return w.Close() }, Resize: w.Resize, StepsAside: true}
	})
}
