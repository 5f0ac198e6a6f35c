version: 1
allow:
  - why: The cache is slow to warm up
    namespace: ^shop$
    reason: ^Unhealthy$
    threshold: 60
