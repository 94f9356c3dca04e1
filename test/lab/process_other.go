//go:build !linux

package lab

import "syscall"

// childAttributes leave the child in the lab's process group: with no
// parent-death signal here, Ctrl-C has to reach it.
func childAttributes() *syscall.SysProcAttr { return nil }
