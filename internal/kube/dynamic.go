package kube

import (
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// NewDynamic makes a dynamic client that parses each object once. The stock one goes over it three times.
func NewDynamic(config *rest.Config) (dynamic.Interface, error) {
	config = dynamic.ConfigFor(config)
	config.NegotiatedSerializer = onePassCodecs{config.NegotiatedSerializer}
	client, err := rest.UnversionedRESTClientFor(config)
	if err != nil {
		return nil, err
	}
	return dynamic.New(client), nil
}

type onePassCodecs struct{ runtime.NegotiatedSerializer }

func (c onePassCodecs) DecoderToVersion(decoder runtime.Decoder, version runtime.GroupVersioner) runtime.Decoder {
	return onePassDecoder{stock: c.NegotiatedSerializer.DecoderToVersion(decoder, version)}
}

// onePassDecoder leaves lists, errors and whatever it cannot read to the stock decoder.
type onePassDecoder struct{ stock runtime.Decoder }

func (d onePassDecoder) Decode(data []byte, defaults *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	object, wanted := into.(*Object)
	if into == nil {
		object, wanted = &Object{}, true
	}
	var parsed Object
	if !wanted || json.Unmarshal(data, &parsed.Object) != nil || parsed.GetName() == "" {
		return d.stock.Decode(data, defaults, into)
	}
	*object = parsed
	kind := object.GroupVersionKind()
	return object, &kind, nil
}
