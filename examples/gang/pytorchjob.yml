---
# A job whose pods are born linked, so that Volcano holds them until the whole gang fits.
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: bert
  namespace: vision
spec:
  pytorchReplicaSpecs:
    Worker:
      replicas: 4
      template:
        metadata:
          annotations:
            scheduling.k8s.io/group-name: bert
            volcano.sh/task-spec: worker
        spec:
          schedulerName: volcano
          containers:
            - name: pytorch
              image: example.com/bert:1
              resources:
                limits:
                  nvidia.com/gpu: 8
