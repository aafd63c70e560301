llm-bulkhead:
  usage-store: memory # With several replicas, redis or jdbc.
  bulkheads:
    chat:
      models: gpt-4o, claude-*
      max-concurrent: 20
      fair-queue: 200
      queue-timeout: 3s
      require-tenant: true
      spend: 500 per month

      # The plans. Accounts.java says who has which.
      default-class: free
      classes:
        pro:
          weight: 4
          slot-floor: 8
          tenant-spend: 50 per day
        free:
          tenant-slots: 1
          tenant-spend: 0.05 per 5m # Small, so that you can watch it run out.
          spend: 10 per day

      deployments:
        east:
          provider: azure
          endpoint: ${simulated.east}
          api-key: east-key
          model: gpt-4o
          quota.tokens-per-minute: 120k
        west:
          provider: azure
          endpoint: ${simulated.west}
          api-key: west-key
          model: gpt-4o
          quota.tokens-per-minute: 60k
        claude:
          provider: anthropic
          endpoint: ${simulated.claude}
          api-key: claude-key
          model: claude-sonnet-4-5
          max-concurrent: 5
          tier: 1
          spill-after: 500ms

    # A bulkhead with no deployments guards whatever Spring AI's own properties point at.
    embeddings:
      models: text-embedding-*
      max-concurrent: 4
      fair-queue: 100
      quota: { rule: openai, requests-per-minute: 100 }

spring:
  main.banner-mode: "off"
  threads.virtual.enabled: true
  ai:
    # Chats ignore these addresses and keys, since each deployment brings its own.
    openai:
      api-key: unused
      base-url: ${simulated.openai}/v1
      chat: { model: gpt-4o, max-tokens: 200 }
      embedding.model: text-embedding-3-small
    anthropic:
      api-key: unused
      base-url: ${simulated.claude}
      chat: { model: claude-sonnet-4-5, max-tokens: 200 }
    model: { image: none, moderation: none, audio.speech: none, audio.transcription: none }

# Nothing here checks who is asking, so it listens on loopback only.
server.address: 127.0.0.1

management:
  endpoints.web.exposure.include: health, llmbulkheads, prometheus
  endpoint:
    health.show-details: always
    llmbulkheads.access: unrestricted
  # The buckets of the dashboard's percentiles.
  metrics.distribution.slo.llm.bulkhead.wait: 1ms, 10ms, 100ms, 250ms, 500ms, 1s, 2s, 5s
