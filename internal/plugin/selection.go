package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// atOnce is how many resources are waited for side by side.
const atOnce = 16

// Selection chooses resources as kubectl does: by name, by label, or all of a namespace or of the cluster.
type Selection struct {
	Names []string
	// Labels is a label selector.
	Labels        string
	AllNamespaces bool
	// Kind is that of bare names, and of what labels select. Empty is the first of Allowed.
	Kind string
	// Allowed are the kinds that the command takes. Empty is all.
	Allowed []Handler
}

// single says that one resource is named, and no list is asked for.
func (sel Selection) single() bool {
	return len(sel.Names) == 1 && sel.Labels == "" && !sel.AllNamespaces
}

func (s *Session) namespaceOf(sel Selection) string {
	if sel.AllNamespaces {
		return ""
	}
	return s.Namespace
}

// kindOf gives the kind of a selection's bare names.
func (s *Session) kindOf(sel Selection) (*Kind, error) {
	allowed := s.handledBy(sel.Allowed...)
	if sel.Kind == "" {
		return allowed[0], nil
	}
	target, err := s.Target(sel.Kind+"/any", sel.Allowed...)
	if err != nil {
		return nil, fmt.Errorf("--kind takes %s, not %.40q", enumerate(allowed, (*Kind).noun, "or"), sel.Kind)
	}
	return target.Kind, nil
}

// matching lists the resources of a kind that have a selection's labels.
func (s *Session) matching(ctx context.Context, sel Selection, kind *Kind) ([]*instance, error) {
	selector, err := labels.Parse(sel.Labels)
	if err != nil {
		return nil, fmt.Errorf("-l %.80q is no label selector, such as site=east or 'rack in (1,2)'", sel.Labels)
	}
	return s.list(ctx, kind, s.namespaceOf(sel), client.MatchingLabelsSelector{Selector: selector})
}

// choose gives what a selection stands for. Only a resource that was named in one namespace has yet to be read, and so may not exist.
func (s *Session) choose(ctx context.Context, sel Selection) (named []Target, listed []*instance, _ error) {
	kind, err := s.kindOf(sel)
	switch {
	case err != nil:
		return nil, nil, err
	case len(sel.Names) == 0:
		listed, err = s.matching(ctx, sel, kind)
		return nil, listed, err
	case sel.Labels != "":
		return nil, nil, errors.New("give either names or -l")
	}
	lists := map[*Kind][]*instance{}
	for _, name := range sel.Names {
		if !strings.Contains(name, "/") {
			name = kind.noun() + "/" + name
		}
		target, err := s.Target(name, sel.Allowed...)
		if err != nil {
			return nil, nil, err
		}
		if !sel.AllNamespaces {
			if !slices.Contains(named, target) {
				named = append(named, target)
			}
			continue
		}
		if lists[target.Kind] == nil {
			if lists[target.Kind], err = s.list(ctx, target.Kind, ""); err != nil {
				return nil, nil, err
			}
		}
		found := slices.DeleteFunc(slices.Clone(lists[target.Kind]), func(r *instance) bool { return r.Key.Name != target.Key.Name })
		if len(found) == 0 {
			return nil, nil, fmt.Errorf("no namespace has a %s called %s", target.Kind.noun(), target.Key.Name)
		}
		listed = append(listed, slices.DeleteFunc(found, func(r *instance) bool { return slices.Contains(listed, r) })...)
	}
	return named, listed, nil
}

// all reads what a selection stands for. A name that does not exist is an error, before anything is done about the others.
func (s *Session) all(ctx context.Context, sel Selection) ([]*instance, error) {
	named, listed, err := s.choose(ctx, sel)
	for _, target := range named {
		r, err := s.get(ctx, target)
		if err != nil {
			return nil, err
		}
		listed = append(listed, r)
	}
	return listed, err
}

// nothing is the answer when a selection is empty.
func (s *Session) nothing(sel Selection, result view.Result) *view.Report {
	kind, _ := s.kindOf(sel) // It has been chosen from.
	where, which := "The cluster", ""
	if !sel.AllNamespaces && resource.Namespaced(kind.Object) {
		where = "Namespace " + s.Namespace
	}
	if sel.Labels != "" {
		which = fmt.Sprintf(" that matches %q", sel.Labels)
	}
	return view.Answer(result, "%s has no %s%s.", where, kind.noun(), which)
}

// each asks one question of many resources, within one timeout unless that is 0, and sums the answers up. goal completes "3 of 4".
func (s *Session) each(ctx context.Context, targets []Target, limit int, timeout time.Duration, goal string, ask func(*Session, Target, time.Duration) (*view.Report, error)) (*view.Report, error) {
	s.operator(ctx)
	deadline, answers := time.Now().Add(timeout), make([]*view.Report, len(targets))
	var asking errgroup.Group
	asking.SetLimit(limit)
	for i, target := range targets {
		asking.Go(func() (err error) {
			session, left := *s, timeout
			session.Progress = func(line view.Line) {
				line.Subject = target.path() + " " + line.Subject
				s.Progress(line)
			}
			if timeout > 0 {
				left = max(time.Until(deadline).Round(time.Second), time.Second)
			}
			if answers[i], err = ask(&session, target, left); err != nil {
				answers[i] = view.Answer(view.No, "%s", sentence(brief(err)))
			}
			return nil
		})
	}
	_ = asking.Wait() // Each error is in its answer.

	report, met := &view.Report{Result: view.Yes}, 0
	states := map[view.Result]view.State{view.Yes: view.OK, view.No: view.Failed, view.TimedOut: view.Working, view.Incomplete: view.Unknown}
	for i, answer := range answers {
		message := strings.Replace(answer.Summary, targets[i].String(), "It", 1)
		report.Items = append(report.Items, view.Line{State: states[answer.Result], Subject: targets[i].path(), Message: message})
		if answer.Result == view.Yes {
			met++
		} else if report.Result != view.No {
			report.Result, report.Reason, report.Next = answer.Result, cmp.Or(answer.Reason, report.Reason), answer.Next
		}
	}
	report.Summary = fmt.Sprintf("%d of %d %s.", met, len(targets), goal)
	return report, ctx.Err()
}

// WaitAll is Wait for a selection.
func (s *Session) WaitAll(ctx context.Context, sel Selection, options WaitOptions) (*view.Report, error) {
	targets, listed, err := s.choose(ctx, sel)
	if err == nil && !options.Deletion && len(targets) > 1 {
		_, err = s.all(ctx, sel)
	}
	for _, r := range listed {
		targets = append(targets, r.Target)
	}
	goal, ifNone := "Ready", view.No
	if options.Deletion {
		goal, ifNone = "gone", view.Yes
	}
	switch {
	case err != nil:
		return nil, err
	case sel.single():
		return s.Wait(ctx, targets[0], options)
	case len(targets) == 0:
		return s.nothing(sel, ifNone), nil
	}
	return s.each(ctx, targets, atOnce, options.Timeout, goal, func(s *Session, target Target, left time.Duration) (*view.Report, error) {
		return s.Wait(ctx, target, WaitOptions{Deletion: options.Deletion, Timeout: left, Patience: options.Patience})
	})
}

// SendAll makes a request of each resource of a selection.
func (q Request) SendAll(ctx context.Context, sel Selection, send func(Request, context.Context) (*view.Report, error)) (*view.Report, error) {
	chosen, err := q.all(ctx, sel)
	if err != nil {
		return nil, err
	}
	var targets []Target
	for i, r := range chosen {
		namesake := slices.IndexFunc(chosen[:i], func(other *instance) bool { return other.Kind == r.Kind && other.Key.Name == r.Key.Name })
		if namesake >= 0 && len(sel.Names) > 0 {
			return nil, fmt.Errorf("both %s and %s have that name; give one's namespace with -n", chosen[namesake], r)
		}
		targets = append(targets, r.Target)
	}
	switch q.byName = len(sel.Names) > 0; {
	case sel.single():
		q.Target = targets[0]
		return send(q, ctx)
	case len(targets) == 0:
		return q.nothing(sel, view.No), nil
	}
	if !q.byName && sel.Labels == "" {
		if err := q.Confirm(fmt.Sprintf("This acts on every %s of the cluster, %d in all.", chosen[0].Kind.noun(), len(chosen))); err != nil {
			return nil, err
		}
	}
	// A pause must not wait for the answers to others.
	return q.each(ctx, targets, len(targets), q.Timeout, "acknowledged", func(s *Session, target Target, left time.Duration) (*view.Report, error) {
		one := q
		one.Session, one.Target, one.Timeout = s, target, left
		return send(one, ctx)
	})
}
