package main

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tidepool/tidepool/internal/source"
	"github.com/tidepool/tidepool/sim/trace"
)

// inputFlags are the flags of every command that reads a trace.
type inputFlags struct {
	set  *pflag.FlagSet
	opts trace.Options
}

// addInputFlags gives cmd the flags that say how to read a trace, and makes it require one.
func addInputFlags(cmd *cobra.Command) *inputFlags {
	in := &inputFlags{set: pflag.NewFlagSet("input", pflag.ContinueOnError)}
	defineInputFlags(in.set, &in.opts)
	cmd.Flags().AddFlagSet(in.set)
	listApart(cmd, in.set)
	cmd.Args = func(_ *cobra.Command, paths []string) error {
		if len(paths) == 0 {
			return errors.New("name a trace file, or - for standard input")
		}
		return nil
	}
	return in
}

// seed returns the value of --seed.
func (in *inputFlags) seed() uint64 { return in.opts.Seed }

// args returns the input flags that were set, as arguments that set them again.
func (in *inputFlags) args() []string { return changedArgs(in.set) }

// changedArgs returns the flags of set that were given, as arguments that give them again.
func changedArgs(set *pflag.FlagSet) []string {
	var args []string
	set.VisitAll(func(f *pflag.Flag) {
		if !f.Changed {
			return
		}
		if list, ok := f.Value.(pflag.SliceValue); ok {
			for _, value := range list.GetSlice() {
				args = append(args, "--"+f.Name, value)
			}
		} else if f.NoOptDefVal != "" {
			args = append(args, "--"+f.Name+"="+f.Value.String())
		} else {
			args = append(args, "--"+f.Name, f.Value.String())
		}
	})
	return args
}

// load reads and merges the traces, and says on standard error what it skipped or synthesised.
func (in *inputFlags) load(cmd *cobra.Command, paths []string) (*trace.Trace, error) {
	t, err := in.read(cmd, paths)
	if err != nil {
		return nil, err
	}
	for _, s := range t.Source.Skips {
		fmt.Fprintf(cmd.ErrOrStderr(), "note: skipped %v\n", s)
	}
	for _, note := range t.Notes {
		fmt.Fprintln(cmd.ErrOrStderr(), "note:", note)
	}
	return t, nil
}

// read is load without the notes.
func (in *inputFlags) read(cmd *cobra.Command, paths []string) (*trace.Trace, error) {
	bar := newProgress(cmd, "reading")
	defer bar.close()
	// Text already parsed would otherwise grow to the size of the tasks,
	// and since those hold no pointers, collecting more often costs little.
	defer debug.SetGCPercent(debug.SetGCPercent(25))
	defer runtime.GC()
	// A read from a terminal or an idle pipe cannot be cancelled, so Ctrl-C must not wait for it.
	var t *trace.Trace
	done := make(chan error, 1)
	go func() {
		var err error
		t, err = trace.Load(source.WithMemory(bar.follow(cmd.Context()), memoryLeft()), in.opts, paths...)
		done <- err
	}()
	select {
	case err := <-done:
		if _, inFlags := errors.AsType[source.OptionError](err); inFlags {
			return nil, usageError{err}
		}
		return t, err
	case <-cmd.Context().Done():
		return nil, cmd.Context().Err()
	}
}
