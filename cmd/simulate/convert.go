package main

import (
	"context"
	"errors"
	"io"
	"path/filepath"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/spf13/cobra"

	"github.com/tidepool/tidepool/internal/outfile"
	"github.com/tidepool/tidepool/sim/trace"
)

func newConvertCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "convert TRACE...",
		Short: "Write a trace in the native form",
		Long: `Write a trace in the native form: CSV of arrival and duration, in seconds from the first arrival.
It keeps no address, URL or other detail of a request, and it is the fastest form to read.`,
		Example: "  simulate convert access.log access.log.1.gz --exclude /healthz -o trace.csv.gz",
	}
	input, output := addInputFlags(cmd), addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		if *output != "-" {
			if err := outfile.Check(*output, paths); err != nil {
				return err
			}
		}
		t, err := input.load(cmd, paths)
		if err != nil {
			return err
		}
		return writeTrace(cmd, t, *output, paths)
	}
	return cmd
}

// addOutputFlag adds the flag that says where writeTrace writes.
func addOutputFlag(cmd *cobra.Command) *string {
	return cmd.Flags().StringP("output", "o", "-", "write the trace to `FILE`, compressed if it ends in .gz or .zst")
}

// writeTrace writes t in the native form to path, which may be "-" and must be none of the inputs.
func writeTrace(cmd *cobra.Command, t *trace.Trace, path string, inputs []string) error {
	write := func(w io.Writer) error { return t.Write(interruptible{cmd.Context(), w}) }
	if path == "-" {
		return write(cmd.OutOrStdout())
	}
	bar := newProgress(cmd, "writing")
	defer bar.close()
	return outfile.Write(path, inputs, func(w io.Writer) (err error) {
		var zip io.WriteCloser
		switch filepath.Ext(path) {
		case ".gz":
			zip = gzip.NewWriter(w)
		case ".zst":
			if zip, err = zstd.NewWriter(w); err != nil {
				return err
			}
		default:
			return write(w)
		}
		return errors.Join(write(zip), zip.Close())
	})
}

// An interruptible writer fails once its context has ended.
type interruptible struct {
	ctx context.Context
	w   io.Writer
}

func (i interruptible) Write(p []byte) (int, error) {
	if err := i.ctx.Err(); err != nil {
		return 0, err
	}
	return i.w.Write(p)
}
