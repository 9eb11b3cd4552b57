// Package config reads the scaler's file. docs/kubernetes.md describes it.
package config

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	promconfig "github.com/prometheus/common/config"
	"go.yaml.in/yaml/v3"
)

// A File names the workloads, and where their metrics are.
type File struct {
	Prometheus       string                      `yaml:"prometheus"`
	PrometheusClient promconfig.HTTPClientConfig `yaml:"prometheusClient"`
	HistoryDays      int                         `yaml:"historyDays"`
	Workloads        []Workload                  `yaml:"workloads"`
}

const (
	// defaultHistoryDays shows a weekly pattern three times.
	defaultHistoryDays = 21
	mostHistoryDays    = 365
)

// History is how far back to learn from.
func (f *File) History() time.Duration { return time.Duration(f.HistoryDays) * 24 * time.Hour }

// Load reads a file, fills in its defaults, and reports all that is wrong with it.
func Load(path string) (*File, error) {
	text, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer text.Close() //nolint:errcheck // it is only read
	f, err := parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	f.PrometheusClient.SetDirectory(filepath.Dir(path))
	return f, nil
}

var withoutGoTypes = strings.NewReplacer(
	"not found in type config.workload", "is not a setting of a workload",
	"not found in type config.File", "is not a setting at the top of the file",
	"into time.Duration", "into a time with a unit, such as 2s",
	"!!map into string", "{…} into text: put it in quotes",
)

func parse(text io.Reader) (*File, error) {
	f := &File{PrometheusClient: promconfig.DefaultHTTPClientConfig, HistoryDays: defaultHistoryDays}
	decoder := yaml.NewDecoder(text)
	decoder.KnownFields(true) // a misspelt observeOnly must not pass for none
	if err := decoder.Decode(f); err != nil && !errors.Is(err, io.EOF) {
		return nil, errors.New(withoutGoTypes.Replace(err.Error()))
	}
	var rest any
	if err := decoder.Decode(&rest); rest != nil || err != nil && !errors.Is(err, io.EOF) {
		return nil, errors.New("there is a second YAML document; put all the workloads in one list")
	}
	return f, f.complete()
}

func (f *File) complete() error {
	var faults faults
	address, err := url.Parse(f.Prometheus)
	faults.unless(err == nil && address.Host != "" && (address.Scheme == "http" || address.Scheme == "https"),
		"prometheus must be an address such as http://prometheus.monitoring.svc:9090")
	faults.unless(f.HistoryDays >= 0 && f.HistoryDays <= mostHistoryDays, "historyDays is %d; it must be from 0 to %d", f.HistoryDays, mostHistoryDays)
	faults.unless(len(f.Workloads) > 0, "workloads lists none")

	listed := map[string]bool{}
	for i := range f.Workloads {
		w := &f.Workloads[i]
		wrong := w.complete()
		wrong.unless(!listed[w.ID()], "it is listed twice")
		listed[w.ID()] = true
		for _, fault := range wrong {
			faults = append(faults, fmt.Errorf("workload %d (%q): %w", i+1, w.Name, fault))
		}
	}
	return errors.Join(faults...)
}

type faults []error

func (f *faults) unless(right bool, format string, args ...any) {
	if !right {
		*f = append(*f, fmt.Errorf(format, args...))
	}
}
