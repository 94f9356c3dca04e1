package window

import (
	"fmt"
	"math/rand"
	"strings"
	"testing"
	"testing/quick"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

var owner = &v1alpha1.DPFHCPBridge{ObjectMeta: metav1.ObjectMeta{Namespace: "site", Name: "rack"}}

func every(schedule string, length time.Duration, zone string) []v1alpha1.MaintenanceWindow {
	return []v1alpha1.MaintenanceWindow{{Schedule: schedule, Duration: metav1.Duration{Duration: length}, TimeZone: zone}}
}

func TestWhenAWindowIsOpen(t *testing.T) {
	const layout = "2006-01-02 15:04:05"
	saturday := every("0 22 * * sat", 4*time.Hour, "")
	for name, tc := range map[string]struct {
		windows []v1alpha1.MaintenanceWindow
		// now and until are in UTC.
		now, until string
		open       bool
	}{
		"a second before":    {saturday, "2027-01-02 21:59:59", "2027-01-02 22:00:00", false},
		"as it opens":        {saturday, "2027-01-02 22:00:00", "2027-01-03 02:00:00", true},
		"past midnight":      {saturday, "2027-01-03 01:59:59", "2027-01-03 02:00:00", true},
		"as it closes":       {saturday, "2027-01-03 02:00:00", "2027-01-09 22:00:00", false},
		"the nearer of two":  {append(every("@monthly", time.Hour, ""), saturday...), "2027-01-31 12:00:00", "2027-02-01 00:00:00", false},
		"one of two is open": {append(every("@monthly", time.Hour, ""), saturday...), "2027-01-02 23:00:00", "2027-01-03 02:00:00", true},
		"one after another":  {every("0,10 3 * * *", 10*time.Minute, ""), "2027-01-02 03:05:00", "2027-01-02 03:20:00", true},
		"always":             {every("* * * * *", time.Minute, ""), "2027-01-02 03:00:00", "2027-01-02 04:00:00", true},
		"spaces around it":   {every(" @daily\n", time.Hour, ""), "2027-01-02 03:00:00", "2027-01-03 00:00:00", false},
		"a leap day":         {every("0 0 29 2 *", time.Hour, ""), "2027-01-02 03:00:00", "2028-02-29 00:00:00", false},

		"a zone in winter":              {every("0 22 * * *", time.Hour, "Europe/Berlin"), "2027-01-02 12:00:00", "2027-01-02 21:00:00", false},
		"a zone in summer":              {every("0 22 * * *", time.Hour, "Europe/Berlin"), "2027-07-02 12:00:00", "2027-07-02 20:00:00", false},
		"a zone on another day":         {every("0 2 * * sun", time.Hour, "Asia/Kolkata"), "2027-01-02 12:00:00", "2027-01-02 20:30:00", false},
		"a time that the clocks skip":   {every("30 2 * * *", time.Hour, "Europe/Berlin"), "2027-03-27 12:00:00", "2027-03-29 00:30:00", false},
		"a time that the clocks repeat": {every("30 2 * * *", time.Minute, "Europe/Berlin"), "2027-10-31 00:45:00", "2027-10-31 01:30:00", false},
		"as long when the clocks move":  {every("0 1 * * *", 4*time.Hour, "Europe/Berlin"), "2027-03-28 00:30:00", "2027-03-28 04:00:00", true},
	} {
		now, err := time.Parse(layout, tc.now)
		require.NoError(t, err)
		standing := At(owner, tc.windows, now)
		assert.Equal(t, tc.until, now.Add(standing.Lasts).Format(layout), name)
		if assert.Equal(t, tc.open, !standing.Closed(), name) && !tc.open {
			assert.Contains(t, standing.Hold("It").Message, "opens at "+strings.Replace(tc.until, " ", "T", 1)+"Z", name)
		}
	}
	assert.Zero(t, At(owner, nil, time.Now()), "no window holds nothing")
}

func TestABadWindowIsNamedAndNoneOpens(t *testing.T) {
	for says, bad := range map[string][]v1alpha1.MaintenanceWindow{
		"above maximum (59): 61":       every("61 * * * *", time.Hour, ""),
		"with Sunday as 0":             every("0 0 * * 7", time.Hour, ""),
		"expected exactly 5 fields":    every("0 0 22 * * sat", time.Hour, ""),
		"has no fixed times":           every("@every 1h", time.Hour, ""),
		`"0 0 31 2 *" never comes`:     every("0 0 31 2 *", time.Hour, ""),
		`", * * * *" never comes`:      every(", * * * *", time.Hour, ""),
		"move that to timeZone":        every("TZ=UTC", time.Hour, ""),
		`"Europe/Atlantis" is unknown`: every("@daily", time.Hour, "Europe/Atlantis"),
		`"Local" is unknown`:           every("@daily", time.Hour, "Local"),
	} {
		standing := At(owner, append(every("* * * * *", time.Hour, ""), bad...), time.Now())
		require.True(t, standing.Closed(), says)
		hold := standing.Hold("It")
		assert.Equal(t, v1alpha1.ReasonMaintenanceWindowInvalid, hold.Reason)
		assert.Contains(t, hold.Message, "spec.maintenanceWindows[1] of DPFHCPBridge site/rack")
		assert.Contains(t, hold.Message, says)
	}
}

func TestAWindowOpensWhenItIsSaidToAndNoSooner(t *testing.T) {
	zones := []string{"", "America/New_York", "Europe/Berlin", "America/Santiago", "Asia/Kathmandu"}
	require.NoError(t, quick.Check(func(minute, hour, day, zone uint8, length uint16, seconds uint32) bool {
		windows := every(fmt.Sprintf("%d %d * * %d", minute%60, hour%24, day%7), time.Duration(1+int(length))*time.Second, zones[int(zone)%len(zones)])
		now := time.Date(2027, 1, 1, 0, 0, int(seconds%(365*86400)), 0, time.UTC)
		standing := At(owner, windows, now)
		change := now.Add(standing.Lasts)
		return standing.Lasts > 0 && At(owner, windows, change.Add(-time.Millisecond)).Closed() == standing.Closed() && At(owner, windows, change).Closed() != standing.Closed()
	}, &quick.Config{MaxCount: 300, Rand: rand.New(rand.NewSource(1))}))
}

func TestAnyScheduleIsReadOrRefused(t *testing.T) {
	words := []string{"*", "?", "0", "7", "31", "-", "/", ",", "sat", "feb", "@", "@daily", "TZ=", "é", " ", " ", " * ", " * "}
	require.NoError(t, quick.Check(func(picks []uint8) bool {
		var schedule strings.Builder
		for _, pick := range picks[:len(picks)%10] {
			schedule.WriteString(words[int(pick)%len(words)])
		}
		standing := At(owner, every(schedule.String(), time.Hour, ""), time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC))
		return (standing.Invalid != nil) != (standing.Lasts > 0)
	}, &quick.Config{MaxCount: 2000, Rand: rand.New(rand.NewSource(1))}))
}
