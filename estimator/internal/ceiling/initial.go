package ceiling

import "github.com/tidepool/tidepool/window"

// initialPatience is how many seconds the user's initial limit stands while nothing at all ends.
const initialPatience = 10

// stepInitial keeps the user's limit until it has held back enough tasks to measure them.
func (f *Finder) stepInitial(s *window.Sample) move {
	t := &f.trial
	if !holdsBack(s) || s.Limit != f.limit {
		return move{}
	}
	switch t.add(s); {
	case f.ripe():
		f.pace.restart(t)
		return f.compare(spread*float64(f.limit), s)
	case t.Completions == 0 && t.held >= initialPatience:
		return move{Initial, 2 * float64(f.limit)}
	}
	return move{}
}
