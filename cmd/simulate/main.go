// Simulate replays a trace of work against Tidepool and its rivals, in virtual time.
//
// Results go to standard output, progress and errors to standard error.
// The exit status is 0 when done, 1 on failure and 2 on wrong usage.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	_ "time/tzdata" // --timezone must work on machines without a zone database

	"github.com/spf13/cobra"

	"github.com/tidepool/tidepool/internal/format"
)

const (
	exitFailed = 1
	exitUsage  = 2
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process at once
	os.Exit(execute(ctx, newRootCommand()))
}

// execute runs the command, prints any error as one line, and returns the exit status.
func execute(ctx context.Context, root *cobra.Command) int {
	// Whatever cobra refuses before a command starts is wrong usage.
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		started = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	line := format.Printable(strings.NewReplacer("\n", " ", "\t", "").Replace(strings.TrimSpace(err.Error())))
	if _, usage := errors.AsType[usageError](err); usage || !started {
		fmt.Fprintf(root.ErrOrStderr(), "simulate: %s (see '%s --help')\n", line, cmd.CommandPath())
		return exitUsage
	}
	fmt.Fprintln(root.ErrOrStderr(), "simulate:", line)
	return exitFailed
}

// A usageError is a mistake in the command line, as opposed to a failure of the work.
type usageError struct{ error }

// usagef returns an error that ends the command with the status for wrong usage. It should name the flag.
func usagef(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "simulate",
		Short: "Replay a trace of work against a pool that sizes itself",
		Long: `Replay a trace of work against a pool that sizes itself.

With no command, it shows Tidepool on a generated day, beside the best fixed size.`,
		RunE:          demonstrate,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(newRunCommand(), newCompareCommand(), newTuneCommand(), newLearnCommand(), newInspectCommand(), newConvertCommand(), newGenerateCommand())
	return root
}
