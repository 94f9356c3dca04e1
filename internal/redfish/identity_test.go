package redfish

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyAUUIDOfTheServersOwnIdentifiesIt(t *testing.T) {
	for given, want := range map[string]string{
		"4C4C4544-0042-3510-8052-B4C04F4E3632": "4c4c4544-0042-3510-8052-b4c04f4e3632",
		"00000000-0000-0000-0000-3cecef0a1b2c": "00000000-0000-0000-0000-3cecef0a1b2c",
		"00000000-0000-0000-0000-000000000000": "",
		"FFFFFFFF-FFFF-FFFF-FFFF-FFFFFFFFFFFF": "",
		"03000200-0400-0500-0006-000700080009": "",
		"Not Specified":                        "",
		"":                                     "",
	} {
		assert.Equal(t, want, identity(given), given)
	}
}
