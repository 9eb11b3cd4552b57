//nolint:thelper // the functions passed to onBothSides are subtests
package grpcwrap_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	testpb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/test/bufconn"

	"github.com/tidepool/tidepool/internal/gauge"
	"github.com/tidepool/tidepool/wrap"
	"github.com/tidepool/tidepool/wrap/grpcwrap"
)

// A service takes as many milliseconds as a request says, and ends with the code that it asks for.
type service struct {
	testpb.UnimplementedTestServiceServer
	running gauge.Gauge
}

func (s *service) work(ctx context.Context, millis int32, end *testpb.EchoStatus) error {
	s.running.Add(1)
	defer s.running.Add(-1)
	select {
	case <-time.After(time.Duration(millis) * time.Millisecond):
		return status.Error(codes.Code(end.GetCode()), "as asked")
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *service) UnaryCall(ctx context.Context, r *testpb.SimpleRequest) (*testpb.SimpleResponse, error) {
	return new(testpb.SimpleResponse), s.work(ctx, r.GetResponseSize(), r.GetResponseStatus())
}

func (s *service) EmptyCall(_ context.Context, e *testpb.Empty) (*testpb.Empty, error) { return e, nil }

func (s *service) StreamingOutputCall(r *testpb.StreamingOutputCallRequest, stream testpb.TestService_StreamingOutputCallServer) error {
	return s.work(stream.Context(), r.GetResponseParameters()[0].GetSize(), r.GetResponseStatus())
}

// A link is a real client and server in memory, with interceptors on one side.
type link struct {
	testpb.TestServiceClient
	conn    *grpc.ClientConn
	service *service
	stats   func() wrap.Stats
}

func onBothSides(t *testing.T, cfg wrap.Config, opts []wrap.Option, test func(*testing.T, link)) {
	for _, side := range []string{"server", "client"} {
		t.Run(side, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, connect(t, side, cfg, opts)) }) })
	}
}

func connect(t *testing.T, side string, cfg wrap.Config, opts []wrap.Option) (l link) {
	listener := bufconn.Listen(1 << 16)
	var serve []grpc.ServerOption
	dial := []grpc.DialOption{
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) }),
	}
	var limits io.Closer
	if side == "server" {
		w, err := grpcwrap.NewServer(cfg, opts...)
		require.NoError(t, err)
		serve, l.stats, limits = append(serve, grpc.UnaryInterceptor(w.Unary), grpc.StreamInterceptor(w.Stream)), w.Stats, w
	} else {
		w, err := grpcwrap.NewClient(cfg, opts...)
		require.NoError(t, err)
		dial, l.stats, limits = append(dial, grpc.WithUnaryInterceptor(w.Unary), grpc.WithStreamInterceptor(w.Stream)), w.Stats, w
	}
	server := grpc.NewServer(serve...)
	l.service = new(service)
	testpb.RegisterTestServiceServer(server, l.service)
	grpc_health_v1.RegisterHealthServer(server, health.NewServer())
	go func() { _ = server.Serve(listener) }()
	var err error
	l.conn, err = grpc.NewClient("passthrough:///memory", dial...)
	require.NoError(t, err)
	l.TestServiceClient = testpb.NewTestServiceClient(l.conn)
	t.Cleanup(func() {
		assert.NoError(t, l.conn.Close())
		server.Stop()
		synctest.Wait()
		assert.Zero(t, l.stats().Busy)
		assert.NoError(t, limits.Close())
	})
	return l
}

func (l link) unary(ctx context.Context, length time.Duration, end codes.Code) error {
	_, err := l.UnaryCall(ctx, &testpb.SimpleRequest{ResponseSize: int32(length.Milliseconds()), ResponseStatus: &testpb.EchoStatus{Code: int32(end)}})
	return err
}

func (l link) stream(ctx context.Context, length time.Duration, end codes.Code) error {
	stream, err := l.StreamingOutputCall(ctx, &testpb.StreamingOutputCallRequest{
		ResponseParameters: []*testpb.ResponseParameters{{Size: int32(length.Milliseconds())}},
		ResponseStatus:     &testpb.EchoStatus{Code: int32(end)},
	})
	if err == nil {
		_, err = stream.Recv()
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// begin makes n calls that last until the test ends, or for length.
func begin(t *testing.T, n int, call func(context.Context, time.Duration, codes.Code) error, length time.Duration) (wait func()) {
	var calls sync.WaitGroup
	for range n {
		calls.Go(func() { _ = call(t.Context(), length, codes.OK) })
	}
	synctest.Wait()
	return calls.Wait
}

// teach shows that the streams of the method are short.
func (l link) teach(t *testing.T) {
	for range 10 {
		require.NoError(t, l.stream(t.Context(), 0, codes.OK))
	}
}

func within(t *testing.T, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	t.Cleanup(cancel)
	return ctx
}

const short = 100 * time.Millisecond

func TestAFullGateRefusesAllButHealthChecks(t *testing.T) {
	onBothSides(t, wrap.Config{Max: 2}, []wrap.Option{wrap.WithQueueSize(1)}, func(t *testing.T, l link) {
		l.teach(t)
		begin(t, 2, l.unary, time.Hour)
		assert.Equal(t, codes.DeadlineExceeded, status.Code(l.unary(within(t, short), 0, codes.OK)))
		synctest.Wait()
		begin(t, 1, l.unary, time.Hour)
		assert.Equal(t, codes.ResourceExhausted, status.Code(l.unary(t.Context(), 0, codes.OK)))
		assert.Equal(t, codes.ResourceExhausted, status.Code(l.stream(t.Context(), 0, codes.OK)))

		checks := grpc_health_v1.NewHealthClient(l.conn)
		_, err := checks.Check(t.Context(), new(grpc_health_v1.HealthCheckRequest))
		require.NoError(t, err)
		watch, err := checks.Watch(t.Context(), new(grpc_health_v1.HealthCheckRequest))
		require.NoError(t, err)
		_, err = watch.Recv()
		require.NoError(t, err)
		assert.EqualValues(t, 6, l.stats().Submitted)
	})
}

func TestEachCodeCountsAsWhatItMeans(t *testing.T) {
	type counts struct{ failed, overloaded uint64 }
	meaning := map[codes.Code]counts{
		codes.ResourceExhausted: {1, 1}, codes.Unavailable: {1, 1},
		codes.Unknown: {1, 0}, codes.DeadlineExceeded: {1, 0}, codes.Aborted: {1, 0}, codes.Internal: {1, 0}, codes.DataLoss: {1, 0},
	}
	onBothSides(t, wrap.Config{Max: 2}, nil, func(t *testing.T, l link) {
		l.teach(t)
		for code := codes.OK; code <= codes.Unauthenticated; code++ {
			for _, call := range []func(context.Context, time.Duration, codes.Code) error{l.unary, l.stream} {
				before := l.stats()
				assert.Equal(t, code, status.Code(call(t.Context(), 0, code)))
				after := l.stats()
				got := counts{after.Failed - before.Failed, after.Overloaded - before.Overloaded}
				assert.Equal(t, meaning[code], got, code)
			}
		}
	})
}

func TestLongStreamsHoldNoSlot(t *testing.T) {
	onBothSides(t, wrap.Config{Max: 2}, nil, func(t *testing.T, l link) {
		for range 10 { // neither failures nor one success say what the method's streams are like
			require.Error(t, l.stream(t.Context(), 0, codes.Unauthenticated))
		}
		require.NoError(t, l.stream(t.Context(), 0, codes.OK))
		begin(t, 2, l.unary, time.Second) // a full gate keeps none waiting
		begin(t, 50, l.stream, time.Hour)
		assert.Equal(t, []int{52, 2}, []int{l.service.running.Now(), l.stats().Busy})

		time.Sleep(2 * time.Second)
		l.teach(t) // in vain, beside so many long ones
		begin(t, 50, l.stream, time.Hour)
		assert.Equal(t, []int{100, 0}, []int{l.service.running.Now(), l.stats().Busy})
	})
}

func TestShortStreamsAreLimitedUntilTheyTurnLong(t *testing.T) {
	onBothSides(t, wrap.Config{Max: 2}, nil, func(t *testing.T, l link) {
		l.teach(t)
		begin(t, 10, l.stream, short)()
		assert.Equal(t, 2, l.service.running.Peak())

		begin(t, 10, l.stream, time.Hour)
		assert.Equal(t, 2, l.service.running.Now())
		time.Sleep(time.Second + short)
		assert.Equal(t, []int{10, 0}, []int{l.service.running.Now(), l.stats().Busy})
	})
}

func TestOneStreamLeftOpenDoesNotLiftTheLimit(t *testing.T) {
	onBothSides(t, wrap.Config{Max: 2}, nil, func(t *testing.T, l link) {
		begin(t, 1, l.stream, time.Hour)
		time.Sleep(2 * time.Second)
		l.teach(t)
		l.teach(t)
		begin(t, 10, l.stream, short)()
		assert.Equal(t, 1+2, l.service.running.Peak())
	})
}

func TestAHungMethodHoldsUpNoOther(t *testing.T) {
	onBothSides(t, wrap.Config{Max: 10}, []wrap.Option{grpcwrap.WithKey(grpcwrap.ByMethod)}, func(t *testing.T, l link) {
		begin(t, 50, l.unary, time.Hour)
		_, err := l.EmptyCall(within(t, short), new(testpb.Empty))
		require.NoError(t, err)
	})
}

func TestAStreamThatCannotBeOpenedFreesItsSlot(t *testing.T) {
	w, err := grpcwrap.NewClient(wrap.Config{Max: 1})
	require.NoError(t, err)
	open := func(result error) error {
		_, err := w.Stream(t.Context(), nil, nil, "/test/Stream",
			func(_ context.Context, _ *grpc.StreamDesc, _ *grpc.ClientConn, _ string, opts ...grpc.CallOption) (grpc.ClientStream, error) {
				if result == nil {
					opts[0].(grpc.OnFinishCallOption).OnFinish(nil)
				}
				return nil, result
			})
		return err
	}
	for range 10 {
		require.NoError(t, open(nil))
	}
	require.ErrorIs(t, open(io.ErrClosedPipe), io.ErrClosedPipe)
	assert.Equal(t, []int{0, 1}, []int{w.Stats().Busy, int(w.Stats().Failed)})
	require.NoError(t, w.Close())
}

func TestAKeyForHTTPIsRefused(t *testing.T) {
	_, err := grpcwrap.NewServer(wrap.Config{Max: 1}, wrap.WithKey(func(*http.Request) string { return "" }))
	require.ErrorContains(t, err, "func(*http.Request) string")
}
