---
# What kueue_import_webhook_exemption=true adds to plan.yml and apply.yml.
# Whoever has it can switch off Kueue's validation, so delete it once the import is done.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: batchops-webhook-exemption
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    verbs: [list]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    # Helm may have given it another name: see kubectl get validatingwebhookconfigurations.
    resourceNames: [kueue-validating-webhook-configuration]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: batchops-webhook-exemption
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: batchops-webhook-exemption
subjects:
  - {kind: ServiceAccount, namespace: batchops, name: batchops-apply}
