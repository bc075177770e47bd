# The number that an NRQL query gives.
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: wishlist
spec:
  secretTargetRef:
    - { parameter: queryKey, name: wishlist, key: queryKey }
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: wishlist
spec:
  scaleTargetRef:
    name: wishlist
  minReplicaCount: 1
  maxReplicaCount: 20
  triggers:
    - type: new-relic
      metadata:
        account: "1234567"
        nrql: SELECT rate(count(*), 1 second) FROM Transaction WHERE appName = 'shop' SINCE 2 minutes ago
        threshold: "100"
      authenticationRef:
        name: wishlist
