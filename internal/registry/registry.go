// Package registry asks image registries about releases and BlueField images.
package registry

// Client looks images up. A nil one looks up none.
type Client struct{}
