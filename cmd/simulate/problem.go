package main

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/format"
	"github.com/tidepool/tidepool/internal/overlap"
	"github.com/tidepool/tidepool/internal/scaling"
	"github.com/tidepool/tidepool/internal/simrun"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/baseline"
	"github.com/tidepool/tidepool/sim/trace"
)

const (
	slowSteps       = 20e6 // about half a minute
	maxSteps        = 2e9
	stepsInASilence = 1000 // roughly, however long it is, since the simulator skips the rest
)

// problemFlags are the flags of every command that replays a trace.
type problemFlags struct {
	goal  *controller.Config
	model *modelFlags
	input *inputFlags
}

func addProblemFlags(cmd *cobra.Command) problemFlags {
	return problemFlags{goal: addGoalFlags(cmd), model: addModelFlags(cmd), input: addInputFlags(cmd)}
}

// load checks the flags, and then reads the traces.
func (f problemFlags) load(cmd *cobra.Command, paths []string) (p baseline.Problem, t *trace.Trace, err error) {
	if f.goal.Min > f.goal.Max {
		return p, nil, usagef("--min (%d) is above --max (%d)", f.goal.Min, f.goal.Max)
	}
	if f.goal.InitialLimit > 0 && f.goal.NoCeiling {
		return p, nil, usagef("--no-ceiling keeps the limit at --max, so it cannot go with --initial-limit")
	}
	p.Config = *f.goal
	p.Config.TargetWait = max(p.Config.TargetWait, time.Nanosecond) // to a Config, 0 means the default
	if p.Model, err = f.model.model(f.input.opts.Seed); err != nil {
		return p, nil, err
	}
	if p.Model.Slots > 0 {
		if err = fitToScaler(cmd, &p); err != nil {
			return p, nil, err
		}
	}
	if t, err = f.input.load(cmd, paths); err != nil {
		return p, nil, err
	}
	p.Model.Start = cmp.Or(p.Model.Start, t.Start)
	p.Tasks, p.Model.TargetWait = overlap.Solo(t, p.Model.Downstream.Alpha, p.Model.Downstream.Beta), p.Config.TargetWait
	if last := p.Tasks[len(p.Tasks)-1].Arrival; p.Model.Callers == 0 && p.Model.Warmup > last {
		return p, nil, usagef("--warmup (%v) leaves nothing to score: the last task arrives at %v", p.Model.Warmup, last)
	}
	return p, t, nil
}

// fitToScaler gives p the scaler's default interval, and refuses what the scaler could not do.
func fitToScaler(cmd *cobra.Command, p *baseline.Problem) error {
	flags := cmd.Flags()
	switch _, most := scaling.Bounds(p.Config, p.Model.Slots); {
	case flags.Changed("replicas"):
		return usagef("--replicas does not go with --scaler, which chooses the replicas itself")
	case flags.Changed("initial-limit"):
		return usagef("--initial-limit does not go with --scaler, which sets no limit")
	case most*p.Model.Slots > p.Config.Max:
		return usagef("--min (%d) and --max (%d) count workers, and no whole replicas of --slots %d lie between them", p.Config.Min, p.Config.Max, p.Model.Slots)
	case !flags.Changed("interval"):
		p.Config.Interval = scaling.DefaultInterval
	}
	return nil
}

// checkSteps says so when Tidepool would take very many steps, and refuses far too many.
func checkSteps(cmd *cobra.Command, p baseline.Problem) error {
	if p.Model.Callers > 0 || p.Model.Until > 0 { // the trace does not say how long these run
		return nil
	}
	steps := 0.0
	for i := 1; i < len(p.Tasks); i++ {
		steps += min(stepsInASilence, float64(p.Tasks[i].Arrival-p.Tasks[i-1].Arrival)/float64(p.Config.Interval))
	}
	steps *= float64(p.Model.Replicas)
	complaint := format.Grouped("Tidepool would take about %.0f million steps: raise --interval, or lower --replicas", steps/1e6)
	if steps > maxSteps {
		return usagef("%s", complaint)
	}
	if steps > slowSteps {
		fmt.Fprintln(cmd.ErrOrStderr(), "note: this will be slow.", complaint)
	}
	return nil
}

// checkScored refuses a run in which no task counted. With --callers or --until, only running it can tell.
func checkScored(r sim.Result) error {
	if r.Tasks == 0 {
		return usagef("no task was scored in a run of %s: shorten --warmup, or lengthen --until", formatTime(r.End))
	}
	return nil
}

// nameFlags turns an error of the simulator's that flags caused into one that names them.
func nameFlags(err error) error {
	if errors.Is(err, simrun.ErrTooManyWorkers) {
		return usagef("%w: lower --size, --min, --max or --replicas", err)
	}
	if errors.Is(err, simrun.ErrNotAScaler) {
		return usagef("%w: with --scaler, choose from %s", err, policyNames(sim.Model{Slots: 1}))
	}
	return err
}

// queueBytes is the memory for each task of a run that falls behind and queues nearly all of them, as some rivals do.
const queueBytes = 120

// fitMemory lets only as many runs go at once as the memory that is left can hold. If
// that is none it says so, since Go would end the process with a page of stack traces.
func fitMemory(tasks int, left int64) error {
	need := int64(tasks) * queueBytes
	if left < need {
		return fmt.Errorf("replaying %d tasks under several policies takes about %d MB more, and the process's limit leaves %d MB: "+
			"raise the limit, or take a part with --from and --to", tasks, need/1e6, left/1e6)
	}
	debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), left/2)) // so that one run's queue is collected before the next grows
	if runs := left / max(1, need); runs < int64(runtime.GOMAXPROCS(0)) {
		runtime.GOMAXPROCS(int(runs))
	}
	return nil
}
