package controller

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"
)

// writtenConfig is what a file can hold of a [Config].
type writtenConfig struct {
	Name         string   `json:"name,omitempty"          yaml:"name,omitempty"`
	Min          int      `json:"min,omitempty"           yaml:"min,omitempty"`
	Max          int      `json:"max"                     yaml:"max"`
	TargetWait   duration `json:"target_wait,omitempty"   yaml:"target_wait,omitempty"`
	TargetShare  float64  `json:"target_share,omitempty"  yaml:"target_share,omitempty"`
	Interval     duration `json:"interval,omitempty"      yaml:"interval,omitempty"`
	InitialLimit int      `json:"initial_limit,omitempty" yaml:"initial_limit,omitempty"`
	NoCeiling    bool     `json:"no_ceiling,omitempty"    yaml:"no_ceiling,omitempty"`
	ObserveOnly  bool     `json:"observe_only,omitempty"  yaml:"observe_only,omitempty"`
	Store        file     `json:"store,omitempty"         yaml:"store,omitempty"`
}

func (c Config) written() writtenConfig {
	path, _ := c.Store.(file)
	return writtenConfig{
		c.Name, c.Min, c.Max, duration(c.TargetWait), c.TargetShare, duration(c.Interval),
		c.InitialLimit, c.NoCeiling, c.ObserveOnly, path,
	}
}

// MarshalJSON writes the fields that are set, as in {"max":200,"target_wait":"10ms"}. It leaves
// out those that only a program can give: the functions, the Logger, and any Store but a [File].
func (c Config) MarshalJSON() ([]byte, error) { return json.Marshal(c.written()) }

// MarshalYAML is [Config.MarshalJSON] for the YAML libraries.
func (c Config) MarshalYAML() (any, error) { return c.written(), nil }

// UnmarshalJSON sets the fields that data names, and keeps the others. A key may be spelt target_wait,
// targetWait or target-wait. An unknown key is an error, and after any error c is as it was.
func (c *Config) UnmarshalJSON(data []byte) error {
	return readConfig(c, func(values *map[string]any) error { return json.Unmarshal(data, values) })
}

// UnmarshalYAML is [Config.UnmarshalJSON] for the YAML libraries.
func (c *Config) UnmarshalYAML(unmarshal func(any) error) error {
	return readConfig(c, func(values *map[string]any) error { return unmarshal(values) })
}

func readConfig(c *Config, decode func(*map[string]any) error) error {
	var values map[string]any
	if err := decode(&values); err != nil {
		return invalid("it must be a set of keys and values, such as max: 200 (%v)", err)
	}
	before := c.written()
	w := before
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if err := w.set(key, values[key]); err != nil {
			return err
		}
	}
	c.Name, c.Min, c.Max = w.Name, w.Min, w.Max
	c.TargetWait, c.TargetShare, c.Interval = time.Duration(w.TargetWait), w.TargetShare, time.Duration(w.Interval)
	c.InitialLimit, c.NoCeiling, c.ObserveOnly = w.InitialLimit, w.NoCeiling, w.ObserveOnly
	if w.Store != before.Store {
		c.Store = File(string(w.Store))
	}
	return nil
}

// wanted describes the values that each kind of field takes.
var wanted = map[reflect.Kind]string{
	reflect.String:  "text",
	reflect.Int:     "a whole number",
	reflect.Int64:   `a duration with its unit, such as "10ms"`,
	reflect.Float64: "a number, such as 0.99",
	reflect.Bool:    "true or false",
}

func (w *writtenConfig) set(key string, value any) error {
	var keys []string
	letters := strings.NewReplacer("_", "", "-", "").Replace(key)
	for field, target := range reflect.ValueOf(w).Elem().Fields() {
		if strings.EqualFold(field.Name, letters) {
			text, err := json.Marshal(value) // so that YAML's values are checked as JSON's are
			if err != nil || json.Unmarshal(text, target.Addr().Interface()) != nil {
				return invalid("%s is %#v; it must be %s", key, value, wanted[target.Kind()])
			}
			return nil
		}
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		keys = append(keys, name)
	}
	return invalid("there is no key %q; the keys are %s", key, strings.Join(keys, ", "))
}

// A duration is written as people type it.
type duration time.Duration

func (d duration) MarshalText() ([]byte, error) { return fmt.Append(nil, time.Duration(d)), nil }

// UnmarshalJSON takes no bare number but 0, since its unit would be a guess.
func (d *duration) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	parsed, err := time.ParseDuration(strings.NewReplacer(`"`, "", " ", "").Replace(string(data)))
	*d = duration(parsed)
	return err
}
