package cell

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"
)

// What can be wrong with a date.
var (
	ErrNotDate = errors.New("is not a date in a known spelling, such as 2026-01-31 09:00:00+01:00")
	ErrOrder   = errors.New("may have its day or its month first")
	ErrZones   = errors.New("is not in the zone of the dates before it, or of --timezone: pass the right --timezone, such as Europe/Paris")
)

// IsDate reports whether text is spelled like a date.
func IsDate(text string) bool {
	_, err := findLayout(text, DayFirst)
	return err == nil
}

// Describe returns the smallest step that a date's spelling can show, which is 0 if it has decimals, and whether it names a zone.
func Describe(text string) (grain time.Duration, zoned bool) {
	l, _ := findLayout(text, DayFirst)
	return l.grain, l.zoned
}

// Dates reads a column of dates, and is fastest when they are spelled alike.
type Dates struct {
	Order string
	// Zone is that of dates that name none. Nil means UTC.
	Zone *time.Location

	layout   layout
	lastText string
	last     time.Time
}

// Parse reads a date between 1970 and 2200.
func (d *Dates) Parse(text string) (time.Time, error) {
	if Missing(text) {
		return time.Time{}, ErrMissing
	}
	if text = withoutMonotonic(text); text == d.lastText {
		return d.last, nil
	}
	t, err := time.ParseInLocation(d.layout.text, text, time.UTC)
	if err != nil || !strings.Contains(text, d.layout.abbreviation) {
		l, layoutErr := findLayout(text, d.Order) // it is spelled unlike the last, so expect more of its kind
		if t, err = time.ParseInLocation(l.text, text, time.UTC); layoutErr != nil || err != nil {
			return time.Time{}, cmp.Or(layoutErr, ErrNotDate)
		} else if d.layout.text != "" && (l.zoned != d.layout.zoned || l.abbreviation != d.layout.abbreviation) && d.Zone == nil {
			return time.Time{}, ErrZones
		}
		d.layout = l
	}
	if t.Year() == 0 { // syslog leaves it out
		near := cmp.Or(d.last, time.Now())
		t = t.AddDate(near.Year()+int(near.Month()-t.Month())/7, 0, 0)
	}
	if d.layout.abbreviation != "" && d.Zone != nil {
		const named = time.DateTime + ".999999999 MST"
		if t, err = time.ParseInLocation(named, t.Format(named), d.Zone); err != nil || t.Location() != d.Zone {
			return time.Time{}, ErrZones
		}
	} else if !d.layout.zoned && d.Zone != nil {
		t = d.localize(t)
	}
	const year2200 = 7258118400
	if t.Unix() < 0 || t.Unix() >= year2200 {
		return time.Time{}, ErrRange
	}
	d.lastText, d.last = text, t
	return t, nil
}

// withoutMonotonic cuts off what Go's Time.String adds.
func withoutMonotonic(text string) string {
	text, _, _ = strings.Cut(text, " m=")
	return text
}

// localize finds the instant at which clocks in the zone showed wall. When they go back, an hour is shown twice,
// and taking either one throughout would double its load: the right one is nearer the date before.
func (d *Dates) localize(wall time.Time) time.Time {
	_, before := wall.Add(-24 * time.Hour).In(d.Zone).Zone()
	_, after := wall.Add(24 * time.Hour).In(d.Zone).Zone()
	early, late := wall.Add(-time.Duration(before)*time.Second), wall.Add(-time.Duration(after)*time.Second)
	_, atEarly := early.In(d.Zone).Zone()
	// Rows step back a little by themselves, but a step back of half the change is the change.
	if _, atLate := late.In(d.Zone).Zone(); atLate == after && (atEarly != before || d.last.Sub(early) >= late.Sub(early)/2) {
		return late
	}
	return early
}

// The orders of a date such as 01/02/2026. An empty one is unknown.
const (
	DayFirst   = "dmy"
	MonthFirst = "mdy"
)

// A layout is one spelling of dates.
type layout struct {
	text  string        // as package time writes it
	grain time.Duration // the smallest step it can show, or 0 if it has decimals
	zoned bool
	// abbreviation is a zone's name, such as CST. Many stand for several zones, so it does not count as zoned.
	abbreviation string
}

var (
	// dateParts splits a date into weekday, day, separator, clock, seconds, decimals, half of the day, zone, its name and year.
	dateParts = regexp.MustCompile(`^((?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?(.{5,20}?)` +
		`(?:([Tt:_]|,? +| at | - | @ )(\d\d?:\d\d)(:\d\d([.,]\d+)?)?(\p{Zs}?[AaPp][Mm])?( ?(?:UTC|GMT|[Zz])?(?:[-+]\d\d(?::?\d\d)?)?(?: UTC)?)( [A-Z]{3,5})?( \d{4})?)?$`)
	offset         = regexp.MustCompile(`[-+][\d:]+`)
	weekdayName    = regexp.MustCompile(`^[A-Z][a-z]{2,5}?(day)?\b`)
	compact        = regexp.MustCompile(`^20\d\d[01]\d[0-3]\d(T?)[0-2]\d[0-5]\d[0-5]\d(Z?)$`)
	numericDay     = regexp.MustCompile(`^(\d\d?)([-/.])(\d\d?)[-/.](\d{4}|\d\d)\b`)
	onlyMonthFirst = regexp.MustCompile(`^\d\d?[-/.](1[3-9]|[23]\d)[-/.]\d\d`)
	onlyDayFirst   = regexp.MustCompile(`^((1[3-9]|[23]\d)[-/]\d\d?[-/]|\d\d?\.\d\d?\.)\d{4}\b`) // 26/01/31 may begin with its year

	offsetLayouts = map[int]string{len("-07"): "-07", len("-0700"): "-0700", len("-07:00"): "-07:00"}
	dayLayouts    = []string{
		"2006-01-02", "02/Jan/2006", "2006-1-2", "2006/1/2", "2006.1.2", "2/Jan/2006", "2-Jan-2006", "2-Jan-06", "2006-Jan-2",
		"2 Jan 2006", "2 January 2006", "Jan 2, 2006", "January 2, 2006", "Jan 2 2006", "January 2 2006",
	}
	// shortDayLayouts could be other things, so they need a time of day.
	shortDayLayouts = []string{"Jan _2", "060102", "20060102"}
)

// findLayout works out how a date is spelled.
func findLayout(text string, order string) (layout, error) {
	if parts := compact.FindStringSubmatch(text); parts != nil {
		return layout{text: "20060102" + parts[1] + "150405" + parts[2], grain: time.Second, zoned: parts[2] != ""}, nil
	}
	parts := dateParts.FindStringSubmatch(withoutMonotonic(text))
	if parts == nil {
		return layout{}, ErrNotDate
	}
	weekday, day, separator, clock, seconds, decimals, half, zone := parts[1], parts[2], parts[3], parts[4], parts[5], parts[6], parts[7], parts[8]
	name, year := parts[9], parts[10]
	dayLayout, err := findDayLayout(day, order)
	if err != nil || clock == "" && slices.Contains(shortDayLayouts, dayLayout) {
		return layout{}, cmp.Or(err, ErrNotDate)
	}
	l := layout{grain: 24 * time.Hour, zoned: strings.TrimSpace(zone) != ""}
	add := func(part, spelling string, grain time.Duration) {
		if part != "" {
			l.text, l.grain = l.text+spelling, min(l.grain, grain)
		}
	}
	add(day, weekdayName.ReplaceAllString(weekday, "Mon$1")+dayLayout+separator, l.grain)
	add(clock, map[bool]string{true: "15:04", false: "3:04"}[half == ""], time.Minute)
	add(seconds, ":05", time.Second)
	add(decimals, "", 0) // package time reads them without being told to
	add(half, strings.NewReplacer("A", "P", "a", "p").Replace(half), l.grain)
	add(zone, offset.ReplaceAllStringFunc(zone, func(o string) string { return offsetLayouts[len(o)] }), l.grain)
	add(name, " MST", l.grain)
	add(year, " 2006", l.grain)
	if !l.zoned {
		l.abbreviation = name
	}
	if l.text == "2006-01-02T15:04:05Z" || l.text == "2006-01-02T15:04:05-07:00" {
		l.text = time.RFC3339 // which package time reads several times as fast
	}
	return l, nil
}

func findDayLayout(day string, order string) (string, error) {
	if parts := numericDay.FindStringSubmatch(day); parts != nil {
		separator, year := parts[2], "2006"[4-len(parts[4]):]
		if order == "" {
			return "", ErrOrder
		}
		return strings.NewReplacer("d", "2"+separator, "m", "1"+separator, "y", year).Replace(order), nil
	}
	for _, candidate := range slices.Concat(dayLayouts, shortDayLayouts) {
		if _, err := time.Parse(candidate, day); err == nil {
			return candidate, nil
		}
	}
	return "", ErrNotDate
}

// FindOrder returns the order that the samples show, by the first that can have only one.
func FindOrder(samples []string) string {
	for _, text := range samples {
		if onlyMonthFirst.MatchString(text) {
			return MonthFirst
		} else if onlyDayFirst.MatchString(text) {
			return DayFirst
		}
	}
	return ""
}
