package labtest

import (
	"flag"
	"fmt"
	"hash/fnv"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var testFunc = regexp.MustCompile(`(?m)^func (Test\w+)\(t \*testing\.T\)`)

// thin keeps, with LAB_SAMPLE=1, the tests of some files and the third of the others that the seed chooses.
func thin(always []string) error {
	if os.Getenv("LAB_SAMPLE") != "1" || len(always) == 0 {
		return nil
	}
	chosen, err := seed()
	if err != nil {
		return err
	}
	out, total, err := leftOut(".", chosen, always)
	if err != nil {
		return err
	}
	fmt.Printf("running %d of %d tests; make test ALL=1 runs all\n", total-len(out), total)
	flag.Parse()
	return flag.Set("test.skip", "^("+strings.Join(out, "|")+")$")
}

// leftOut names the tests whose turn it is not. Any three seeds in a row run every test.
func leftOut(dir string, chosen uint64, always []string) (names []string, total int, _ error) {
	files, err := filepath.Glob(filepath.Join(dir, "*_test.go"))
	if err != nil {
		return nil, 0, err
	}
	for _, name := range always {
		if !slices.Contains(files, filepath.Join(dir, name+"_test.go")) {
			return nil, 0, fmt.Errorf("there is no file %s_test.go to run always", name)
		}
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, 0, err
		}
		for _, match := range testFunc.FindAllSubmatch(text, -1) {
			total++
			sum := fnv.New32a()
			_, _ = sum.Write(match[1]) // A hash takes any write.
			if uint64(sum.Sum32())%3 != chosen%3 && !slices.Contains(always, strings.TrimSuffix(filepath.Base(file), "_test.go")) {
				names = append(names, string(match[1]))
			}
		}
	}
	return names, total, nil
}
