package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/baseline"
	"github.com/tidepool/tidepool/sim/trace"
)

// The bounds in every case.
const minWorkers, maxWorkers = 1, 1000

// A testCase is one entry of a suite file.
type testCase struct {
	Name        string  `json:"name"`
	Trace       string  `json:"trace"` // relative to the suite file
	StartDelay  seconds `json:"start_delay_seconds"`
	TargetWait  seconds `json:"target_wait_seconds"`
	TargetShare float64 `json:"target_share"` // 0.99 if left out
	Interval    seconds `json:"interval_seconds"`
	Warmup      seconds `json:"warmup_seconds"`
	Slots       int     `json:"slots"` // if set, the case is replayed as with --scaler
}

type seconds float64

func (s seconds) duration() time.Duration {
	return time.Duration(math.Round(float64(s) * float64(time.Second)))
}

func readSuite(path string) ([]testCase, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields() // a misspelt start delay would pass for none
	var cases []testCase
	if err := decoder.Decode(&cases); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(cases) == 0 {
		return nil, fmt.Errorf("%s lists no cases", path)
	}
	for i, c := range cases {
		if !filepath.IsAbs(c.Trace) {
			cases[i].Trace = filepath.Join(filepath.Dir(path), c.Trace)
		}
	}
	return cases, nil
}

func (c testCase) problem() (baseline.Problem, error) {
	t, err := trace.Load(context.Background(), trace.Options{Seed: 1}, c.Trace)
	if err != nil {
		return baseline.Problem{}, err
	}
	return baseline.Problem{
		Tasks:    t.Tasks,
		Thorough: true,
		Model:    sim.Model{StartDelay: c.StartDelay.duration(), Slots: c.Slots, Warmup: c.Warmup.duration(), Seed: 1},
		Config: controller.Config{
			Min: minWorkers, Max: maxWorkers,
			TargetWait: c.TargetWait.duration(), TargetShare: c.TargetShare, Interval: c.Interval.duration(),
		},
	}, nil
}
