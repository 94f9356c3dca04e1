package v1alpha1

import "strings"

// List gives the CIDRs one by one.
func (c CIDRs) List() []string {
	if c == "" {
		return nil
	}
	return strings.Split(string(c), ",")
}
