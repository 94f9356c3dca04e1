// Package view holds what the plugin has to say, and prints it for people or for programs.
package view

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"
)

// State says how one line of a report stands.
type State string

// The states. The last four are for what a plan would do.
const (
	OK      State = "OK"
	Working State = "Working"
	Pending State = "Pending"
	Warning State = "Warning"
	Failed  State = "Failed"
	// Unknown marks what could not be read.
	Unknown State = "Unknown"

	Create State = "Create"
	Change State = "Change"
	Delete State = "Delete"
	Keep   State = "Keep"
)

// Line is one finding, and those that belong to it.
type Line struct {
	State   State  `json:"state"`
	Subject string `json:"subject"`
	// Reason is a condition's reason, or the rule that holds a CSR.
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	Items   []Line `json:"items,omitempty"`
}

// Say makes a line.
func Say(state State, subject, format string, args ...any) Line {
	return Line{State: state, Subject: subject, Message: fmt.Sprintf(format, args...)}
}

// Add puts lines under this one.
func (l *Line) Add(items ...Line) { l.Items = append(l.Items, items...) }

// Count counts the lines in a state that have nothing in that state under them.
func Count(state State, lines ...Line) int {
	count := 0
	for _, line := range lines {
		below := Count(state, line.Items...)
		if below == 0 && line.State == state {
			below = 1
		}
		count += below
	}
	return count
}

// Worst gives the gravest state among some lines, which is OK if there are none.
func Worst(lines ...Line) State {
	for _, state := range []State{Failed, Warning, Unknown, Working} {
		if Count(state, lines...) > 0 {
			return state
		}
	}
	return OK
}

// Move is something for a person to do.
type Move struct {
	Advice  string `json:"advice"`
	Command string `json:"command,omitempty"`
}

// Result sums a report up. It decides the exit code.
type Result string

// The results.
const (
	Yes      Result = "Yes"
	No       Result = "No"
	TimedOut Result = "TimedOut"
	// Incomplete has found nothing wrong, but could not read everything.
	Incomplete Result = "Incomplete"
)

// Report is a command's answer.
type Report struct {
	Result  Result `json:"result"`
	Summary string `json:"summary,omitempty"`
	// Reason is that of the resource's Ready condition, where the summary is about one that is not Ready.
	Reason string `json:"reason,omitempty"`
	Items  []Line `json:"items,omitempty"`
	Next   []Move `json:"next,omitempty"`
	// Totals count what a plan has found.
	Totals map[string]int `json:"totals,omitempty"`
	// Rows are those of a list, for programs. For people, Table then stands in place of Items.
	Rows  any    `json:"rows,omitempty"`
	Table *Table `json:"-"`
	// Workflow is the Temporal workflow's URL, or else its ID.
	Workflow string `json:"workflow,omitempty"`
}

// Answer makes a report of one sentence.
func Answer(result Result, format string, args ...any) *Report {
	return &Report{Result: result, Summary: fmt.Sprintf(format, args...)}
}

// Judge gives the result of a list of checks.
func Judge(lines ...Line) Result {
	switch {
	case Count(Failed, lines...) > 0:
		return No
	case Count(Unknown, lines...) > 0:
		return Incomplete
	}
	return Yes
}

// Span writes a length of time as kubectl does, and a short one more finely.
func Span(length time.Duration) string {
	switch length = max(length, 0); {
	case length < time.Second:
		return fmt.Sprintf("%dms", length.Milliseconds())
	case length < 10*time.Second:
		return fmt.Sprintf("%.1fs", length.Seconds())
	}
	return duration.HumanDuration(length)
}

// Plural counts things whose plural takes an s.
func Plural[N int | int32](count N, thing string) string {
	if count == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", count, thing)
}
