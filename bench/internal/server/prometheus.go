package server

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/api"
	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/stretchr/testify/require"
)

// A Prometheus is a running server, and its query API.
type Prometheus struct {
	v1.API
	*Process
	URL string
	// Restart starts it again after Stop, with its data.
	Restart func()
}

// StartPrometheus starts a server that scrapes each target, a host and port, every second.
// It labels them as it would pods in the namespace "default".
func StartPrometheus(tb testing.TB, targets ...string) *Prometheus {
	tb.Helper()
	program, err := exec.LookPath("prometheus")
	if err != nil {
		notInstalled(tb, "prometheus")
	}
	dir, address := tb.TempDir(), FreeAddress(tb)
	config := filepath.Join(dir, "prometheus.yml")
	require.NoError(tb, os.WriteFile(config, fmt.Appendf(nil,
		"scrape_configs: [{job_name: test, scrape_interval: 1s, static_configs: [{targets: ['%s'], labels: {namespace: default}}]}]",
		strings.Join(targets, "', '")), 0o600))

	client, err := api.NewClient(api.Config{Address: "http://" + address})
	require.NoError(tb, err)
	p := &Prometheus{API: v1.NewAPI(client), URL: "http://" + address}
	p.Restart = func() {
		cmd := exec.Command(program, "--config.file", config, "--storage.tsdb.path", filepath.Join(dir, "data"), "--web.listen-address", address)
		p.Process = Start(tb, cmd, func() error {
			ctx, cancel := context.WithTimeout(context.Background(), patience)
			defer cancel()
			_, _, _, err := p.Query(ctx, "up", time.Time{})
			return err
		})
	}
	p.Restart()
	return p
}

// Promtool returns the path of the tool that comes with Prometheus.
func Promtool(tb testing.TB) string {
	tb.Helper()
	program, err := exec.LookPath("promtool")
	if err != nil {
		notInstalled(tb, "promtool")
	}
	return program
}
