package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
)

const recordedSite site = 9999

var leaseName = regexp.MustCompile(`dpfhcp-(dpucluster|vip|namespace)-`)

// recordScript takes the writes that the product makes for one bridge from the API server's audit log.
func (b *bench) recordScript(ctx context.Context) error {
	if b.script != nil {
		return nil
	}
	return b.withProduct(ctx, lab.Options{}, func(l *lab.Lab, _ *lab.Product) error {
		if err := bringUp(ctx, l, recordedSite); err != nil {
			return err
		}
		writes, err := l.Management.Audit.Writes()
		b.script = slices.DeleteFunc(writes, func(write lab.Request) bool {
			return !write.Succeeded() || !strings.Contains(write.URI+write.Body, recordedSite.namespace())
		})
		requests, _ := l.Management.Audit.Requests()
		report("One bridge's requests", "%d writes, and %d requests in all for it and the one that warmed up", len(b.script), len(requests))
		return err
	})
}

// replay is the floor's client: it applies a bridge and sends the recorded writes, with no read and no wait.
func (b *bench) replay(l *lab.Lab) func(context.Context, site) error {
	api := l.Management.Clientset.Discovery().RESTClient()
	methods := map[string]string{"create": http.MethodPost, "update": http.MethodPut, "patch": http.MethodPatch}
	return func(ctx context.Context, s site) error {
		bridge := s.bridge()
		if err := l.Client.Create(ctx, bridge); err != nil {
			return err
		}
		rename := strings.NewReplacer(recordedSite.namespace(), s.namespace(), recordedSite.vip(), s.vip(),
			owner.Of(recordedSite.bridge()).Lineage, owner.Of(bridge).Lineage)
		version := bridge.ResourceVersion
		for _, write := range b.script {
			body := unstructured.Unstructured{}
			if err := json.Unmarshal([]byte(leaseName.ReplaceAllString(rename.Replace(write.Body), s.namespace()+"-$0")), &body.Object); err != nil {
				return err
			}
			body.SetUID("")
			body.SetResourceVersion("")
			path, _, _ := strings.Cut(rename.Replace(write.URI), "?")
			request := api.Verb(methods[write.Verb]).AbsPath(path).SetHeader("Accept", "application/json").SetHeader("Content-Type", "application/json")
			switch write.Verb {
			case "update":
				body.SetResourceVersion(version)
			case "patch":
				request.SetHeader("Content-Type", string(types.MergePatchType))
			}
			encoded, err := json.Marshal(body.Object)
			if err != nil {
				return err
			}
			reply, err := request.Body(encoded).DoRaw(ctx)
			if err != nil {
				return fmt.Errorf("replaying %s: %w: %s", write, err, reply)
			}
			if write.Resource == "dpfhcpbridges" {
				var stored struct {
					Metadata struct{ ResourceVersion string }
				}
				if err := json.Unmarshal(reply, &stored); err != nil {
					return err
				}
				version = stored.Metadata.ResourceVersion
			}
		}
		return nil
	}
}

// withFloor runs a measurement on a warmed-up lab without the product.
func (b *bench) withFloor(ctx context.Context, measure func(*lab.Lab) error) error {
	if err := b.recordScript(ctx); err != nil {
		return err
	}
	return b.withLab(ctx, lab.Options{WithoutAudit: true, WithoutTemporal: true}, func(l *lab.Lab) error {
		if err := prepare(ctx, l, warmSite); err != nil {
			return err
		}
		if _, err := inject(ctx, l, []site{warmSite}, b.replay(l)); err != nil {
			return err
		}
		return measure(l)
	})
}
