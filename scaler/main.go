// Scaler sizes Kubernetes workloads with Tidepool's estimator, from their metrics in Prometheus.
//
//	scaler check FILE
//	scaler run FILE
//
// docs/kubernetes.md is its manual.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/tidepool/tidepool/scaler/internal/cluster"
	"github.com/tidepool/tidepool/scaler/internal/config"
	"github.com/tidepool/tidepool/scaler/internal/daemon"
	"github.com/tidepool/tidepool/scaler/internal/source"
)

// gcPercent lets the heap grow by a fifth, not double, between collections. Most of it is
// the workloads' schedules, which last and have no pointers, so collecting often costs little.
const gcPercent = 20

func main() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	klog.SetSlogLogger(slog.New(slog.NewTextHandler(os.Stderr, nil))) // client-go's lines, in the form of ours
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	status := execute(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(status)
}

// execute returns the exit status: 0 when done, 1 on failure and 2 on wrong usage.
func execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	var f flags
	understood := false
	root := &cobra.Command{
		Use: "scaler", Short: "Size Kubernetes workloads from their metrics in Prometheus",
		SilenceUsage: true, SilenceErrors: true, CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		PersistentPreRunE: func(*cobra.Command, []string) error {
			if namespace, name, _ := strings.Cut(f.lease, "/"); f.lease != "" && (namespace == "" || name == "") {
				return errors.New("--lease must be NAMESPACE/NAME")
			}
			understood = true
			return nil
		},
	}
	root.PersistentFlags().StringVar(&f.kubeconfig, "kubeconfig", "", "`FILE` that names the cluster; not needed in a pod")
	check := &cobra.Command{Use: "check FILE", Short: "Validate the file, and show what each query returns", Args: cobra.ExactArgs(1), RunE: f.check}
	run := &cobra.Command{Use: "run FILE", Short: "Scale the file's workloads until interrupted", Args: cobra.ExactArgs(1), RunE: f.run}
	run.Flags().StringVar(&f.listen, "listen", "localhost:8080", "`address` for /metrics, /workloads, /healthz and /readyz")
	run.Flags().StringVar(&f.lease, "lease", "", "elect a leader among several scalers by this Lease, as `NAMESPACE/NAME`")
	root.AddCommand(check, run)
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)

	switch err := root.ExecuteContext(ctx); {
	case err == nil:
		return 0
	case understood:
		fmt.Fprintln(stderr, "scaler:", err)
		return 1
	default:
		fmt.Fprintf(stderr, "scaler: %v\nSee 'scaler --help'.\n", err)
		return 2
	}
}

type flags struct{ kubeconfig, listen, lease string }

func load(path string) (*config.File, v1.API, error) {
	file, err := config.Load(path)
	if err != nil {
		return nil, nil, err
	}
	prometheus, err := source.Connect(file)
	return file, prometheus, err
}

func (f *flags) check(cmd *cobra.Command, args []string) error {
	file, prometheus, err := load(args[0])
	if err != nil {
		return err
	}
	c, err := cluster.Connect(f.kubeconfig)
	if errors.Is(err, cluster.ErrNoCluster) {
		fmt.Fprintln(cmd.ErrOrStderr(), "note: without --kubeconfig, the targets and their pods are not checked")
	} else if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(cmd.Context())
	defer cancel()
	return daemon.Check(ctx, cmd.OutOrStdout(), file, prometheus, c)
}

func (f *flags) run(cmd *cobra.Command, args []string) error {
	file, prometheus, err := load(args[0])
	if err != nil {
		return err
	}
	c, err := cluster.Connect(f.kubeconfig)
	if err != nil {
		return err
	}
	var lease *cluster.Lease
	if namespace, name, elect := strings.Cut(f.lease, "/"); elect {
		lease = c.Lease(namespace, name)
	}
	log := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
	d := daemon.New(file, prometheus, c, lease, log)
	listener, err := net.Listen("tcp", f.listen)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	server := &http.Server{Handler: d.Handler(), ReadHeaderTimeout: 10 * time.Second}
	go server.Serve(listener) //nolint:errcheck // if it stops, the liveness probe fails
	log.Info("started", "workloads", len(file.Workloads), "listen", listener.Addr())
	d.Run(cmd.Context())
	return server.Close()
}
