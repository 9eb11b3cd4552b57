package sim

import (
	"math/rand/v2"
	"time"

	"github.com/tidepool/tidepool/internal/deque"
	"github.com/tidepool/tidepool/sim/trace"
)

// A try is one submission of a task.
type try struct {
	task    int32 // its index in the trace
	replica int32
	retries int32 // before this try
}

// A source hands the trace's tasks to the replicas.
type source struct {
	tasks    []trace.Task
	taken    int
	next     time.Duration // when the next task arrives
	replicas int
	random   *rand.Rand

	closedLoop bool
	free       deque.Deque[int32] // the replica of each caller that has no task out
	retries    deque.Deque[try]   // all due now
	tries      int                // taken, retries included
}

func newSource(tasks []trace.Task, model Model, random *rand.Rand) source {
	s := source{tasks: tasks, replicas: model.Replicas, random: random, closedLoop: model.Callers > 0}
	for caller := range min(model.Callers, len(tasks)) {
		s.free.PushBack(int32(caller % model.Replicas))
	}
	s.plan(0)
	return s
}

// take returns the try that is due.
func (s *source) take() try {
	defer s.plan(s.next)
	s.tries++
	if s.retries.Len() > 0 {
		return s.retries.PopFront()
	}
	t := try{task: int32(s.taken)}
	s.taken++
	switch {
	case s.closedLoop:
		t.replica = s.free.PopFront()
	case s.replicas > 1:
		t.replica = int32(s.random.IntN(s.replicas))
	}
	return t
}

func (s *source) retry(now time.Duration, t try) {
	t.retries++
	s.retries.PushBack(t)
	s.plan(now)
}

func (s *source) callerReturned(now time.Duration, replica int32) {
	if s.closedLoop {
		s.free.PushBack(replica)
		s.plan(now)
	}
}

func (s *source) plan(now time.Duration) {
	switch {
	case s.retries.Len() > 0:
		s.next = now
	case s.taken == len(s.tasks), s.closedLoop && s.free.Len() == 0:
		s.next = never
	case s.closedLoop:
		s.next = now
	default:
		s.next = max(now, s.tasks[s.taken].Arrival)
	}
}
