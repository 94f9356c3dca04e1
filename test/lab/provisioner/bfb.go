package provisioner

import (
	"context"
	"slices"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/standin"
)

// Source is how the download from one URL goes. The zero value succeeds at once.
type Source struct {
	// Failures is how many more downloads fail for good.
	Failures int
	// Slow keeps a download going.
	Slow bool
	// Downloads counts the downloads that have ended, either way.
	Downloads int
}

// SetSource changes how a URL is downloaded, and returns the result.
func (p *Provisioner) SetSource(url string, change func(*Source)) Source {
	source := p.withSource(url, change)
	for _, bfb := range p.bfbs.list() {
		p.loop.Enqueue(work(bfbWork, standin.KeyOf(bfb)))
	}
	return source
}

// Downloads counts the downloads from a URL that have ended.
func (p *Provisioner) Downloads(url string) int { return p.withSource(url, func(*Source) {}).Downloads }

func (p *Provisioner) withSource(url string, use func(*Source)) Source {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.sources[url] == nil {
		p.sources[url] = &Source{}
	}
	use(p.sources[url])
	return *p.sources[url]
}

func phaseOf(o *object) string { return standin.Text(o, "status", "phase") }

func (p *Provisioner) bfbReady(key standin.Key) bool {
	bfb := p.bfbs.get(key)
	return bfb != nil && !deleting(bfb) && phaseOf(bfb) == Ready
}

func (p *Provisioner) reconcileBFB(ctx context.Context, key standin.Key) error {
	bfb := p.bfbs.get(key)
	switch {
	case bfb == nil:
		return nil
	case deleting(bfb):
		named := slices.ContainsFunc(p.sets.list(), func(set *object) bool { return bfbOf(set) == key.Name })
		if !named && !p.dpus.any("bfb", key.Name) {
			return p.bfbs.protect(ctx, bfb, false)
		}
		if phaseOf(bfb) != Deleting {
			return p.bfbs.setStatus(ctx, bfb, fields{"phase": Deleting})
		}
	case !p.bfbs.protects(bfb):
		return p.bfbs.protect(ctx, bfb, true)
	case phaseOf(bfb) == Initializing:
		return p.bfbs.setStatus(ctx, bfb, fields{"phase": "Downloading"})
	case phaseOf(bfb) == "Downloading":
		return p.download(ctx, bfb)
	}
	return nil
}

func (p *Provisioner) download(ctx context.Context, bfb *object) error {
	var status fields
	p.withSource(standin.Text(bfb, "spec", "url"), func(source *Source) {
		switch {
		case source.Slow:
			return
		case source.Failures > 0:
			source.Failures--
			status = fields{"phase": Error, "conditions": condition(bfb, "Downloaded", false, "Failure", "failed to download: 404 Not Found")}
		default:
			status = fields{"phase": Ready, "fileName": bfb.GetName() + ".bfb", "conditions": condition(bfb, "Downloaded", true, "Success", "")}
		}
		source.Downloads++
	})
	if status == nil {
		return nil
	}
	return p.bfbs.setStatus(ctx, bfb, status)
}
