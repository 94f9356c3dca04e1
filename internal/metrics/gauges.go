package metrics

import (
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
)

// Scrape sums the gauges of one kind's resources. Nothing is kept between scrapes, so no series outlives what it describes.
type Scrape map[series]float64

type series struct {
	gauge *prometheus.Desc
	// labels are joined by a line break, which no name or reason holds.
	labels string
}

// gaugeOf avoids the label "namespace", which Prometheus gives to the scraped pod.
func gaugeOf(noun, name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("dpfhcp_"+noun+"_"+name, help, append([]string{noun + "_namespace", noun}, labels...), nil)
}

type adder func(gauge *prometheus.Desc, value float64, labels ...string)

func (s Scrape) under(owner ...string) adder {
	return func(gauge *prometheus.Desc, value float64, labels ...string) {
		s[series{gauge, strings.Join(slices.Concat(owner, labels), "\n")}] += value
	}
}

func (add adder) conditions(gauge *prometheus.Desc, conditions []metav1.Condition) {
	for _, condition := range conditions {
		add(gauge, 1, condition.Type, string(condition.Status), condition.Reason)
	}
}

// count makes a series even for none, so that it falls to zero and does not vanish.
func (add adder) count(gauge *prometheus.Desc, counts bool) {
	if add(gauge, 0); counts {
		add(gauge, 1)
	}
}

// Collect makes every scrape report the resources that list gives. It should read a cache and not block.
func Collect[T any](list func() []T, gauges func(T, Scrape)) {
	ctrlmetrics.Registry.MustRegister(collector(func(scrape Scrape) {
		for _, resource := range list() {
			gauges(resource, scrape)
		}
	}))
}

type collector func(Scrape)

func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	scrape := Scrape{}
	c(scrape)
	for each, value := range scrape {
		out <- prometheus.MustNewConstMetric(each.gauge, prometheus.GaugeValue, value, strings.Split(each.labels, "\n")...)
	}
}
