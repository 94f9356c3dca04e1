package lab

import "syscall"

// childAttributes keep a terminal's Ctrl-C from the child, so that the lab stops
// things in order, and kill the child if the lab dies first.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
