// Command bench measures the real binary on the lab. Beside each figure it measures a floor:
// a bare client that makes only the Kubernetes writes that the job needs. Every measurement gets a new lab.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/go-logr/logr"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
)

type scenario struct {
	name string
	run  func(*bench, context.Context) error
}

var scenarios = []scenario{
	{"csr", (*bench).oneCSR},
	{"neighbours", (*bench).neighbours},
	{"join", (*bench).manyDPUs},
	{"cost", (*bench).cost},
	{"bridge", (*bench).oneBridge},
	{"bridges", (*bench).manyBridges},
	{"clutter", (*bench).clutter},
	{"idle", (*bench).idle},
	{"kill", (*bench).kill},
	{"hosts", (*bench).manyHosts},
	{"silent", (*bench).silentBMCs},
	{"dns", (*bench).domains},
	{"prefix", (*bench).renumbering},
	{"status", (*bench).fleetStatus},
}

type bench struct {
	untuned bool
	// percent scales every count, for a quick try.
	percent int
	// small leaves out the second run of a scenario that has two sizes.
	small bool
	// provisioning turns that part of the product on.
	provisioning bool
	// pprof is where the product serves its profiles, if anywhere.
	pprof string
}

func main() {
	b := &bench{}
	var names []string
	for _, s := range scenarios {
		names = append(names, s.name)
	}
	flag.BoolVar(&b.untuned, "untuned", false, "run Temporal with its default settings")
	flag.IntVar(&b.percent, "percent", 100, "scale every count")
	flag.BoolVar(&b.small, "small", false, "leave out the runs with 1,000 bridges and 500 hosts")
	flag.BoolVar(&b.provisioning, "provisioning", false, "run the product with provisioning on")
	flag.StringVar(&b.pprof, "pprof", "", "serve the product's profiles at this address")
	flag.Usage = func() {
		fmt.Fprintf(os.Stderr, "Usage: bench [flags] [%s]...\n", strings.Join(names, "|"))
		flag.PrintDefaults()
	}
	flag.Parse()
	if slices.ContainsFunc(flag.Args(), func(name string) bool { return !slices.Contains(names, name) }) {
		flag.Usage()
		os.Exit(2)
	}
	ctrllog.SetLogger(logr.Discard())
	if err := b.run(flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b *bench) run(only []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	for _, s := range scenarios {
		if len(only) == 0 || slices.Contains(only, s.name) {
			if err := s.run(b, ctx); err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
		}
	}
	return nil
}

func (b *bench) scaled(count int) int { return max(1, count*b.percent/100) }

// sizes gives a count and, to show how the cost grows, ten times that.
func (b *bench) sizes(count int) []int {
	if b.small {
		return []int{b.scaled(count)}
	}
	return []int{b.scaled(count), b.scaled(10 * count)}
}

// withLab runs a measurement on a lab of its own.
func (b *bench) withLab(ctx context.Context, options lab.Options, measure func(*lab.Lab) error) error {
	options.UntunedTemporal, options.WithoutMemoryLimit = b.untuned, true
	l, err := lab.Start(ctx, options)
	if err != nil {
		return err
	}
	defer l.Stop()
	if _, err := l.SharedHosted(ctx); err != nil {
		return err
	}
	return measure(l)
}

// withProduct is withLab with the product running, and warmed up by one bridge.
func (b *bench) withProduct(ctx context.Context, options lab.Options, measure func(*lab.Lab, *lab.Product) error) error {
	return b.withLab(ctx, options, func(l *lab.Lab) error {
		product, err := b.startProduct(ctx, l, lab.ProductOptions{})
		if err != nil {
			return err
		}
		return measure(l, product)
	})
}

func (b *bench) startProduct(ctx context.Context, l *lab.Lab, options lab.ProductOptions) (*lab.Product, error) {
	if b.provisioning {
		options.Args, options.ChartValues = []string{"--provisioning"}, []string{"provisioning.enabled=true"}
	}
	if b.pprof != "" {
		options.Args = append(options.Args, "--pprof-bind-address="+b.pprof)
	}
	product, err := l.StartProduct(ctx, options)
	if err != nil {
		return nil, err
	}
	return product, bringUp(ctx, l, warmSite)
}

func report(work, format string, args ...any) {
	fmt.Printf("%-44s %s\n", work, fmt.Sprintf(format, args...))
}
