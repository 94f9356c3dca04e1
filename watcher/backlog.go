package watcher

import "time"

// backlog estimates how long a signal takes to be answered. While that is long, the workers are behind,
// and further signals and checks would only add to their queue.
type backlog struct {
	latency  time.Duration
	measured time.Time
}

// note adds a sample to a moving average. One alone raises that little: it may be of a signal that another replica had answered.
func (b *backlog) note(sample time.Duration, now time.Time) {
	before := b.estimate(now)
	b.latency, b.measured = before+(min(sample, 4*before+400*time.Millisecond)-before)/4, now
}

// estimate fades while no sample comes.
func (b *backlog) estimate(now time.Time) time.Duration {
	return max(0, b.latency-now.Sub(b.measured)/8)
}

// allowance is how long an answer may take now.
func (b *backlog) allowance(now time.Time) time.Duration { return 3 * b.estimate(now) }
