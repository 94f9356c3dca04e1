package v1alpha1

// HostBMC says how to reach a server's Redfish service. Its certificate is always verified.
//
// +kubebuilder:validation:XValidation:rule="!has(self.certificateSHA256) || !has(self.caBundle)",message="certificateSHA256 replaces caBundle; give one of the two"
type HostBMC struct {
	// Address is the BMC's URL, such as https://192.0.2.21.
	// +kubebuilder:validation:MaxLength=270
	// +kubebuilder:validation:XValidation:rule="self.matches('^https://([a-zA-Z0-9]([-a-zA-Z0-9.]*[a-zA-Z0-9])?|\\\\[[0-9a-fA-F:.]+\\\\])(:[1-9][0-9]{0,4})?/?$')",message="address must be https://HOST or https://HOST:PORT, without a path, user or password"
	Address string `json:"address"`

	// CredentialsSecretRef names a Secret in the host's namespace with the keys username and password.
	CredentialsSecretRef LocalObjectReference `json:"credentialsSecretRef"`

	// CABundle holds the PEM certificates that vouch for the BMC.
	// Without it, the key ca.crt of the credentials Secret is used, and without that the system's roots.
	// +optional
	// +kubebuilder:validation:MaxLength=32768
	CABundle string `json:"caBundle,omitempty"`

	// TLSServerName is the name in the BMC's certificate, if that is not the host in address.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	TLSServerName string `json:"tlsServerName,omitempty"`

	// SystemID picks a member of /redfish/v1/Systems. It is needed only if the BMC has several.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-zA-Z0-9][-a-zA-Z0-9._:]*$')",message="systemID must be the last part of the system's path, such as System.Embedded.1"
	SystemID string `json:"systemID,omitempty"`

	// CertificateSHA256 pins the BMC's certificate by its fingerprint, in hex, with or without colons.
	// That one certificate is then trusted, whatever its issuer, names and dates, and no other is.
	// +optional
	// +kubebuilder:validation:MaxLength=95
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9a-fA-F]{2}:?){31}[0-9a-fA-F]{2}$')",message="certificateSHA256 must be 64 hex digits, with or without colons, as after the = of: openssl x509 -noout -fingerprint -sha256"
	CertificateSHA256 string `json:"certificateSHA256,omitempty"`

	// Authentication is Basic, unless set to Session for a BMC that takes no other.
	// +optional
	Authentication BMCAuthentication `json:"authentication,omitempty"`

	// TimeoutSeconds is how long the BMC may take over one request: 10, unless set.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=60
	TimeoutSeconds int32 `json:"timeoutSeconds,omitempty"`

	// FullPowerCycle, if WhenNeeded, has the standby power cut too when DPF needs the DPU's own BMC reset.
	// That takes the server's BMC away for some minutes. Unless set, it is Never: the host is only switched off and on.
	// +optional
	FullPowerCycle FullPowerCyclePolicy `json:"fullPowerCycle,omitempty"`
}

// BMCAuthentication is a way to log in to a Redfish service.
// +kubebuilder:validation:Enum=Basic;Session
type BMCAuthentication string

// The ways to log in.
const (
	BMCAuthenticationBasic   BMCAuthentication = "Basic"
	BMCAuthenticationSession BMCAuthentication = "Session"
)

// FullPowerCyclePolicy says whether a server's standby power may be cut.
// +kubebuilder:validation:Enum=Never;WhenNeeded
type FullPowerCyclePolicy string

// The policies for a full power cycle.
const (
	FullPowerCycleNever      FullPowerCyclePolicy = "Never"
	FullPowerCycleWhenNeeded FullPowerCyclePolicy = "WhenNeeded"
)

// RebootMethod says who power-cycles a host.
// +kubebuilder:validation:Enum=Redfish;Manual
type RebootMethod string

// The reboot methods.
const (
	RebootRedfish RebootMethod = "Redfish"
	RebootManual  RebootMethod = "Manual"
)

// HostTiming holds the pauses that depend on the hardware.
type HostTiming struct {
	// PowerOffSeconds is how long the host stays off, counted from when its BMC reports Off.
	// +optional
	// +kubebuilder:default=30
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=300
	PowerOffSeconds int32 `json:"powerOffSeconds,omitempty"`

	// PowerRetrySeconds is how long a power command may show no effect before it is sent again.
	// +optional
	// +kubebuilder:default=60
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=3600
	PowerRetrySeconds int32 `json:"powerRetrySeconds,omitempty"`

	// ErrorRetrySeconds is the pause before a DPU that failed to install is provisioned again,
	// which happens twice at most. Its BMC may still be busy with the failed install.
	// +optional
	// +kubebuilder:default=600
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=86400
	ErrorRetrySeconds int32 `json:"errorRetrySeconds,omitempty"`

	// GracefulShutdownSeconds, if above 0, has the host's operating system asked to shut down first.
	// The power is cut if it has not done so after this long.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=3600
	GracefulShutdownSeconds int32 `json:"gracefulShutdownSeconds,omitempty"`
}

// RebootStage says how far a reboot has come.
type RebootStage string

// The stages of a reboot, in order.
const (
	RebootRequested   RebootStage = "Requested"
	RebootPoweringOff RebootStage = "PoweringOff"
	RebootOff         RebootStage = "Off"
	RebootPoweringOn  RebootStage = "PoweringOn"
	RebootOn          RebootStage = "On"
	RebootDone        RebootStage = "Done"
)

// RebootStatus describes one request of DPF's for a power cycle.
type RebootStatus struct {
	// Request identifies the request. The annotation dpfhcp.io/rebooted, set to it, says that a person has served it.
	Request string `json:"request"`

	// Stage is Requested, PoweringOff, Off, PoweringOn, On or Done.
	Stage RebootStage `json:"stage"`
}

// Reasons that concern a host's BMC and its power.
const (
	ReasonBMCUnreachable      = "BMCUnreachable"
	ReasonBMCUntrusted        = "BMCUntrusted"
	ReasonBMCLoginRejected    = "BMCLoginRejected"
	ReasonBMCUnsuitable       = "BMCUnsuitable"
	ReasonManualRebootNeeded  = "ManualRebootNeeded"
	ReasonPowerCycling        = "PowerCycling"
	ReasonPowerCommandIgnored = "PowerCommandIgnored"
	ReasonRebootLimitReached  = "RebootLimitReached"
)
