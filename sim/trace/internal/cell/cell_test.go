package cell_test

import (
	"math"
	"strconv"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/sim/trace/internal/cell"
)

func TestDurationsAreExactInEverySpelling(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"1773482400.123456789": 1773482400123456789,
		"0.07949090003967285":  79490900,
		".5":                   500 * time.Millisecond,
		"1,234.5":              1234500 * time.Millisecond,
		"1\u00a0234":           1234 * time.Second,
		"1.5e-3":               1500 * time.Microsecond,
		"12 µs":                12 * time.Microsecond,
		"2 Minutes":            2 * time.Minute,
		"2-01:00:30":           49*time.Hour + 30*time.Second,
		"1m 30s":               90 * time.Second,
		"1:02:03.5":            3723500 * time.Millisecond,
	} {
		got, err := cell.Point.Duration(text, time.Second)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	for text, want := range map[string]error{
		"-": cell.ErrMissing, "-2ms": cell.ErrNegative, "1e400": cell.ErrRange, "99999999999": cell.ErrRange,
		"0,5": cell.ErrNotNumber, "1,5ms": cell.ErrNotNumber, "1.2.3": cell.ErrNotNumber, "about 5": cell.ErrNotNumber, "5 kg": cell.ErrNotNumber,
	} {
		_, err := cell.Point.Duration(text, time.Second)
		assert.ErrorIs(t, err, want, text)
	}
}

func TestDatesInOrdinarySpellings(t *testing.T) {
	want := time.Date(2026, 3, 14, 13, 5, 0, 0, time.UTC)
	dates := cell.Dates{Order: cell.MonthFirst, Zone: time.UTC} // one reader, so each spelling follows another
	for _, text := range []string{
		"2026-03-14T13:05:00Z", "2026-03-14T14:05:00+01:00", "2026-03-14 08:05:00-05", "2026-03-14 13:05",
		"2026/3/14 13:05:00 UTC", "14/Mar/2026:14:05:00 +0100", "Sat, 14 Mar 2026 13:05:00 GMT", "14-MAR-2026 13:05:00",
		"March 14, 2026 at 1:05 pm", "3/14/2026, 1:05:00\u202fPM", "3/14/26 13:05", "2026-03-14 13:05:00 +0000 UTC",
		"Sat Mar 14 2026 14:05:00 GMT+0100", "2026-03-14T13:05:00,000", "Sat Mar 14 13:05:00 2026", "Sat Mar 14 13:05:00 UTC 2026",
		"Mar 14, 2026 @ 13:05:00.000", "Saturday, March 14, 2026 1:05:00 PM", "14-Mar-26 13:05:00", "20260314T130500Z", "20260314130500",
		"2026-03-14 13:05:00 +0000 UTC m=+1.0001",
		"2026/03/14 - 13:05:00", "260314 13:05:00", "2026-03-14 14:05:00 +0100 CET",
	} {
		got, err := dates.Parse(text)
		require.NoError(t, err, text)
		assert.True(t, want.Equal(got), "%s gave %v", text, got)
	}
	for _, text := range []string{"2026-02-30 10:00", "2026-03-14 13:05 EST", "14/3/2026", "0001-01-01T00:00:00Z", "13:05", "260314", "Mar 14"} {
		_, err := dates.Parse(text)
		assert.Error(t, err, text)
	}
}

func TestLocalDatesStayEvenAcrossClockChanges(t *testing.T) {
	zone, err := time.LoadLocation("America/New_York")
	require.NoError(t, err)
	for _, from := range []time.Time{time.Date(2026, 3, 8, 0, 0, 0, 0, zone), time.Date(2026, 11, 1, 0, 0, 0, 0, zone)} {
		for _, step := range []time.Duration{time.Minute, 30 * time.Minute} {
			dates := cell.Dates{Zone: zone}
			for at := from; at.Sub(from) < 5*time.Hour; at = at.Add(step) {
				got, err := dates.Parse(at.Format(time.DateTime))
				require.NoError(t, err)
				require.True(t, at.Equal(got), "every %v: %v was read as %v", step, at, got.In(zone))
			}
		}
	}
}

func TestDatesWithNoYearRunOnIntoTheNext(t *testing.T) {
	var dates cell.Dates
	eve, err := dates.Parse("Dec 31 23:59:59")
	require.NoError(t, err)
	morning, err := dates.Parse("Jan  1 00:00:01")
	require.NoError(t, err)
	assert.Equal(t, 2*time.Second, morning.Sub(eve))
}

// FuzzNumbers holds the hand-written readers to strconv, wherever it accepts the same text.
func FuzzNumbers(f *testing.F) {
	for _, text := range []string{"12", "0.25", "1,234.5", "1e3", "12ms", "0:00:01", "1.2K req/s"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, mark := range []cell.Mark{cell.Point, cell.Comma} {
			d, _ := mark.Duration(text, time.Millisecond)
			n, _, _ := mark.Amount(text)
			require.True(t, d >= 0 && n >= 0)
		}
		got, err := cell.Point.Duration(text, time.Millisecond)
		if want, parseErr := strconv.ParseFloat(text, 64); err == nil && parseErr == nil {
			require.InDelta(t, want*1e6, float64(got), 1+math.Abs(want)*1e-9)
		}
	})
}

// FuzzDates checks that the date before never changes how one is read.
func FuzzDates(f *testing.F) {
	f.Add("2026-03-14T13:05:00Z", "14/Mar/2026:14:05:00 +0100")
	f.Add("3/4/2026 1:05 PM", "Sat, 14 Mar 2026 13:05:00.5 GMT")
	f.Fuzz(func(t *testing.T, before, text string) {
		fresh, used := cell.Dates{Order: cell.DayFirst}, cell.Dates{Order: cell.DayFirst, Zone: time.UTC}
		want, err := fresh.Parse(text)
		_, zoned := cell.Describe(text)
		if name, _ := want.Zone(); err != nil || name != "UTC" && !zoned || want.Year() == time.Now().Year() { // these two do depend on more
			return
		}
		_, _ = used.Parse(before)
		got, err := used.Parse(text)
		require.NoError(t, err)
		require.True(t, want.Equal(got))
	})
}
