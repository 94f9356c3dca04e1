package v1alpha1

import dpfhcp "github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"

// The annotations that bind a pool. With the name alone, it gets the whole prefix.
const (
	AnnotationName         = "dynamic-prefix.io/name"
	AnnotationSubnet       = "dynamic-prefix.io/subnet"
	AnnotationAddressRange = "dynamic-prefix.io/address-range"
)

// The conditions, beside those that every kind has.
const (
	ConditionAgentReady     = "AgentReady"
	ConditionPrefixAcquired = "PrefixAcquired"
	ConditionSubnetsValid   = "SubnetsValid"
	ConditionPoolsSynced    = "PoolsSynced"
)

// Reasons of the conditions.
const (
	ReasonNoAgent              = "NoAgent"
	ReasonInterfaceUnavailable = "InterfaceUnavailable"
	ReasonPortInUse            = "PortInUse"

	ReasonWaitingForPrefix = "WaitingForPrefix"
	ReasonPrefixLost       = "PrefixLost"

	ReasonSubnetDoesNotFit   = "SubnetDoesNotFit"
	ReasonPrefixNotDelegated = "PrefixNotDelegated"

	ReasonBindingInvalid = "BindingInvalid"
	ReasonPoolOverlap    = "PoolOverlap"
	ReasonPoolNotUpdated = "PoolNotUpdated"

	ReasonWaitingForBridges = "WaitingForBridges"
	ReasonDraining          = "Draining"
)

// Reasons of warnings.
const (
	ReasonLeaseNotRenewed  = "LeaseNotRenewed"
	ReasonOfferRefused     = "OfferRefused"
	ReasonUsingFallback    = "UsingFallback"
	ReasonPoolWouldBeEmpty = "PoolWouldBeEmpty"
)

// The operations, beside Create, Repair and Delete.
const (
	// OperationAcquire waits while there is no prefix.
	OperationAcquire dpfhcp.OperationType = "Acquire"
	// OperationRenumber takes all that follows the prefix from one to the next.
	OperationRenumber dpfhcp.OperationType = "Renumber"
)
