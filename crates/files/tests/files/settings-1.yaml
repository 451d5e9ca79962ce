version: 1
tenants:
  shop:
    admin-roles: [shop-platform]
    allowed-clusters: [eu-west, us-east]
namespaces:
  shop/returns:
    bundles: 8
    policies:
      message-ttl: 7d
      retention: {time: unlimited, size: 10GiB}
      backlog-quota-size: {limit: 2GiB, action: hold producers}
      dispatch-rate: {messages: 5000}
      subscription-types-enabled: [Failover, Shared]
      deduplication: on
      offload-policies: {driver: aws-s3, bucket: archive, size: 1GiB, credentials: "<redacted>"}
      inactive-topic-policies: {enabled: off, after: 1h, mode: no subscriptions}
    properties:
      "007": "no"
      note: "Zoë: #1\nsecond line"
    grants:
      billing: [consume, produce]
    topics:
      "non-persistent://live":
        partitions: 2
      opened:
        partitions: 4
        policies:
          max-producers: 3
        global-policies:
          message-ttl: 10m
        subscriptions:
          audit: {}
          billing:
            policies:
              subscription-level-dispatch-rate: {messages: 100, period: 2s}
        schema:
          type: AVRO
          definition: |
            {
              "type": "record",
              "name": "Return",
              "fields": []
            }
      settled:
        unread: [policies, schema]
        subscriptions: []
