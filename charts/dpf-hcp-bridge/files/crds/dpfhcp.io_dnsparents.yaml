---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: dnsparents.dpfhcp.io
spec:
  group: dpfhcp.io
  names:
    categories:
    - dpfhcp
    kind: DNSParent
    listKind: DNSParentList
    plural: dnsparents
    singular: dnsparent
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.zones[0].name
      name: First zone
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: DNSParent offers the platform's existing zones to hosted clusters.
          It is only read, and has no status.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec is the zones, and who may use them.
            properties:
              namespaceSelector:
                description: NamespaceSelector says which namespaces may use the zones.
                  Without it none may, and with an empty one all.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              provider:
                description: Provider holds the zones. Its Secrets are in the operator's
                  namespace.
                properties:
                  cloudDNS:
                    description: CloudDNS is Google's, reached with a token of the
                      operator's service account.
                    properties:
                      project:
                        description: Project is the project's ID.
                        maxLength: 128
                        type: string
                        x-kubernetes-validations:
                        - message: project must be a Google Cloud project's ID
                          rule: self.matches('^[a-z0-9][-a-z0-9.:]*$')
                      workloadIdentity:
                        description: WorkloadIdentity says how a Kubernetes token
                          becomes one of Google's. No key is stored.
                        properties:
                          audience:
                            description: 'Audience is the provider''s full name: //iam.googleapis.com/projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/PROVIDER.'
                            maxLength: 512
                            minLength: 1
                            type: string
                          serviceAccountEmail:
                            description: ServiceAccountEmail is the Google service
                              account to act as. Without it, the federated identity
                              needs the rights itself.
                            maxLength: 254
                            type: string
                            x-kubernetes-validations:
                            - message: serviceAccountEmail must be an email address
                              rule: self.matches('^[-a-zA-Z0-9._]+@[-a-zA-Z0-9.]+$')
                        required:
                        - audience
                        type: object
                    required:
                    - project
                    - workloadIdentity
                    type: object
                  powerDNS:
                    description: PowerDNS is a PowerDNS Authoritative Server.
                    properties:
                      apiKeySecretRef:
                        description: APIKeySecretRef names a Secret with the key apiKey.
                        properties:
                          name:
                            description: Name is the object's name.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: 'must be an object''s name: lower-case letters,
                                digits, dashes and dots'
                              rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                        required:
                        - name
                        type: object
                      caBundle:
                        description: CABundle holds the PEM certificates that vouch
                          for the server. Without it the system's roots do.
                        maxLength: 32768
                        type: string
                      url:
                        description: URL is where the API is, without /api/v1. Over
                          http the key travels in the clear.
                        maxLength: 512
                        type: string
                        x-kubernetes-validations:
                        - message: must be an http or https URL with no user name
                            or query, such as https://dns.example.com
                          rule: self.matches('^https?://[^/@?# ]+(/[^?# ]*)?$')
                    required:
                    - apiKeySecretRef
                    - url
                    type: object
                  rfc2136:
                    description: RFC2136 is a server that takes signed dynamic updates,
                      such as BIND.
                    properties:
                      server:
                        description: Server is the primary's host and TCP port, such
                          as 192.0.2.53:53.
                        maxLength: 260
                        type: string
                        x-kubernetes-validations:
                        - message: server must be a host and a port, such as 192.0.2.53:53
                            or [2001:db8::53]:53
                          rule: self.matches('^([-a-zA-Z0-9.]+|[[][0-9a-fA-F:.]+[]]):[0-9]{1,5}$')
                      tsigSecretRef:
                        description: TSIGSecretRef names a Secret with the keys name,
                          algorithm and secret.
                        properties:
                          name:
                            description: Name is the object's name.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: 'must be an object''s name: lower-case letters,
                                digits, dashes and dots'
                              rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                        required:
                        - name
                        type: object
                    required:
                    - server
                    - tsigSecretRef
                    type: object
                type: object
                x-kubernetes-validations:
                - message: provider must have exactly one of rfc2136, powerDNS and
                    cloudDNS
                  rule: '(has(self.rfc2136) ? 1 : 0) + (has(self.powerDNS) ? 1 : 0)
                    + (has(self.cloudDNS) ? 1 : 0) == 1'
              zones:
                description: Zones exist already. Each is filled before the next.
                items:
                  description: ParentZone is one of the platform's zones.
                  properties:
                    maxClusters:
                      description: MaxClusters, if set, is how many clusters get a
                        domain in it.
                      format: int32
                      minimum: 0
                      type: integer
                    name:
                      description: Name is the zone's name in DNS.
                      maxLength: 254
                      type: string
                      x-kubernetes-validations:
                      - message: must be a DNS name such as east.example.com
                        rule: self.matches('^([a-zA-Z0-9]([-a-zA-Z0-9]{0,61}[a-zA-Z0-9])?[.])*[a-zA-Z0-9]([-a-zA-Z0-9]{0,61}[a-zA-Z0-9])?[.]?$')
                  required:
                  - name
                  type: object
                maxItems: 64
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            required:
            - provider
            - zones
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
