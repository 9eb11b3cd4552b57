package server

import (
	"net"
	"os/exec"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
)

// StartRedis starts a server that saves nothing, and returns a client of it.
func StartRedis(tb testing.TB) *redis.Client {
	tb.Helper()
	program, err := exec.LookPath("redis-server")
	if err != nil {
		notInstalled(tb, "redis-server")
	}
	address := FreeAddress(tb)
	host, port, err := net.SplitHostPort(address)
	require.NoError(tb, err)
	Start(tb, exec.Command(program, "--bind", host, "--port", port, "--save", "", "--dir", tb.TempDir()), func() error {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	})
	client := redis.NewClient(&redis.Options{Addr: address, PoolSize: 100})
	tb.Cleanup(func() { require.NoError(tb, client.Close()) })
	return client
}
