package redfish

import (
	"regexp"
	"slices"
	"strings"
)

var uuidForm = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// placeholders are what boards report whose maker never set a UUID, in either byte order.
var placeholders = []string{
	"03000200-0400-0500-0006-000700080009",
	"00020003-0004-0005-0006-000700080009",
	"12345678-1234-5678-90ab-cddeefaabbcc",
	"78563412-3412-7856-90ab-cddeefaabbcc",
}

// identity gives a UUID that tells one server from another, or "".
func identity(uuid string) string {
	uuid = strings.ToLower(strings.TrimSpace(uuid))
	// SMBIOS gives all zeros or all ones for "not set".
	if !uuidForm.MatchString(uuid) || strings.Trim(uuid, "-"+uuid[:1]) == "" || slices.Contains(placeholders, uuid) {
		return ""
	}
	return uuid
}
