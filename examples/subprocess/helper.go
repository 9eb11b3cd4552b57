package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/tidepool/tidepool/pool"
)

// A helper is a subprocess that answers each line with a line, as a Python script or a converter might.
type helper struct {
	in         io.Writer
	out        *bufio.Reader
	kill, wait func() error
}

// startHelper runs this program again. The pool keeps ctx alive for as long as it keeps the helper.
func startHelper(ctx context.Context) (*helper, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, program, "helper")
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return nil, err
	}
	return &helper{in, bufio.NewReader(out), cmd.Process.Kill, cmd.Wait}, nil
}

// call has the helper work for d. If that fails, the error makes the pool replace it.
func (h *helper) call(d time.Duration) error {
	_, err := fmt.Fprintln(h.in, d)
	if err == nil {
		_, err = h.out.ReadString('\n')
	}
	if err != nil {
		return fmt.Errorf("%w: %w", pool.ErrBroken, err)
	}
	return nil
}

// ping is also how the pool learns that a new helper is ready.
func ping(_ context.Context, h *helper) error { return h.call(0) }

func (h *helper) stop() error {
	_ = h.kill() // it may be dead already
	_ = h.wait() // which can only report that it was killed
	return nil
}

// serve is the helper's side.
func serve(in io.Reader, out io.Writer) {
	time.Sleep(startDelay)
	for lines := bufio.NewScanner(in); lines.Scan(); {
		d, _ := time.ParseDuration(lines.Text())
		time.Sleep(d)
		fmt.Fprintln(out, "done")
	}
}
