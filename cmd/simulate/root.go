package main

import "github.com/spf13/cobra"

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
