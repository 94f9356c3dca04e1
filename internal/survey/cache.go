package survey

import (
	"context"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/feed"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metallb"
)

// Cache answers Lists from watches, and live while those are not keeping up.
type Cache struct {
	PoolTable *feed.Table[metallb.Pool]
	DPUTable  *feed.Table[dpf.DPU]
	live      LiveLists
}

// NewCache makes the tables. The caller runs them.
func NewCache(source *feed.Source, client *kube.Client, metalLBNamespace string) *Cache {
	return &Cache{
		PoolTable: feed.NewTable(source, kube.Pool, metalLBNamespace, metallb.ViewPool),
		DPUTable:  feed.NewTable(source, kube.DPU, "", dpf.ViewDPU),
		live:      LiveLists{Client: client},
	}
}

// Pools lists the IPAddressPools.
func (c *Cache) Pools(ctx context.Context, namespace string) ([]metallb.Pool, error) {
	if !c.PoolTable.Current() {
		return c.live.Pools(ctx, namespace)
	}
	return c.PoolTable.In(namespace), nil
}

// DPUs lists the DPUs.
func (c *Cache) DPUs(ctx context.Context, namespace string) ([]dpf.DPU, error) {
	if !c.DPUTable.Current() {
		return c.live.DPUs(ctx, namespace)
	}
	return c.DPUTable.In(namespace), nil
}
