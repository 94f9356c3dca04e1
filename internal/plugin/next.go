package plugin

import (
	"slices"
	"strings"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
)

// nextMoves says what a person should do about a resource. Its messages name the fault; this adds the command.
func (s *Session) nextMoves(r *instance) []view.Move {
	suggest := func(advice string, words ...string) []view.Move {
		return []view.Move{s.suggest(advice, r.Key.Namespace, words...)}
	}
	follow := []string{"wait", r.word()}
	if r.deleting() {
		follow = append(follow, "--for=delete")
	}

	switch reason, own := r.reason(), r.Kind.Handler.nextMoves(s, r); {
	case r.unattended():
		return []view.Move{s.suggest("Nothing moves until Temporal runs the workflow again. Check the installation:", "", "doctor")}
	case !r.current():
		return []view.Move{s.suggest("If that lasts, check that the operator runs:", "", "doctor")}
	case reason == v1alpha1.ReasonDeletionProtected:
		return []view.Move{
			s.suggest("See what the deletion would remove:", r.Key.Namespace, "plan", "--delete", r.word()),
			s.confirmDelete("To let it go on:", r),
		}
	case own != nil:
		return own
	case r.ready():
		return nil
	case reason == v1alpha1.ReasonAborted:
		return suggest("To go on from the step that is held:", "retry", r.word())
	case r.failing():
		return suggest("The step is tried again by itself. To skip the back-off once the cause is fixed:", "retry", r.word())
	case r.stalled() && slices.Contains(r.Kind.Handler.traits().needsRetry, reason):
		return suggest("Fix the cause, then:", "retry", r.word())
	case r.stalled():
		return suggest("Fix what is marked ✗. The "+r.Kind.noun()+" then goes on by itself; to follow it:", follow...)
	}
	return suggest(nothingToDo, follow...)
}

func (s *Session) confirmDelete(advice string, r *instance) view.Move {
	return view.Move{Advice: advice, Command: s.kubectl(r.Key.Namespace, "annotate", "--overwrite", strings.ToLower(r.Kind.name()), r.Key.Name,
		v1alpha1.AnnotationConfirmDelete+"="+string(r.object.GetUID()))}
}

const nothingToDo = "Nothing to do yet. To follow it:"

// distinct drops repeated moves, and the advice to do nothing if a part needs something done.
func distinct(moves []view.Move) (kept []view.Move) {
	for _, move := range moves {
		if !slices.Contains(kept, move) && (move.Advice != nothingToDo || len(moves) == 1) {
			kept = append(kept, move)
		}
	}
	return kept
}
