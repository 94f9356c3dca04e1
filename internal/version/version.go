// Package version says which build of the project is running.
package version

import (
	"crypto/fips140"
	"fmt"
	"runtime"
	"runtime/debug"
)

const unstamped = "dev"

// Version is stamped by the linker in release builds.
var Version = unstamped

// String describes the build in one line, such as "0.1.0 (go1.26.8 linux/amd64)".
func String() string {
	version := Version
	// "go install MODULE@VERSION" passes no linker flags, but records the version.
	if info, ok := debug.ReadBuildInfo(); ok && version == unstamped && info.Main.Sum != "" {
		version = info.Main.Version
	}
	build := fmt.Sprintf("%s %s/%s", runtime.Version(), runtime.GOOS, runtime.GOARCH)
	if fips140.Enabled() {
		build += ", FIPS 140-3 module " + fips140.Version()
	}
	return fmt.Sprintf("%s (%s)", version, build)
}
