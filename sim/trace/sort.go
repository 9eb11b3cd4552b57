package trace

import (
	"cmp"
	"slices"
	"sort"
)

// sortTasks sorts by arrival, and moves recorded in step unless it is nil. Ties keep their order.
func sortTasks(tasks []Task, recorded []Recorded) {
	if slices.IsSortedFunc(tasks, byArrival) {
		return
	}
	s := sorter{tasks, recorded, make([]int32, len(tasks))}
	for i := range s.places {
		s.places[i] = int32(i)
	}
	sort.Sort(&s)
}

func byArrival(a, b Task) int { return cmp.Compare(a.Arrival, b.Arrival) }

// A sorter breaks ties by each task's first place, since [sort.Stable] takes several times as long.
type sorter struct {
	tasks    []Task
	recorded []Recorded
	places   []int32
}

func (s *sorter) Len() int { return len(s.tasks) }

func (s *sorter) Less(i, j int) bool {
	a, b := s.tasks[i].Arrival, s.tasks[j].Arrival
	return a < b || a == b && s.places[i] < s.places[j]
}

func (s *sorter) Swap(i, j int) {
	s.tasks[i], s.tasks[j] = s.tasks[j], s.tasks[i]
	s.places[i], s.places[j] = s.places[j], s.places[i]
	if s.recorded != nil {
		s.recorded[i], s.recorded[j] = s.recorded[j], s.recorded[i]
	}
}
