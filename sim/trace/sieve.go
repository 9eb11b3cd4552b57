package trace

import (
	"slices"
	"strings"

	"github.com/tidepool/tidepool/sim/trace/internal/cell"
	"github.com/tidepool/tidepool/sim/trace/internal/rows"
)

// A sieve says why a row is not a task, or returns "" for one that is. It sees the rows in order.
type sieve func(*rows.Row) (reason string)

const partOfTask = "a part of another row"

// only keeps the rows in which a field has a value, or a dotted name under it. It keeps them all if there is no such field.
func only(name, value string) func(input) sieve {
	return func(in input) sieve {
		field := in.find(name)
		return func(row *rows.Row) string {
			if text := row.Cell(field); field != none && !strings.EqualFold(text, value) && !strings.HasPrefix(text, value+".") {
				return rows.NotRequest
			}
			return ""
		}
	}
}

func envoyRequests(in input) sieve {
	field := in.find("protocol|method|path")
	return func(row *rows.Row) string {
		if field != none && cell.Missing(row.Cell(field)) {
			return rows.Connection
		}
		return ""
	}
}

// notSums leaves out a spreadsheet's row of sums, which could pass for one long task. Among counts, a total may be all there is.
func notSums(in input) sieve {
	if in.usual(durationNames) == none {
		return nil
	}
	return func(row *rows.Row) string {
		for field := range in.Fields {
			if rows.IsTotal(row.Cell(field)) {
				return rows.Totals
			}
		}
		return ""
	}
}

// rootSpans reads a table of spans. It keeps those with no parent, unless the sample shows that all have one.
func rootSpans(in input) sieve {
	parent := in.find(parentSpan)
	isRoot := func(row rows.Row) bool { return cell.Missing(strings.Trim(row.Cell(parent), "0")) }
	hasRoots := slices.ContainsFunc(in.Sample, isRoot)
	return func(row *rows.Row) string {
		if hasRoots && !isRoot(*row) {
			return partOfTask
		}
		return ""
	}
}

// slurmJobs leaves out the steps of jobs, such as 700.batch, and the jobs that have not run to an end.
func slurmJobs(in input) sieve {
	id, from, to := in.find("JobID|JobIDRaw"), in.find("Start"), in.find("End")
	return func(row *rows.Row) string {
		if job, _, isStep := strings.Cut(row.Cell(id), "."); isStep && strings.Trim(job, "0123456789_+") == "" {
			return partOfTask
		}
		if times := row.Cell(from) + row.Cell(to); strings.Contains(times, "Unknown") || strings.Contains(times, "None") {
			return "a job that has not started, or not ended"
		}
		return ""
	}
}

// jmeterSamples leaves out a sample's redirects and embedded resources, which follow it under its label and a
// number, or under their address. It also leaves out the rows that sum up a transaction, if its samples are there.
func jmeterSamples(in input) sieve {
	type sample struct {
		thread, label string
		from, to      float64
		isSum         bool
	}
	thread, label, stamp, elapsed, message := in.find("threadName"), in.find("label"), in.find("timeStamp"), in.find("elapsed"), in.find("responseMessage")
	read := func(row *rows.Row) sample {
		s := sample{thread: row.Cell(thread), label: row.Cell(label), isSum: strings.HasPrefix(row.Cell(message), "Number of samples in transaction")}
		if from, err := cell.Point.Number(row.Cell(stamp)); err == nil { // with dates, the labels alone must tell
			length, _ := cell.Point.Number(row.Cell(elapsed))
			s.from, s.to = from, from+length
		}
		return s
	}
	const slack = 5 // milliseconds, since JMeter reads its clock separately for each
	holds := func(a, b sample) bool { return a.thread == b.thread && a.from-slack <= b.from && b.to <= a.to+slack }
	var sampled []sample
	for i := range in.Sample {
		sampled = append(sampled, read(&in.Sample[i]))
	}
	sumsHaveParts := slices.ContainsFunc(sampled, func(sum sample) bool {
		return sum.isSum && slices.ContainsFunc(sampled, func(s sample) bool { return !s.isSum && holds(sum, s) })
	})
	last := map[string]sample{}
	return func(row *rows.Row) string {
		s := read(row)
		parent, found := last[s.thread]
		number, isNamedAfter := strings.CutPrefix(s.label, parent.label+"-")
		isAddress := strings.Contains(s.label, "://") && !strings.Contains(parent.label, "://")
		if s.isSum && sumsHaveParts {
			return "the sum of other rows"
		} else if found && holds(parent, s) && (isAddress || isNamedAfter && strings.Trim(number, "0123456789-") == "") {
			return partOfTask
		}
		last[s.thread] = s
		return ""
	}
}
