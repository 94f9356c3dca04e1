# Values for Temporal's own chart, version 1.x, on a PostgreSQL that you run. They have not been
# installed on a cluster: compare them with "helm show values" for your version of that chart.
#
# It needs the databases temporal and temporal_visibility, owned by the user temporal, and a
# Secret temporal-postgresql with that user's password under the key "password".
# Its 8 pods may open 40 connections each, so set max_connections to 350 or more.
server:
  replicaCount: 2
  # OpenShift assigns the user, and refuses the one that the chart names.
  securityContext: null
  config:
    logLevel: info
    persistence:
      defaultStore: default
      visibilityStore: visibility
      # This can never be changed.
      numHistoryShards: 128
      datastores:
        default:
          sql: &postgresql
            pluginName: postgres12
            driverName: postgres12
            connectAddr: postgresql.example.com:5432
            connectProtocol: tcp
            databaseName: temporal
            user: temporal
            existingSecret: temporal-postgresql
            secretKey: password
            createDatabase: false
            manageSchema: true
            maxConns: 20
            maxIdleConns: 20
        visibility:
          sql:
            <<: *postgresql
            databaseName: temporal_visibility
    namespaces:
      create: true
      namespace:
        - name: dpf-hcp-bridge
          retention: 30d
  # Without these, every step of an operation waits about 100 ms in the server.
  dynamicConfig:
    history.transferProcessorMaxPollRPS:
      - value: 1000
    system.enableActivityEagerExecution:
      - value: true
