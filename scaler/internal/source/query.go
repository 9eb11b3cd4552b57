package source

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/tidepool/tidepool/scaler/internal/config"
)

// One query returns all of a workload's figures, so that they are of one instant and cost
// one request. This label tells them apart.
const figureLabel = "figure"

// The figures.
const (
	running    = "running"
	waiting    = "waiting"
	completed  = "completed"
	reporting  = "reporting"  // pods
	unfiltered = "unfiltered" // NaN if any series is
	scraped    = "scraped"    // in Unix seconds
)

// totalsQuery is right only at multiples of the interval, where a subquery's steps fall.
func totalsQuery(q config.Queries, interval time.Duration) string {
	// The range holds two steps, whether or not it includes its start. A counter that fell was reset.
	increase := fmt.Sprintf("sum(clamp_min(idelta(%s[%dms:%dms]), 0)) or 0 * count(%[1]s)",
		numbers(q.Completed), interval.Milliseconds()*3/2, interval.Milliseconds())
	return strings.Join([]string{
		figure(running, "sum"+numbers(q.Running)),
		figure(waiting, "sum"+numbers(q.Waiting)),
		figure(completed, increase),
		figure(scraped, fmt.Sprintf("min(%s or %s)", timestamp(q.Running), timestamp(q.Waiting))),
	}, " or ")
}

// liveQuery adds the figures that tell whether part of the totals is missing, which matters only to a decision.
func liveQuery(q config.Queries, interval time.Duration) string {
	query := totalsQuery(q, interval) + " or " + figure(unfiltered, "sum"+enclose(q.Running)+" + sum"+enclose(q.Waiting)+" + sum"+enclose(q.Completed))
	if len(q.PodLabels) > 0 {
		query += " or " + figure(reporting, fmt.Sprintf("count(count by (%s) %s)", strings.Join(q.PodLabels, ", "), numbers(q.Running)))
	}
	return query
}

func figure(name, query string) string {
	return fmt.Sprintf(`label_replace(%s, %q, %q, "", "")`, query, figureLabel, name)
}

// enclose ends the line, in case the query ends in a comment.
func enclose(query string) string { return "(" + query + "\n)" }

// numbers leaves out series that are NaN, of which one would hide all the others.
func numbers(query string) string { return "(" + enclose(query) + " > -Inf)" }

var selector = regexp.MustCompile(`[a-zA-Z_:][\w:]*\{(?:[^"}]|"(?:\\.|[^"\\])*")*\}`)

// timestamp asks when a query's first selector was scraped. Of anything but a selector, PromQL gives the present time.
func timestamp(query string) string {
	return "timestamp" + enclose(cmp.Or(selector.FindString(query), query))
}
