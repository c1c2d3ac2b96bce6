---
# The first rule that matches decides.
- match:
    labels:
      workload: notebook
  skip: true
- match:
    labels:
      workload: inference
  toLocalQueue: serving
- match:
    resources: [nvidia.com/gpu]
  toLocalQueue: training
