package v1alpha1

// Conditions of a ClusterDNS.
const (
	ConditionDNSZonesCreated             = "DNSZonesCreated"
	ConditionDNSRecordsReady             = "DNSRecordsReady"
	ConditionDNSDelegationReady          = "DNSDelegationReady"
	ConditionHypershiftLocalRecordsReady = "HypershiftLocalRecordsReady"
)

// Reasons of a ClusterDNS.
const (
	ReasonDNSParentNotFound  = "DNSParentNotFound"
	ReasonDNSParentInvalid   = "DNSParentInvalid"
	ReasonParentZoneNotFound = "ParentZoneNotFound"
	ReasonParentZonesFull    = "ParentZonesFull"
	ReasonDomainInvalid      = "DomainInvalid"
	ReasonDomainInUse        = "DomainInUse"
	ReasonDNSLoginRejected   = "DNSLoginRejected"
	ReasonDNSQuotaExceeded   = "DNSQuotaExceeded"
	ReasonDNSUnreachable     = "DNSUnreachable"
	ReasonDNSUntrusted       = "DNSUntrusted"
	ReasonDNSRefused         = "DNSRefused"
	ReasonDNSNotAnswering    = "DNSNotAnswering"
	// ReasonZoneLeftBehind is a warning.
	ReasonZoneLeftBehind = "ZoneLeftBehind"
	// ReasonDNSNotReady is a bridge's, for its ClusterDNS.
	ReasonDNSNotReady = "DNSNotReady"
)

// OperationCheck compares a ClusterDNS with its servers, and changes nothing.
const OperationCheck OperationType = "Check"
