package grpcwrap

import (
	"context"
	"errors"
	"fmt"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tidepool/tidepool/wrap"
)

// A refusal is why a call did not start, both as the gate's error and as a gRPC status.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

func (r refusal) GRPCStatus() *status.Status {
	if errors.Is(r.error, wrap.ErrQueueFull) {
		return status.New(codes.ResourceExhausted, r.Error())
	}
	return status.FromContextError(r.error)
}

// outcome says what a call's error means for the server that worked on it.
func outcome(ctx context.Context, err error) error {
	switch status.Code(err) {
	case codes.OK, codes.InvalidArgument, codes.NotFound, codes.AlreadyExists, codes.PermissionDenied,
		codes.Unauthenticated, codes.FailedPrecondition, codes.OutOfRange, codes.Unimplemented:
		return nil
	case codes.ResourceExhausted, codes.Unavailable:
		return fmt.Errorf("%w: %w", wrap.ErrOverload, err)
	case codes.DeadlineExceeded:
		return fmt.Errorf("%w: %w", context.DeadlineExceeded, err)
	case codes.Canceled: // if that cut the call short, its length is not that of a success
		return ctx.Err()
	default:
		return err
	}
}

// servedOutcome takes a client that has left for one that ran out of time. Its deadline
// passes a moment before the server's copy does, so the server mostly sees a cancellation.
func servedOutcome(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.DeadlineExceeded
	}
	return outcome(ctx, err)
}
