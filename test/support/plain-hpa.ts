/** An HPA that someone wrote for the Deployment `target`. */
export function plainHpa(name: string, target: string, metadata: object = {}) {
  const scaleTargetRef = { apiVersion: "apps/v1", kind: "Deployment", name: target };
  return {
    apiVersion: "autoscaling/v2",
    kind: "HorizontalPodAutoscaler",
    metadata: { name, ...metadata },
    spec: { scaleTargetRef, maxReplicas: 10 },
  };
}
