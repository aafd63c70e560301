# Each scenario picks its bulkhead by the model that it asks for.
llm-bulkhead:
  usage-store: memory
  prices.models:
    - { name: billed-1, input: 100, output: 100 }
  bulkheads:
    spread:
      models: []
      max-concurrent: 5
    tiered:
      models: []
      max-concurrent: 5
      deployments: { near.tier: 0, far.tier: 1 }
    billed:
      models: billed-*
      max-concurrent: 5
      tenant-spend: 1 per 24h
      spend: 1000 per 24h
      classes.bulk:
    queued:
      models: queued
      max-concurrent: 1
      token-budget: 100000
      fair-queue: 1000
      default-class: bulk
      classes:
        bulk:
        chat:
          weight: 3
    strict:
      models: strict
      max-concurrent: 1
      token-budget: 5000
    metered:
      models: metered-*
      max-concurrent: 10
      quota:
        requests-per-day: 1
    spent:
      models: spent
      max-concurrent: 1
      quota:
        requests-per-day: 1
    private:
      models: private
      max-concurrent: 1
      require-tenant: true
    deduplicated:
      models: deduplicated
      max-concurrent: 10
      deduplicate: true
    observed:
      models: observed
      max-concurrent: 0
      mode: observe
    tuned:
      models: tuned
      max-concurrent: 0
      token-budget: 10000
      quota:
        rule: openai
        tokens-per-minute: 50000
      classes:
        bulk:
          slot-ceiling: 5
    embeddings:
      models: text-embedding-*
      max-concurrent: 1

spring.ai:
  openai:
    max-retries: 1
    custom-headers.x-shop: from-settings
  anthropic:
    max-retries: 1
    custom-headers.x-shop: from-settings

management.endpoints.web.exposure.include: llmbulkheads, metrics, health, loggers
management.endpoint.health.show-details: always
