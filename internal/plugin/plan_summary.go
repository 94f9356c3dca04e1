package plugin

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
)

// PlanOptions say what a plan shows, and what makes it fail.
type PlanOptions struct {
	// ProblemsOnly keeps the problems, the disruptions, and what could not be checked.
	ProblemsOnly     bool
	FailOnDisruption bool
}

const (
	disruptionSubject = "Disruption"
	reasonRenamed     = "Renamed"
)

// fates name, in a plan's totals, what becomes of a file's objects.
var fates = map[view.State]string{view.Create: "new", view.Change: "edited", view.Keep: "unchanged", view.Pending: "unchecked", view.Warning: "unchecked"}

// disruption tells of something that what runs on the DPUs, or on their servers, would notice.
func disruption(reason, format string, args ...any) view.Line {
	line := view.Say(view.Warning, disruptionSubject, format, args...)
	line.Reason = reason
	return line
}

func isDisruption(line view.Line) bool { return line.Subject == disruptionSubject }

func countDisruptions(lines []view.Line) (count int) {
	for _, line := range lines {
		if count += countDisruptions(line.Items); isDisruption(line) {
			count++
		}
	}
	return count
}

func conclude(report *view.Report, options PlanOptions) *view.Report {
	repeats := sayOnce(report.Items)
	var totals []string
	for _, fate := range []string{"new", "edited", "unchanged", "unchecked", "deleted"} {
		if count := report.Totals[fate]; count > 0 {
			totals = append(totals, fmt.Sprint(count, " ", fate))
		}
	}
	problems, disruptions := view.Count(view.Failed, report.Items...)-repeats, countDisruptions(report.Items)
	report.Totals["problems"], report.Totals["disruptions"], report.Result = problems, disruptions, view.Judge(report.Items...)

	found := "No problem found"
	switch {
	case problems > 0 && disruptions > 0:
		found = view.Plural(problems, "problem") + " found, and " + view.Plural(disruptions, "disruption")
	case problems > 0:
		found = view.Plural(problems, "problem") + " found"
	case disruptions > 0:
		found = view.Plural(disruptions, "disruption") + ", and nothing in the way"
	}
	if report.Result == view.Incomplete {
		found += ", but not everything could be checked"
	}
	report.Summary = fmt.Sprintf("Objects: %s. %s. Nothing was written.", strings.Join(totals, ", "), found)
	if options.FailOnDisruption && disruptions > 0 {
		report.Result = view.No
	}
	if options.ProblemsOnly {
		report.Items = troubles(report.Items)
	}
	return report
}

// sayOnce leaves each problem with the first object that has it. A hundred hosts that lack one Secret are one problem.
func sayOnce(objects []view.Line) (repeats int) {
	type telling struct {
		line   *view.Line
		by     string
		others int
	}
	told := map[string]*telling{}
	for i := range objects {
		object := &objects[i]
		var own []string
		object.Items = slices.DeleteFunc(object.Items, func(line view.Line) bool {
			again := line.State == view.Failed && slices.Contains(own, line.Message)
			own = append(own, line.Message)
			return again
		})
		for j := range object.Items {
			line := &object.Items[j]
			// A fault in a document's own fields has to be mended in each.
			if line.State != view.Failed || line.Reason == reasonInvalid {
				continue
			}
			if first := told[line.Message]; first == nil {
				told[line.Message] = &telling{line: line, by: object.Subject}
			} else {
				first.others++
				repeats++
				line.Message = "As for " + first.by + "."
			}
		}
	}
	for _, first := range told {
		if first.others > 0 {
			first.line.Message += fmt.Sprintf(" The same holds for %s.", view.Plural(first.others, "other object"))
		}
	}
	return repeats
}

func troubles(lines []view.Line) (kept []view.Line) {
	for _, line := range lines {
		if line.Items = troubles(line.Items); len(line.Items) > 0 || line.State == view.Failed || line.State == view.Unknown || isDisruption(line) {
			kept = append(kept, line)
		}
	}
	return kept
}
