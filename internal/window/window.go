// Package window says whether a maintenance window is open, and when the next one is.
package window

import (
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // The image has no zone files.

	"github.com/robfig/cron/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// lookAhead bounds the search for the end of windows that overlap, which may never come.
const lookAhead = time.Hour

// Standing is how some windows stand at one moment. The zero value is that of none, which hold nothing.
type Standing struct {
	// Next is when one opens. It is nil while one is open.
	Next *metav1.Time
	// Lasts is how long this standing holds at least, or zero for ever.
	Lasts time.Duration
	// Invalid tells of the windows that cannot be read. While there is one, none opens.
	Invalid *resource.Problem
}

// Closed says that nothing disruptive may begin.
func (s Standing) Closed() bool { return s.Next != nil || s.Invalid != nil }

// Hold gives nil unless it is Closed. what is the subject of its sentence.
func (s Standing) Hold(what string) *resource.Problem {
	if s.Next == nil {
		return s.Invalid
	}
	return resource.Transient(v1alpha1.ReasonOutsideMaintenanceWindow,
		"%s waits for the next maintenance window, which opens at %s. To begin sooner, change spec.maintenanceWindows.", what, s.Next.UTC().Format(time.RFC3339))
}

// At gives the standing of a resource's windows.
func At(owner v1alpha1.Resource, windows []v1alpha1.MaintenanceWindow, now time.Time) (standing Standing) {
	var opens, closes time.Time
	for i, window := range windows {
		schedule, err := parse(window, now)
		if err != nil {
			standing.Invalid = resource.Join(standing.Invalid, resource.Blocked(v1alpha1.ReasonMaintenanceWindowInvalid,
				"In spec.maintenanceWindows[%d] of %s, %s.", i, resource.Describe(owner), err))
			continue
		}
		if next := schedule.Next(now); opens.IsZero() || next.Before(opens) {
			opens = next
		}
		if end := openUntil(schedule, window.Duration.Duration, now); end.After(closes) {
			closes = end
		}
	}
	switch {
	case len(windows) == 0 || standing.Invalid != nil:
	case closes.After(now):
		standing.Lasts = closes.Sub(now)
	default:
		standing.Next, standing.Lasts = &metav1.Time{Time: opens.UTC()}, opens.Sub(now)
	}
	return standing
}

// openUntil gives now itself for a window that is closed.
func openUntil(schedule cron.Schedule, length time.Duration, now time.Time) time.Time {
	end := now
	for end.Sub(now) < lookAhead {
		opened := schedule.Next(end.Add(-length))
		if opened.IsZero() || opened.After(end) {
			break
		}
		end = opened.Add(length)
	}
	return end
}

func parse(window v1alpha1.MaintenanceWindow, now time.Time) (cron.Schedule, error) {
	const example = "write cron's five fields, with Sunday as 0, such as \"0 22 * * sat\""
	zone, err := time.LoadLocation(window.TimeZone)
	if err != nil || zone == time.Local {
		return nil, fmt.Errorf("the timeZone %q is unknown; use a name of the IANA database, such as Europe/Berlin", window.TimeZone)
	}
	if strings.Contains(window.Schedule, "=") {
		return nil, fmt.Errorf("the schedule %q names a zone; move that to timeZone", window.Schedule)
	}
	parsed, err := cron.ParseStandard(strings.TrimSpace(window.Schedule))
	if err != nil {
		return nil, fmt.Errorf("the schedule %q cannot be read (%s); %s", window.Schedule, err, example)
	}
	schedule, fixed := parsed.(*cron.SpecSchedule)
	if !fixed {
		return nil, fmt.Errorf("the schedule %q has no fixed times; %s", window.Schedule, example)
	}
	// The library would look for a minute that is in no list for five years, one by one.
	if schedule.Location = zone; schedule.Minute == 0 || schedule.Hour == 0 || schedule.Next(now).IsZero() {
		return nil, fmt.Errorf("the schedule %q never comes; %s", window.Schedule, example)
	}
	return schedule, nil
}
