# Written by `npm run generate`. Do not edit.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: upbeat
  namespace: "upbeat"
  labels:
    app.kubernetes.io/name: upbeat
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: upbeat
  labels:
    app.kubernetes.io/name: upbeat
rules:
  # Patches add and release finalizers.
  - apiGroups: [keda.sh]
    resources: [scaledobjects, triggerauthentications, clustertriggerauthentications]
    verbs: [get, list, watch, patch]
  - apiGroups: [keda.sh]
    resources: [scaledobjects/status]
    verbs: [patch, update]
  # Some clusters require this of whoever sets blockOwnerDeletion.
  - apiGroups: [keda.sh]
    resources: [scaledobjects/finalizers]
    verbs: [update]
  # upbeat makes and owns HPAs and ScaleProxies.
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [upbeat.sh]
    resources: [scaleproxies]
    verbs: [get, list, watch, create, update, patch, delete]
  # Each ScaledObject's changes of count, for `upbeat explain`.
  - apiGroups: [upbeat.sh]
    resources: [scalingrecords]
    verbs: [get, list, create, patch]
  - apiGroups: [upbeat.sh]
    resources: [scalingschedules]
    verbs: [list, watch]
  - apiGroups: [upbeat.sh]
    resources: [scalingschedules/status]
    verbs: [patch]
  # Any kind can be a target, but only its count can be changed.
  - apiGroups: ["*"]
    resources: ["*/scale"]
    verbs: [get, update, patch]
  # Watches give counts without polling. Pod templates give the variables that triggers name.
  - apiGroups: [apps]
    resources: [deployments, statefulsets]
    verbs: [get, list, watch]
  - apiGroups: [argoproj.io]
    resources: [rollouts]
    verbs: [get, list, watch]
  # Credentials are read by name, never listed.
  - apiGroups: [""]
    resources: [secrets, configmaps, serviceaccounts]
    verbs: [get]
  # `upbeat explain` reads Events for the latest changes, and for why pods are refused.
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch, list]
  # upbeat keeps its own caBundles right.
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames: [v1beta1.external.metrics.k8s.io, v1alpha1.explain.upbeat.sh]
    verbs: [get, list, watch, patch, update]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
    resourceNames: [upbeat]
    verbs: [get, list, watch, patch, update]
  # The rest tells whether KEDA still runs, and what removing it would cost.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [operator.keda.sh]
    verbs: [get, list, watch]
  - apiGroups: [keda.sh]
    resources: [scaledjobs]
    verbs: [list]
  # Only a kind's CRD says whether its /scale is meant to have a selector.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: upbeat
  labels:
    app.kubernetes.io/name: upbeat
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: upbeat
subjects:
  - kind: ServiceAccount
    name: upbeat
    namespace: "upbeat"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: upbeat-auth-delegator
  labels:
    app.kubernetes.io/name: upbeat
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: system:auth-delegator
subjects:
  - kind: ServiceAccount
    name: upbeat
    namespace: "upbeat"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: upbeat
  namespace: "upbeat"
  labels:
    app.kubernetes.io/name: upbeat
rules:
  # RBAC cannot narrow a create to one name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [upbeat]
    verbs: [get, list, watch, update]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  # To renew its certificate, and to replace a deleted one at once.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [upbeat-tls]
    verbs: [list, watch, update]
  # The leader checks that every replica behind the Service is on its stream.
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: upbeat
  namespace: "upbeat"
  labels:
    app.kubernetes.io/name: upbeat
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: upbeat
subjects:
  - kind: ServiceAccount
    name: upbeat
    namespace: "upbeat"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: upbeat-auth-reader
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: upbeat
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: extension-apiserver-authentication-reader
subjects:
  - kind: ServiceAccount
    name: upbeat
    namespace: "upbeat"
