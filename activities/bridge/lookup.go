package bridge

import (
	"context"
	"time"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
)

const (
	// LookUpImages is the activity type of the step that asks registries.
	LookUpImages = "LookUpImages"
	// LookUpTimeout is the limit on an attempt at it.
	LookUpTimeout = 35 * time.Second
)

func lookUpImages(context.Context, *bridgeRun) (step.Result, error) { return step.Superseded(), nil }
