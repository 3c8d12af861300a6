package scene

import (
	"container/list"
	"time"
)

const defaultCheckEvery = 16

// An Updater takes turns among many minor objects, for a limited time in each frame. The zero value is ready to use.
type Updater struct {
	// Now defaults to [time.Now].
	Now func() time.Time
	// CheckEvery is how many tasks run between looks at the clock, and so the most by which a Run can overrun.
	// It defaults to 16.
	CheckEvery int

	queue list.List // longest wait first
	runs  uint64
}

// A Task is one object's place in an Updater.
type Task struct {
	update  func(waited time.Duration)
	updater *Updater
	place   *list.Element
	lastRun uint64
	since   time.Time
}

// Add puts a task at the back of the queue, in constant time. If a Run is under way, it waits for the next.
// update is told the time from the start of its last Run, or from Add, to the start of this one.
func (u *Updater) Add(update func(waited time.Duration)) *Task {
	t := &Task{update: update, updater: u, lastRun: u.runs, since: u.now()}
	t.place = u.queue.PushBack(t)
	return t
}

// Remove ends a task, in constant time. Any task may call it, on itself too. A second call does nothing.
func (t *Task) Remove() { t.updater.queue.Remove(t.place) }

// Len counts the tasks.
func (u *Updater) Len() int { return u.queue.Len() }

// Run resumes where the last Run stopped, and works until the budget is spent or every task has run once. However
// small the budget, CheckEvery tasks get their turn, so none starves. It returns how many ran.
func (u *Updater) Run(budget time.Duration) (ran int) {
	start, every := u.now(), u.CheckEvery
	if every <= 0 {
		every = defaultCheckEvery
	}
	u.runs++
	for next := u.queue.Front(); next != nil; next = u.queue.Front() {
		t := next.Value.(*Task)
		if t.lastRun == u.runs {
			break
		}
		waited := start.Sub(t.since)
		t.lastRun, t.since = u.runs, start
		u.queue.MoveToBack(next)
		t.update(waited)
		ran++
		if ran%every == 0 && u.now().Sub(start) >= budget {
			break
		}
	}
	return ran
}

func (u *Updater) now() time.Time {
	if u.Now == nil {
		return time.Now()
	}
	return u.Now()
}
