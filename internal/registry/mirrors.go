package registry

import (
	"slices"
	"strings"
)

// Mirror names the places that hold copies of a source, which is a host, a namespace, a repository or *.DOMAIN.
type Mirror struct {
	Source  string
	Mirrors []string
}

// locations lists where a repository is looked for, as a node would: the mirrors of the longest source that covers it, and then itself.
func locations(repository string, mirrors []Mirror) []string {
	var found []string
	longest := 0
	for _, mirror := range mirrors {
		rest, covered := below(mirror.Source, repository)
		if !covered || len(mirror.Source) < longest {
			continue
		}
		if len(mirror.Source) > longest {
			found, longest = nil, len(mirror.Source)
		}
		for _, place := range mirror.Mirrors {
			if !slices.Contains(found, place+rest) {
				found = append(found, place+rest)
			}
		}
	}
	if !slices.Contains(found, repository) {
		found = append(found, repository)
	}
	return found
}

// below gives the part of a repository's name that follows a source.
func below(source, repository string) (rest string, covered bool) {
	if domain, wild := strings.CutPrefix(source, "*"); wild {
		host, _, _ := strings.Cut(repository, "/")
		return repository[len(host):], strings.HasSuffix(host, domain)
	}
	rest, covered = strings.CutPrefix(repository, source)
	return rest, covered && (rest == "" || rest[0] == '/')
}
