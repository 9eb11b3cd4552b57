//go:build unix

package main

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/failsafe-go/failsafe-go"
	"github.com/failsafe-go/failsafe-go/adaptivelimiter"
	"github.com/failsafe-go/failsafe-go/bulkhead"
	"github.com/failsafe-go/failsafe-go/failsafegrpc"
	"google.golang.org/grpc"

	"github.com/tidepool/tidepool/wrap"
	"github.com/tidepool/tidepool/wrap/grpcwrap"
)

// The interceptors are timed by themselves, since a call over a connection costs a hundred times as much.

var methods = []string{"/shop.Orders/Get", "/shop.Orders/List", "/shop.Orders/Create", "/shop.Stock/Get"}

// failsafePolicies are its limit that adapts, and its fixed one. Each lets all callers wait, as Tidepool does.
var failsafePolicies = []struct {
	name  string
	build func(size int) failsafe.Policy[any]
}{
	{"failsafe adaptive", func(size int) failsafe.Policy[any] {
		return adaptivelimiter.NewBuilder[any]().WithLimits(1, uint(size), uint(size)).WithQueueing(1000, 1000).WithMaxWaitTime(time.Minute).Build()
	}},
	{"failsafe bulkhead", func(size int) failsafe.Policy[any] {
		return bulkhead.NewBuilder[any](uint(size)).WithMaxWaitTime(time.Minute).Build()
	}},
}

// serverInterceptors and clientInterceptors are unary, since failsafe-go has none for streams.
func serverInterceptors(opts ...wrap.Option) []contender {
	field := []contender{{"tidepool", false, func(size int) (func(func()), func()) {
		w, err := grpcwrap.NewServer(wrap.Config{Max: size}, opts...)
		must(err)
		return serveWith(w.Unary), func() { must(w.Close()) }
	}}}
	for _, policy := range failsafePolicies {
		field = append(field, contender{policy.name, true, func(size int) (func(func()), func()) {
			return serveWith(failsafegrpc.NewUnaryServerInterceptor(policy.build(size))), func() {}
		}})
	}
	return field
}

func clientInterceptors() []contender {
	field := []contender{{"tidepool", false, func(size int) (func(func()), func()) {
		w, err := grpcwrap.NewClient(wrap.Config{Max: size})
		must(err)
		return callWith(w.Unary), func() { must(w.Close()) }
	}}}
	for _, policy := range failsafePolicies {
		field = append(field, contender{policy.name, true, func(size int) (func(func()), func()) {
			return callWith(failsafegrpc.NewUnaryClientInterceptor(policy.build(size))), func() {}
		}})
	}
	return field
}

// serveWith sends each task as the request, to each method in turn.
func serveWith(intercept grpc.UnaryServerInterceptor) func(func()) {
	var infos []*grpc.UnaryServerInfo
	for _, method := range methods {
		infos = append(infos, &grpc.UnaryServerInfo{FullMethod: method})
	}
	var calls atomic.Uint32
	return func(task func()) {
		info := infos[int(calls.Add(1))%len(infos)]
		_, err := intercept(ctx, task, info, func(_ context.Context, req any) (any, error) { req.(func())(); return req, nil })
		must(err)
	}
}

func callWith(intercept grpc.UnaryClientInterceptor) func(func()) {
	invoke := func(_ context.Context, _ string, req, _ any, _ *grpc.ClientConn, _ ...grpc.CallOption) error {
		req.(func())()
		return nil
	}
	return func(task func()) { must(intercept(ctx, methods[0], task, task, nil, invoke)) }
}
