package grpcwrap_test

import (
	"context"
	"fmt"
	"log"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	testpb "google.golang.org/grpc/interop/grpc_testing"

	"github.com/tidepool/tidepool/wrap"
	"github.com/tidepool/tidepool/wrap/grpcwrap"
)

func Example() {
	limits, err := grpcwrap.NewServer(wrap.Config{Max: 500}, grpcwrap.WithKey(grpcwrap.ByMethod))
	if err != nil {
		log.Fatal(err)
	}
	defer limits.Close()
	server := grpc.NewServer(grpc.ChainUnaryInterceptor(limits.Unary), grpc.ChainStreamInterceptor(limits.Stream))
	defer server.Stop()

	testpb.RegisterTestServiceServer(server, new(service))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	go func() { _ = server.Serve(listener) }()
	call(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	for method, s := range limits.StatsByKey() {
		fmt.Println(method, s.Completed)
	}
	// Output: /grpc.testing.TestService/EmptyCall 1
}

func call(address string, credentials grpc.DialOption) {
	limits, err := grpcwrap.NewClient(wrap.Config{Max: 100})
	if err != nil {
		log.Fatal(err)
	}
	defer limits.Close()
	conn, err := grpc.NewClient(address, credentials,
		grpc.WithChainUnaryInterceptor(limits.Unary), grpc.WithChainStreamInterceptor(limits.Stream))
	if err != nil {
		log.Fatal(err)
	}
	defer conn.Close()

	if _, err := testpb.NewTestServiceClient(conn).EmptyCall(context.Background(), new(testpb.Empty)); err != nil {
		log.Fatal(err)
	}
}
