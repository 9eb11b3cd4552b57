package controller

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// writtenConfig is what a file can hold of a [Config].
type writtenConfig struct {
	Name         string  `json:"name,omitempty"          yaml:"name,omitempty"`
	Min          int     `json:"min,omitempty"           yaml:"min,omitempty"`
	Max          int     `json:"max"                     yaml:"max"`
	TargetWait   string  `json:"target_wait,omitempty"   yaml:"target_wait,omitempty"`
	TargetShare  float64 `json:"target_share,omitempty"  yaml:"target_share,omitempty"`
	Interval     string  `json:"interval,omitempty"      yaml:"interval,omitempty"`
	InitialLimit int     `json:"initial_limit,omitempty" yaml:"initial_limit,omitempty"`
	NoCeiling    bool    `json:"no_ceiling,omitempty"    yaml:"no_ceiling,omitempty"`
	ObserveOnly  bool    `json:"observe_only,omitempty"  yaml:"observe_only,omitempty"`
	Store        file    `json:"store,omitempty"         yaml:"store,omitempty"`
}

func (c Config) written() writtenConfig {
	path, _ := c.Store.(file)
	return writtenConfig{
		c.Name, c.Min, c.Max, unlessZero(c.TargetWait), c.TargetShare, unlessZero(c.Interval),
		c.InitialLimit, c.NoCeiling, c.ObserveOnly, path,
	}
}

func unlessZero(d time.Duration) string {
	if d == 0 {
		return ""
	}
	return d.String()
}

// MarshalJSON writes the fields that are set, as in {"max":200,"target_wait":"10ms"}. It leaves
// out those that only a program can give: the functions, the Logger, and any Store but a [File].
func (c Config) MarshalJSON() ([]byte, error) { return json.Marshal(c.written()) }

// MarshalYAML is [Config.MarshalJSON] for the YAML libraries.
func (c Config) MarshalYAML() (any, error) { return c.written(), nil }

// UnmarshalJSON sets the fields that data names, and keeps the others. A key may be spelt target_wait,
// targetWait or target-wait. An unknown key is an error, and after any error c is as it was.
func (c *Config) UnmarshalJSON(data []byte) error {
	var raw map[string]json.RawMessage
	if err := json.Unmarshal(data, &raw); err != nil {
		return invalid("%v", err)
	}
	values := map[string]*string{}
	for key, value := range raw {
		text := new(string(value))
		_ = json.Unmarshal(value, &text) // takes off quotes, and makes null nil; other values stay as written
		values[key] = text
	}
	return c.read(values)
}

// UnmarshalYAML is [Config.UnmarshalJSON] for the YAML libraries.
func (c *Config) UnmarshalYAML(unmarshal func(any) error) error {
	var values map[string]*string
	if err := unmarshal(&values); err != nil {
		return invalid("%v", err)
	}
	return c.read(values)
}

// read takes each value as text, since templates quote numbers and YAML libraries disagree about types.
func (c *Config) read(values map[string]*string) error {
	next, seen := *c, map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		letters := strings.NewReplacer("_", "", "-", "").Replace(strings.ToLower(key))
		if other, twice := seen[letters]; twice {
			return invalid("%s and %s are the same key; keep one", other, key)
		}
		seen[letters] = key
		set, wanted := next.field(letters)
		switch text := values[key]; {
		case set == nil:
			return invalid("there is no key %q; the keys are name, min, max, target_wait, target_share, interval, initial_limit, no_ceiling, observe_only and store", key)
		case text != nil && !set(*text):
			return invalid("%s is %q; it must be %s", key, *text, wanted)
		}
	}
	*c = next
	return nil
}

// A setter reports whether it understood text.
type setter func(text string) bool

// field returns the setter for a key, which is nil if there is none, and what it wants.
func (c *Config) field(letters string) (set setter, wanted string) {
	switch letters {
	case "name":
		return func(text string) bool { c.Name = text; return true }, ""
	case "store":
		return func(text string) bool { c.Store = File(text); return true }, ""
	case "min":
		return count(&c.Min)
	case "max":
		return count(&c.Max)
	case "initiallimit":
		return count(&c.InitialLimit)
	case "targetwait":
		return duration(&c.TargetWait)
	case "interval":
		return duration(&c.Interval)
	case "targetshare":
		return parsed(&c.TargetShare, parseNumber), "a number, such as 0.99"
	case "noceiling":
		return toggle(&c.NoCeiling)
	case "observeonly":
		return toggle(&c.ObserveOnly)
	}
	return nil, ""
}

func parsed[T any](field *T, parse func(string) (T, error)) setter {
	return func(text string) bool {
		value, err := parse(strings.ReplaceAll(text, " ", ""))
		*field = value
		return err == nil
	}
}

func parseNumber(text string) (float64, error) { return strconv.ParseFloat(text, 64) }

func count(field *int) (set setter, wanted string) {
	return parsed(field, func(text string) (int, error) { return strconv.Atoi(strings.TrimSuffix(text, ".0")) }), "a whole number"
}

func duration(field *time.Duration) (set setter, wanted string) {
	return parsed(field, time.ParseDuration), `a duration with its unit, such as "10ms"`
}

func toggle(field *bool) (set setter, wanted string) {
	words := strings.NewReplacer("yes", "true", "on", "true", "no", "false", "off", "false")
	return parsed(field, func(text string) (bool, error) { return strconv.ParseBool(words.Replace(strings.ToLower(text))) }), "true or false"
}
