// Package server runs Debian's PostgreSQL, MariaDB, Redis and Prometheus for the length of a
// test, on free loopback ports and with temporary data.
//
// A test is skipped if its server is not installed, unless the environment
// variable CI is set: then it fails.
package server

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	// patience is how long a server may take to start or stop on a loaded machine.
	patience = time.Minute
	// poll is how often a starting server is asked whether it is ready.
	poll = 20 * time.Millisecond
)

// FreeAddress returns a loopback host and port on which nothing listens.
func FreeAddress(tb testing.TB) string {
	tb.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(tb, err)
	require.NoError(tb, listener.Close())
	return listener.Addr().String()
}

func notInstalled(tb testing.TB, debianPackage string) {
	tb.Helper()
	report := tb.Skipf
	if os.Getenv("CI") != "" {
		report = tb.Fatalf
	}
	report("this needs a real server: apt-get install %s", debianPackage)
}

// A Process is a server that a test started.
type Process struct {
	// StopWith is the signal that Stop sends. It is an interrupt at first.
	StopWith os.Signal

	cmd    *exec.Cmd
	exited chan struct{}
}

// Start runs cmd until the test ends, when it is interrupted. It returns once
// ready does so without an error, and fails the test with cmd's output otherwise.
func Start(tb testing.TB, cmd *exec.Cmd, ready func() error) *Process {
	tb.Helper()
	log, err := os.Create(filepath.Join(tb.TempDir(), "log"))
	require.NoError(tb, err)
	cmd.Stdout, cmd.Stderr = log, log
	endWithParent(cmd)
	require.NoError(tb, cmd.Start())
	require.NoError(tb, log.Close())

	p := &Process{StopWith: os.Interrupt, cmd: cmd, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // an interrupted server's status says nothing
		close(p.exited)
	}()
	tb.Cleanup(p.Stop)

	if err := p.await(ready); err != nil {
		output, _ := os.ReadFile(log.Name())
		tb.Fatalf("%s did not start: %v\n%s", cmd.Path, err, output)
	}
	return p
}

func (p *Process) await(ready func() error) error {
	deadline := time.After(patience)
	for {
		err := ready()
		if err == nil {
			return nil
		}
		select {
		case <-p.exited:
			return err
		case <-deadline:
			return err
		case <-time.After(poll):
		}
	}
}

// Stop interrupts the server and waits for it to end. It may be called again.
func (p *Process) Stop() {
	_ = p.cmd.Process.Signal(p.StopWith) // fails only if it has ended
	select {
	case <-p.exited:
	case <-time.After(patience):
		_ = p.cmd.Process.Kill()
		<-p.exited
	}
}
