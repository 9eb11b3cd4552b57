package config

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/scaling"
)

const (
	// Their product stays under the controller's highest Max.
	mostReplicas = 10_000
	mostSlots    = 100_000

	shortestInterval = 100 * time.Millisecond
	longestInterval  = time.Hour
	longestStart     = 24 * time.Hour
)

// A Workload is one thing to scale.
type Workload struct {
	Target `yaml:",inline"`

	Preset   string `yaml:"preset"`
	Selector string `yaml:"selector"`
	Queries  `yaml:",inline"`

	MinReplicas int           `yaml:"minReplicas"`
	MaxReplicas int           `yaml:"maxReplicas"`
	Slots       int           `yaml:"slots"`
	TargetWait  time.Duration `yaml:"targetWait"`
	TargetShare float64       `yaml:"targetShare"`
	Interval    time.Duration `yaml:"interval"`
	StartDelay  time.Duration `yaml:"startDelay"`
	ObserveOnly bool          `yaml:"observeOnly"`
}

// A Target is an object with a scale subresource.
type Target struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string `yaml:"kind"`
	Namespace  string `yaml:"namespace"`
	Name       string `yaml:"name"`
}

// ID names the target in logs and metrics.
func (t Target) ID() string { return t.Namespace + "/" + t.Name }

// Queries are PromQL for a workload's totals. The series of each are added up.
type Queries struct {
	Running   string `yaml:"running"`
	Waiting   string `yaml:"waiting"`
	Completed string `yaml:"completed"` // counters
	// PodLabels tell one pod's series of Running from another's. With none, it is not checked that every pod reports.
	PodLabels []string `yaml:"podLabels"`
}

// UnmarshalYAML sets the defaults first. Unlike the form that takes a node, this one still refuses unknown fields.
func (w *Workload) UnmarshalYAML(unmarshal func(any) error) error {
	goal := controller.Config{}.WithDefaults()
	*w = Workload{
		Target:      Target{APIVersion: "apps/v1", Kind: "Deployment", Namespace: "default"},
		MinReplicas: 1, TargetWait: goal.TargetWait, TargetShare: goal.TargetShare,
		Interval: scaling.DefaultInterval, StartDelay: time.Minute,
	}
	var fields map[string]any
	if unmarshal(&fields) == nil {
		for name, value := range fields {
			if value == nil { // as a template leaves it, and an empty observeOnly must not pass for false
				return fmt.Errorf("workload %v: %s has no value", fields["name"], name)
			}
		}
	}
	type workload Workload // without this method
	return unmarshal((*workload)(w))
}

// Settings returns what the workload's loop needs.
func (w *Workload) Settings() scaling.Settings {
	return scaling.Settings{
		Min: w.MinReplicas, Max: w.MaxReplicas, Slots: w.Slots,
		TargetWait:  max(w.TargetWait, time.Nanosecond), // to the loop, 0 means the default
		TargetShare: w.TargetShare, Interval: w.Interval, StartDelay: w.StartDelay,
	}
}

// notACounter finds a rate, or a sum over all pods. That sum falls when a pod's
// scrape fails, and its return would then count as all the tasks that the pod ever ran.
var notACounter = regexp.MustCompile(`\b(i?rate|increase|i?delta)\s*\(|^\s*sum\s*\([^()]*\)\s*$`)

// complete fills in the preset's queries, and returns what is wrong.
func (w *Workload) complete() (f faults) {
	version, err := schema.ParseGroupVersion(w.APIVersion)
	f.unless(err == nil && version.Version != "", "apiVersion is %q; it must be like apps/v1", w.APIVersion)
	f.unless(w.Kind != "", "kind is empty")
	f.unless(validation.IsDNS1123Label(w.Namespace) == nil, "namespace is %q, which is not the name of one", w.Namespace)
	f.unless(validation.IsDNS1123Subdomain(w.Name) == nil, "name must be that of the %s to scale", w.Kind)

	f.unless(w.MaxReplicas >= 1 && w.MaxReplicas <= mostReplicas, "maxReplicas must be set, from 1 to %d", mostReplicas)
	f.unless(w.MinReplicas >= 0 && w.MinReplicas <= max(1, w.MaxReplicas), "minReplicas is %d; it must be from 0 to maxReplicas", w.MinReplicas)
	f.unless(w.Slots >= 1 && w.Slots <= mostSlots, "slots must be set to the tasks that one replica runs at once, from 1 to %d", mostSlots)
	f.unless(w.TargetWait >= 0, "targetWait is %v; it must be 0 or more", w.TargetWait)
	f.unless(w.TargetShare > 0 && w.TargetShare < 1, "targetShare is %v; it must be between 0 and 1, such as 0.99", w.TargetShare)
	f.unless(w.Interval >= shortestInterval && w.Interval <= longestInterval && w.Interval%time.Millisecond == 0,
		"interval is %v; it must be whole milliseconds, from %v to %v", w.Interval, shortestInterval, longestInterval)
	f.unless(w.StartDelay >= 0 && w.StartDelay <= longestStart, "startDelay is %v; it must be from 0 to %v", w.StartDelay, longestStart)

	f = append(f, w.completeQueries()...)
	f.unless(!notACounter.MatchString(w.Completed), "completed must give the counters as they are, with no sum or rate: the scaler follows each one through its resets")
	for _, label := range w.PodLabels {
		f.unless(model.LegacyValidation.IsValidLabelName(label), "podLabels has %q, which is not the name of a label", label)
	}
	return f
}

func (w *Workload) completeQueries() (f faults) {
	p, known := presets[w.Preset]
	names := strings.Join(slices.Sorted(maps.Keys(presets)), ", ")
	if w.Preset != "" && !known {
		f.unless(false, "preset is %q; choose from %s", w.Preset, names)
		return f
	}
	f.unless(w.MinReplicas > 0 || w.Waiting != "" || !p.queueInPods,
		"minReplicas is 0, but with preset %s the pods report the queue, so nothing could ask for the first one; keep one, or set waiting", w.Preset)

	selector := strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(w.Selector), "{"), "}")
	used := false
	for query, preset := range map[*string]string{&w.Running: p.Running, &w.Waiting: p.Waiting, &w.Completed: p.Completed} {
		*query = cmp.Or(strings.TrimSpace(*query), preset)
		used = used || strings.Contains(*query, placeholder)
		*query = strings.ReplaceAll(*query, placeholder, selector)
	}
	f.unless(w.Running != "" && w.Waiting != "" && w.Completed != "", "set preset (%s), or else all of running, waiting and completed", names)
	f.unless(!used || selector != "", `selector must say which series are this workload's, such as namespace="shop",job="worker"`)
	f.unless(used || selector == "", "selector has no effect, since no query has %s in it", placeholder)

	if w.PodLabels == nil {
		w.PodLabels = p.PodLabels
	}
	if w.PodLabels == nil {
		w.PodLabels = []string{"instance", "pod"}
	}
	return f
}
