---
# The waves follow this order, so staging is the canary.
clusters:
  hosts:
    staging:
      k8s_context: staging
    prod-eu:
      k8s_context: prod-eu
    prod-us:
      k8s_context: prod-us

# The clusters that also run Volcano.
volcano:
  hosts:
    staging:
    prod-eu:
