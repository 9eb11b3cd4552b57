package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/scaler/internal/mock"
)

func write(tb testing.TB, text string) (path string) {
	tb.Helper()
	path = filepath.Join(tb.TempDir(), "file.yaml")
	require.NoError(tb, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func serve(tb testing.TB, handler http.Handler) (url string) {
	tb.Helper()
	server := httptest.NewServer(handler)
	tb.Cleanup(server.Close)
	return server.URL
}

func kubeconfig(tb testing.TB, k *mock.Kubernetes) (path string) {
	tb.Helper()
	return write(tb, fmt.Sprintf(`{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}]}`, serve(tb, k)))
}

func TestExitStatusAndOutput(t *testing.T) {
	k := mock.NewKubernetes()
	k.Set("work", 1)
	cluster := kubeconfig(t, k)
	prometheus := mock.Prometheus(func(string, time.Time) mock.Figures { return mock.Figures{"running": 3, "waiting": 2, "completed": 1} })
	file := func(name string) string {
		return write(t, fmt.Sprintf(`{prometheus: %q, prometheusClient: {authorization: {credentials: secret}},
			workloads: [{name: %s, preset: celery, selector: 'job="work"', slots: 4, maxReplicas: 5}]}`,
			serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				assert.Equal(t, "Bearer secret", r.Header.Get("Authorization"))
				prometheus.ServeHTTP(w, r)
			})), name))
	}
	for _, c := range []struct {
		args   []string
		status int
		output string
	}{
		{[]string{"check", file("work"), "--kubeconfig", cluster}, 0, "3 running, 2 waiting, 1 completed"},
		{[]string{"check", file("other"), "--kubeconfig", cluster}, 1, `deployments "other" not found`},
		{[]string{"run", write(t, "workloads: 3"), "--kubeconfig", cluster}, 1, "file.yaml: yaml: unmarshal errors:\n  line 1"},
		{[]string{"run", file("work"), "--kubeconfig", cluster + ".gone"}, 1, "--kubeconfig: "},
		{[]string{"run", file("work"), "--kubeconfig", cluster, "--listen", "127.0.0.1:99999"}, 1, "--listen: "},
		{[]string{"run", file("work"), "--kubeconfig", cluster, "--lease", "scaler"}, 2, "NAMESPACE/NAME"},
		{[]string{"run", "--kubeconfig", cluster}, 2, "accepts 1 arg"},
	} {
		var output strings.Builder
		assert.Equal(t, c.status, execute(t.Context(), c.args, &output, &output), c.args)
		assert.Contains(t, output.String(), c.output)
	}
}
