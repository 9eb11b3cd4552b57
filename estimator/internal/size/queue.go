package size

import "math"

const (
	// absorbedShare is how soon the running workers must clear a queue, as a share of the
	// lead, for it to get no workers of its own. A longer one may be the start of a surge.
	absorbedShare = 0.1
	// doubtDeviations is how far below its measure the load behind a queue is taken to be, since it rests on few tasks.
	doubtDeviations = 2
	// catchUpLoads is the most workers to ask for, in multiples of that load. More would clear the queue little sooner.
	catchUpLoads = 2
	// batchRatio is the most by which that load is taken to exceed the latest sample's.
	batchRatio = 1.5
)

// A queue plans for the tasks that wait.
//
// A short one is gone long before a new worker is ready. One that grows will do so for a whole
// delay, and asking for a worker as each task joins it leaves the pool behind for about as long
// again. So the workers for the queue to come are asked for at once.
type queue struct {
	throughput    float64 // over the last delay, so that it falls if tasks hang
	seconds, work float64 // since the queue formed; the work is in worker-seconds

	absorbed float64 // waiting tasks that need no new worker
	workers  float64 // that it takes to catch up
}

func (q *queue) update(s *step) {
	q.throughput = s.Throughput() + (q.throughput-s.Throughput())*fade(s.seconds, s.delay)
	q.absorbed, q.workers = absorbedShare*q.throughput*s.lead, 0
	if s.Queued == 0 || s.Limited() || s.onDemand() {
		q.seconds, q.work = 0, 0
		return
	}
	first := q.seconds == 0
	q.seconds, q.work = q.seconds+s.seconds, q.work+s.load*s.seconds
	if first { // it may be one batch, which will not grow
		return
	}
	load := clamp(q.work/q.seconds, 0, batchRatio*s.load)
	load -= doubtDeviations * math.Sqrt(load*s.taskLength/q.seconds)
	if lacking := load - float64(s.Busy); lacking > 0 && q.seconds <= s.delay {
		q.workers = min(catchUpLoads*load, float64(s.Demand())+lacking/s.taskLength*(s.delay-q.seconds))
	}
}
