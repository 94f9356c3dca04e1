package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// clockTick is the unit of the CPU times in /proc.
const clockTick = 10 * time.Millisecond

// each runs work for 0 to count-1, at most limit at a time.
func each(ctx context.Context, count, limit int, work func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for i := range count {
		group.Go(func() error { return work(ctx, i) })
	}
	return group.Wait()
}

type samples []time.Duration

func (s samples) quantile(q float64) time.Duration {
	sorted := slices.Sorted(slices.Values(s))
	return sorted[min(int(q*float64(len(s))), len(s)-1)].Round(time.Millisecond)
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.1f s", d.Seconds()) }

// beside gives a floor, and how many times as long the product took.
func beside(product, floor time.Duration) string {
	return fmt.Sprintf("%s (%.2f x)", floor.Round(time.Millisecond), product.Seconds()/floor.Seconds())
}

// peakMemory is a process's highest resident size so far, in MiB.
func peakMemory(pid int) (int, error) { return memory(pid, "VmHWM") }

// memory gives a field of a process's status, in MiB.
func memory(pid int, field string) (int, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), field+":")
	var kib int
	_, err = fmt.Sscan(rest, &kib)
	return kib / 1024, err
}

// cpu is the time that this process, which holds the stand-ins, and each of its children have used.
type cpu map[string]time.Duration

func readCPU() cpu {
	used := cpu{}
	self := strconv.Itoa(os.Getpid())
	files, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, file := range files {
		stat, _ := os.ReadFile(file) // A process may have ended.
		head, tail, _ := strings.Cut(string(stat), ") ")
		pid, name, _ := strings.Cut(head, " (")
		if fields := strings.Fields(tail); len(fields) > 12 && (pid == self || fields[1] == self) {
			if pid == self {
				name = "stand-ins"
			}
			user, _ := strconv.Atoi(fields[11])
			system, _ := strconv.Atoi(fields[12])
			used[name] += time.Duration(user+system) * clockTick
		}
	}
	return used
}

// since lists who has used the CPU since an earlier reading, the most first.
func (c cpu) since(earlier cpu) string {
	var parts []string
	for _, name := range slices.SortedFunc(maps.Keys(c), func(a, b string) int { return cmp.Compare(c[b]-earlier[b], c[a]-earlier[a]) }) {
		parts = append(parts, name+" "+seconds(c[name]-earlier[name]))
	}
	return strings.Join(parts, ", ")
}

// timing is how long some work took, and where the CPU went meanwhile.
type timing struct {
	took time.Duration
	cpu  string
}

func timed(work func() error) (timing, error) {
	before, began := readCPU(), time.Now()
	err := work()
	return timing{took: time.Since(began), cpu: readCPU().since(before)}, err
}

// growth compares a timing with the first of a series, which it becomes if there is none yet.
func (t *timing) growth(measured timing) string {
	if t.took == 0 {
		*t = measured
		return ""
	}
	return fmt.Sprintf(" (%.1f x the first)", measured.took.Seconds()/t.took.Seconds())
}
