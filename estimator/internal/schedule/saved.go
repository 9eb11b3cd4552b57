package schedule

import (
	"errors"
	"math"
	"slices"
)

// Saved is what a [Learner] keeps across a restart. Its JSON is part of a stored format.
type Saved struct {
	Clumping    float64        `json:"clumping"`
	Unexplained []surge        `json:"strays"`
	Patterns    []savedPattern `json:"patterns"`
}

type savedPattern struct {
	Period float64 `json:"period"`
	Origin float64 `json:"origin"`
	Due    float64 `json:"due"`
	Surges []surge `json:"surges"`

	Came    float64 `json:"came"`
	Times   float64 `json:"times"`
	Overall streak  `json:"overall"`
	ByDay   []byte  `json:"by_day"`
	ByWeek  []byte  `json:"by_week"`
}

// Save returns a copy of what was learnt.
func (l *Learner) Save() *Saved {
	saved := &Saved{Clumping: l.detector.clumping, Unexplained: slices.Clone(l.unexplained)}
	for _, p := range l.patterns { // p is a copy
		saved.Patterns = append(saved.Patterns, savedPattern{
			Period: p.period, Origin: p.origin, Due: p.due, Surges: p.surges[:p.count],
			Came: p.came, Times: p.times, Overall: p.overall, ByDay: p.byDay[:], ByWeek: p.byWeek[:],
		})
	}
	return saved
}

// Restore returns a learner that goes on from saved.
func Restore(saved *Saved) (*Learner, error) {
	if saved.Clumping <= -1 || len(saved.Unexplained) > mostUnexplained || len(saved.Patterns) > mostPatterns || !possible(saved.Unexplained) {
		return nil, errImpossible
	}
	l := New()
	l.detector.clumping, l.unexplained = saved.Clumping, append(l.unexplained, saved.Unexplained...)
	for _, s := range saved.Patterns {
		p := l.newPattern()
		*p = pattern{period: s.Period, origin: s.Origin, due: s.Due, attendance: attendance{came: s.Came, times: s.Times, overall: s.Overall}}
		p.count = copy(p.surges[:], s.Surges)
		copy(p.byDay[:], s.ByDay)
		copy(p.byWeek[:], s.ByWeek)
		if p.count == 0 || !possible(s.Surges) || s.Period < shortestPeriod || s.Period > 2*week ||
			!isTime(s.Origin) || !isTime(s.Due) || s.Came < 0 || s.Came > s.Times {
			return nil, errImpossible
		}
	}
	return l, nil
}

const shortestPeriod = 0.001

var errImpossible = errors.New("its schedule has impossible figures")

func isTime(seconds float64) bool { return math.Abs(seconds) < 1e12 }

func possible(surges []surge) bool {
	return !slices.ContainsFunc(surges, func(s surge) bool {
		return !isTime(s.Start) || s.Base < 0 || s.Height <= 0 || s.Base+s.Height > math.MaxInt64 || s.Slope <= 0 || s.Climb < 0 || s.Length < 0
	})
}
